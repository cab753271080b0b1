package cs_test

import (
	"os"
	"strings"
	"testing"

	"github.com/clusterkit/clusterkit/internal/testkit"
)

// The conformance suite cannot make this call, as a new cluster now needs a pod range.
func TestTheTokenOfAClusterWithoutAPodRangeIsFinished(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		_, rest, _ := strings.Cut(string(testkit.Must(os.ReadFile("testdata/tokens.txt"))(t)), "\nCreateCluster\t")
		token, _, _ := strings.Cut(rest, "\n")
		spec := smallCluster("apps")
		made := testkit.Must(w.CreateCluster(t.Context(), spec))(t).Status()
		spec.PodCIDR = ""
		op := testkit.Must(w.newClient(t).EnsureCluster(t.Context(), spec, resuming(token)))(t)
		if task := op.Status().TaskID; task == "" || task != made.TaskID {
			t.Errorf("it follows the task %q; want the token's, %q", task, made.TaskID)
		}
		if id := testkit.Done(op, nil)(t); id != made.ResourceID || len(w.bodies) != 1 {
			t.Errorf("it ended with %s after %q; want %s after one create", id, w.bodies, made.ResourceID)
		}
	})
}
