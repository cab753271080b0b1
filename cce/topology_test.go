package cce_test

import (
	"strings"
	"testing"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/cce"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/testkit"
	"github.com/clusterkit/clusterkit/internal/testkit/conformance"
)

func shop() cce.Topology {
	pool := threeZones("", 3)
	pool.ScallEnable, pool.MinNodeCount, pool.MaxNodeCount = new(true), new(3), new(9)
	return cce.Topology{
		Cluster: new(smallCluster("shop")), Pools: []cce.NodePool{pool}, Owner: "team-a",
		Addons:    []cce.Addon{{TemplateName: "coredns"}, {TemplateName: "autoscaler", Values: &cce.AddonValues{Custom: map[string]string{"password": "hunter2"}}}},
		LogConfig: &cce.LogConfig{LogConfigs: []cce.LogConfigItem{{Name: "audit", Enable: new(true)}}},
	}
}

func TestATopologyWithEveryPart(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		spec := shop()
		if plan := testkit.Must(w.PlanTopology(t.Context(), spec))(t); len(plan.Parts) != 5 || strings.Contains(plan.String(), "hunter2") {
			t.Errorf("%s\nwant five parts, and no add-on's value", plan)
		}
		w.cluster = testkit.Done(w.EnsureTopology(t.Context(), spec, safely))(t)
		equal(t, "the zones and the owner", []any{w.spread(t), testkit.Must(w.GetCluster(t.Context(), w.cluster))(t).Owner}, []any{[3]int{1, 1, 1}, "team-a"})

		before := len(w.srv.Requests())
		testkit.Done(w.EnsureTopology(t.Context(), spec, safely))(t)
		if idle := w.srv.Requests()[before:]; len(idle) > 6 {
			t.Errorf("an idle pass made %v; want at most 6 requests", shape.Map(idle, func(r clustertest.Request) string { return r.Call }))
		}

		exported := testkit.Must(w.ExportTopology(t.Context(), w.cluster))(t)
		testkit.Is(t, conformance.InLine(w.PlanTopology(t.Context(), *exported)), nil)
		equal(t, "the first add-on", exported.Addons[0], cce.Addon{TemplateName: "autoscaler", Version: "1.31.8"})
	})
}

func TestATopologyIsJudgedByWhatItsClusterWillBe(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.srv.SetState(w.cluster, cce.ClusterHibernated)
		pool := smallPool("", "web", 1)
		pool.MaxNodeCount = new(1500)
		spec := cce.Topology{ClusterID: w.cluster, Cluster: &cce.Cluster{}, Pools: []cce.NodePool{pool}}
		_, err := w.PlanTopology(t.Context(), spec)
		testkit.Is(t, err, clusterkit.ErrNotAllowed)
		spec.Cluster.Hibernate = new(false)
		equal(t, "the fields", testkit.Fields(testkit.Outcome(w.EnsureTopology(t.Context(), spec, safely))(t)), []string{"pools[0].maxNodeCount"})
		spec.Cluster.FlavorID = "cce.s2.xlarge"
		testkit.Done(w.EnsureTopology(t.Context(), spec, safely))(t)

		asleep := shop()
		asleep.Cluster.Hibernate = new(true)
		testkit.Is(t, testkit.Outcome(w.EnsureTopology(t.Context(), asleep, anyway))(t), clusterkit.ErrNotAllowed)
		w.wrote(t, "AwakeCluster", "ResizeCluster", "CreateNodePool")
	})
}

func TestAnUpgradePathMayStartWithAPatch(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		spec := cce.Topology{Cluster: new(smallCluster("older"))}
		spec.Cluster.ClusterVersion = "v1.31.4-r0"
		testkit.Done(w.EnsureTopology(t.Context(), spec, safely))(t)
		spec.Cluster.ClusterVersion = "v1.38"
		equal(t, "beyond every path", testkit.Fields(testkit.Outcome(w.EnsureTopology(t.Context(), spec, anyway))(t)), []string{"cluster.clusterVersion"})
		spec.Cluster.ClusterVersion = "v1.33"
		testkit.Says(t, testkit.Must(w.PlanTopology(t.Context(), spec))(t).String(), "by way of v1.31.10-r20 and v1.32")
		id := testkit.Done(w.EnsureTopology(t.Context(), spec, anyway))(t)
		equal(t, "the version and the upgrades", []any{testkit.Must(w.GetClusterUpgrade(t.Context(), id))(t).Version, testkit.Count(w.srv, "UpgradeCluster")}, []any{"v1.33.10-r20", 3})
	})
}
