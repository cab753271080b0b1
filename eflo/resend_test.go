package eflo_test

import (
	"slices"
	"testing"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/eflo"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

// No read tells that these two writes are under way, so a caller that has lost
// its token sends them again.
func TestResendWithoutAToken(t *testing.T) {
	inWorld(t, "a key pair is set twice, and a new node waits for it", func(t *testing.T, w *world) {
		spec := w.spec(append(w.srv.AddFreeNodes(1), w.members...)...)
		spec.KeyPairName = "rotated"
		testkit.Must(w.EnsureNodeGroup(t.Context(), spec, safely))(t)
		op := testkit.Must(w.newClient(t).EnsureNodeGroup(t.Context(), spec, safely))(t)
		w.rewrite = func(action, reply string) string {
			if action == "ExtendCluster" {
				testkit.Says(t, testkit.Must(w.GetNodeGroup(t.Context(), w.cluster, w.web))(t).Spec.KeyPairName, "rotated")
			}
			return reply
		}
		testkit.Done(op, nil)(t)
		w.wrote(t, "UpdateNodeGroup", "UpdateNodeGroup", "ExtendCluster")
	})
	inEmptyCluster(t, "a second delete is refused, and waits for the first", func(t *testing.T, w *world) {
		testkit.Must(w.DeleteCluster(t.Context(), w.cluster, eflo.DeleteClusterOptions{}))(t)
		testkit.Done(w.newClient(t).DeleteCluster(t.Context(), w.cluster, eflo.DeleteClusterOptions{}))(t)
		_, err := w.GetCluster(t.Context(), w.cluster)
		testkit.Is(t, err, clusterkit.ErrNotFound)
		if writes := testkit.Writes(w.srv); len(writes) < 2 || len(slices.Compact(writes)) != 1 {
			t.Errorf("the writes are %v; want only deletes, and more than one", writes)
		}
	})
}
