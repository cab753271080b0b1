package emr_test

import (
	"os"
	"strings"
	"testing"

	"github.com/clusterkit/clusterkit/internal/testkit"
)

func storedToken(t *testing.T, name string) string {
	t.Helper()
	for line := range strings.Lines(string(testkit.Must(os.ReadFile("testdata/tokens.txt"))(t))) {
		if token, found := strings.CutPrefix(line, name+"\t"); found {
			return token
		}
	}
	t.Fatal("no stored token of", name)
	return ""
}

// The conformance suite cannot make these two calls, as their specs are refused for a new resource.
func TestTokensOfSpecsThatACreateNowRefuses(t *testing.T) {
	run(t, "a cluster without vSwitches is finished", func(t *testing.T, w *world) {
		spec := smallCluster("lake")
		testkit.Must(w.CreateCluster(t.Context(), spec))(t)
		spec.NodeGroups[0].VSwitchIDs = nil
		testkit.Done(w.newClient(t).EnsureCluster(t.Context(), spec, resuming(storedToken(t, "CreateCluster"))))(t)
		w.wrote(t, "RunCluster")
	})
	run(t, "a group whose rule has no start time is finished", func(t *testing.T, w *world) {
		spec := w.group("web", 2)
		spec.AutoScalingPolicy = policy(nightly())
		testkit.Must(w.CreateNodeGroup(t.Context(), spec))(t)
		spec.AutoScalingPolicy.ScalingRules[0].TimeTrigger.StartTime = nil
		testkit.Done(w.newClient(t).EnsureNodeGroup(t.Context(), spec, resuming(storedToken(t, "CreateNodeGroup"))))(t)
		w.wrote(t, "CreateNodeGroup", "IncreaseNodes", "PutAutoScalingPolicy")
	})
}
