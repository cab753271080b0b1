package kapsule_test

import (
	"strings"
	"testing"

	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/internal/testkit"
	"github.com/clusterkit/clusterkit/kapsule"
)

func TestAnExportPinsOnlyTheVolumesThatWereChosen(t *testing.T) {
	testkit.Run(t, "export", func(t *testing.T) {
		w := newWorld(t)
		chosen := w.pool("chosen", 1)
		chosen.RootVolumeType, chosen.RootVolumeSizeInGB = kapsule.VolumeSBS5K, new(20)
		testkit.Done(w.CreatePool(t.Context(), chosen))(t)
		testkit.Done(w.CreatePool(t.Context(), w.pool("plain", 1)))(t)

		got := testkit.Must(w.ExportTopology(t.Context(), w.cluster))(t)
		if p := got.Pools[0]; p.RootVolumeType != kapsule.VolumeSBS5K || p.RootVolumeSizeInGB == nil {
			t.Errorf("the chosen volume is lost: %+v", p)
		}
		if p := got.Pools[1]; p.RootVolumeType != "" || p.RootVolumeSizeInGB != nil || p.ContainerRuntime != "" || got.Cluster.PodCIDR != "" || got.Cluster.ServiceDNSIP != "" {
			t.Errorf("defaults are pinned: %+v in %+v", p, got.Cluster)
		}
	})
}

func TestAReplacementWarnsOfWhatMayStopItsSuccessor(t *testing.T) {
	const defaultGroup = "33333333-3333-4333-a333-333333333333"
	for name, tt := range map[string]struct {
		spec    kapsule.Pool
		failing bool
		want    string
	}{
		"a listed type":           {spec: kapsule.Pool{NodeType: "pro2_s"}},
		"a misspelt type":         {spec: kapsule.Pool{NodeType: "PRO2-N"}, want: "check its spelling"},
		"an unreadable catalogue": {spec: kapsule.Pool{NodeType: "PRO2-N"}, failing: true},
		"a local disk":            {spec: kapsule.Pool{NodeType: "PRO2-S", RootVolumeType: kapsule.VolumeLocalSSD}, want: "with a local disk"},
		"another zone's group":    {spec: kapsule.Pool{NodeType: "DEV1-M", Zone: "fr-par-2", SecurityGroupID: defaultGroup}, want: "of the old zone"},
	} {
		testkit.Run(t, name, func(t *testing.T) {
			w := newWorld(t)
			w.srv.AddPool(w.cluster, "web", 2)
			if tt.failing {
				w.srv.Inject(clustertest.Fault{Call: "ListServersTypes", Kind: clustertest.ServerError})
			}
			tt.spec.ClusterID, tt.spec.Name = w.cluster, "web"
			plan := testkit.Must(w.PlanPool(t.Context(), tt.spec))(t)
			for _, words := range []string{"check its spelling", "with a local disk", "of the old zone"} {
				if strings.Contains(plan.String(), words) != (words == tt.want) || plan.Kind != "pool" {
					t.Errorf("want only a warning of %q:\n%s", tt.want, plan)
				}
			}
		})
	}
}
