package cs_test

import (
	"testing"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/cs"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

func TestAnAddonKeepsTheSettingsThatASpecLeavesOut(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		for _, spec := range []cs.Addon{{Config: `{"a":{"x":1}}`}, {Config: `{"a":{"y":2}}`}, {Config: `{"a": {"x": 1}}`}, {Version: "v2"}} {
			spec.ClusterID, spec.Name = w.cluster, "logtail-ds"
			testkit.Done(w.EnsureAddon(t.Context(), spec, safely))(t)
		}
		const merged = `"config":"{\"CpuRequest\":\"100m\",\"a\":{\"x\":1,\"y\":2}}"`
		w.wrote(t, `[{"config":"{\"a\":{\"x\":1}}","name":"logtail-ds","version":"v1.0.0"}]`, `{`+merged+`}`,
			`[{"component_name":"logtail-ds",`+merged+`,"next_version":"v2","policy":"overwrite"}]`)
		if got := testkit.Must(w.ListAddons(t.Context(), w.cluster, cs.ListAddonsOptions{State: cs.AddonActive}))(t); len(got) != 3 || got[2].Spec.Version != "v2" {
			t.Errorf("the add-ons are %+v", got)
		}
	})
}

func TestWhatAddonCallsRefuse(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		testkit.Is(t, testkit.Outcome(w.CreateAddon(t.Context(), cs.Addon{ClusterID: w.cluster, Name: "coredns"}))(t), clusterkit.ErrExists)
		testkit.Is(t, testkit.Outcome(w.EnsureAddon(t.Context(), cs.Addon{ClusterID: "c-gone", Name: "a"}, safely))(t), clusterkit.ErrNotFound)
		testkit.Is(t, testkit.Outcome(w.UpdateAddon(t.Context(), w.cluster, "coredns", cs.Addon{Config: "[]"}, safely))(t), clusterkit.ErrInvalid)
		testkit.Is(t, testkit.Outcome(w.DeleteAddon(t.Context(), w.cluster, "coredns", cs.DeleteAddonOptions{}))(t), clusterkit.ErrNotAllowed)
		w.wrote(t)
	})
}
