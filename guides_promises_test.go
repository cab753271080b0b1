package clusterkit_test

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/cs"
	"github.com/clusterkit/clusterkit/cs/cstest"
	"github.com/clusterkit/clusterkit/internal/testkit"
	"github.com/clusterkit/clusterkit/kapsule"
	"github.com/clusterkit/clusterkit/kapsule/kapsuletest"
)

// guided is the cluster of the guides: Kapsule's fake, with a pool named web.
type guided struct {
	*kapsule.Client
	srv           *kapsuletest.Server
	cluster, pool string
	newType       kapsule.Pool
}

func withGuided(t *testing.T, name string, test func(*testing.T, guided)) {
	testkit.Run(t, name, func(t *testing.T) {
		g := guided{srv: kapsuletest.NewServer(testkit.Virtual())}
		t.Cleanup(g.srv.Close)
		g.Client, g.cluster = testkit.Must(kapsule.New(g.srv.Config()))(t), g.srv.AddCluster()
		g.pool = g.srv.AddPool(g.cluster, "web", 8)
		g.newType = kapsule.Pool{ClusterID: g.cluster, Name: "web", NodeType: "PRO2-S"}
		test(t, g)
	})
}

func (g guided) sizes(t *testing.T) string {
	var sizes []string
	for _, pool := range testkit.Must(g.ListPools(t.Context(), g.cluster, kapsule.ListPoolsOptions{}))(t) {
		sizes = append(sizes, fmt.Sprint(pool.Spec.Name, "=", *pool.Spec.Size))
	}
	slices.Sort(sizes)
	return strings.Join(sizes, " ")
}

func (g guided) hasSizes(t *testing.T, want string) {
	t.Helper()
	if got := g.sizes(t); got != want {
		t.Errorf("the pools are %s; want %s", got, want)
	}
}

func replacing(r clusterkit.Rollout) clusterkit.ApplyOptions {
	return clusterkit.ApplyOptions{AllowReplacement: true, Rollout: r}
}

// stubbornDrainer fails every drain with err, while that is set.
type stubbornDrainer struct {
	err     error
	avoided []string
}

func (d *stubbornDrainer) Avoid(_ context.Context, n clusterkit.NodeSummary) error {
	d.avoided = append(d.avoided, n.ID)
	return nil
}
func (*stubbornDrainer) Restore(context.Context, clusterkit.NodeSummary) error { return nil }
func (d *stubbornDrainer) Drain(context.Context, clusterkit.NodeSummary) (bool, error) {
	return d.err == nil, d.err
}

// showsPlan checks that the page's first block of text is this plan, but for the IDs.
func showsPlan(t *testing.T, page string, plan clusterkit.Plan) {
	t.Helper()
	ids := regexp.MustCompile(`^topology .*|\([0-9a-f-]{36}\)|\r`)
	if ids.ReplaceAllString(plan.String()+"\n", "") != ids.ReplaceAllString(codeBlocks(t, page, "text")[0], "") {
		t.Errorf("%s should show\n%s", page, plan)
	}
}

func TestTheGuidesShowRealPlans(t *testing.T) {
	withGuided(t, "README", func(t *testing.T, g guided) {
		var topology kapsule.Topology
		testkit.Is(t, clusterkit.Decode(strings.NewReader(codeBlocks(t, "README.md", "yaml")[0]), &topology), nil)
		topology.ClusterID = g.cluster
		testkit.Done(g.CreatePool(t.Context(), kapsule.Pool{ClusterID: g.cluster, Name: "gpu", NodeType: "L4-1-24G", Size: new(2)}))(t)
		showsPlan(t, "README.md", testkit.Must(g.PlanTopology(t.Context(), topology))(t))
	})
	label := func(t *testing.T, g guided, labels map[string]string) {
		testkit.Done(g.UpdatePool(t.Context(), g.cluster, g.pool, kapsule.Pool{Labels: labels}, clusterkit.ApplyOptions{}))(t)
	}
	withGuided(t, "topologies", func(t *testing.T, g guided) {
		label(t, g, map[string]string{"release": "7", "team": "shop"})
		g.srv.AddPool(g.cluster, "batch", 2)
		showsPlan(t, "docs/topologies.md", testkit.Must(g.PlanTopology(t.Context(), kapsule.Topology{ClusterID: g.cluster, Prune: true, Pools: []kapsule.Pool{
			{Name: "web", NodeType: "DEV1-M", Labels: map[string]string{"release": "8", "team": "shop"}},
			{Name: "gpu", NodeType: "L4-1-24G", Size: new(1)},
		}}))(t))
	})
	withGuided(t, "plan and ensure", func(t *testing.T, g guided) {
		label(t, g, map[string]string{"team": "shop"})
		g.srv.SetSize(g.cluster, g.pool, 2)
		spec := g.sized("web", 1)
		spec.Labels = map[string]string{"team": "shop", "tier": "web"}
		showsPlan(t, "docs/plan-and-ensure.md", testkit.Must(g.PlanPool(t.Context(), spec))(t))
	})
}

func TestGuideRollouts(t *testing.T) {
	withGuided(t, "a paused rollout shuts other calls out, and goes on", func(t *testing.T, g guided) {
		drainer := &stubbornDrainer{err: clusterkit.ErrPaused}
		op := testkit.Must(g.EnsurePool(t.Context(), g.newType, replacing(clusterkit.Rollout{Drainer: drainer})))(t)
		testkit.Is(t, op.Wait(t.Context()), clusterkit.ErrPaused)
		g.hasSizes(t, "web-ck1=2 web=8")
		for i := range 8 {
			if !slices.Contains(drainer.avoided, g.nodeID(t, i)) {
				t.Errorf("the first drain came before node %d was avoided", i)
			}
		}

		other := testkit.Must(kapsule.New(g.srv.Config()))(t)
		_, scale := other.ScalePool(t.Context(), g.cluster, g.pool, 9, clusterkit.ScaleOptions{})
		_, update := other.UpdatePool(t.Context(), g.cluster, g.pool, kapsule.Pool{Autohealing: new(true)}, clusterkit.ApplyOptions{})
		_, ensure := other.EnsurePool(t.Context(), g.newType, clusterkit.ApplyOptions{})
		for _, err := range []error{scale, update, ensure} {
			testkit.Is(t, err, clusterkit.ErrNotAllowed)
		}
		if testkit.Must(other.FindPool(t.Context(), g.cluster, "web"))(t).ID == g.pool {
			t.Error("Find gives the older pool")
		}
		drainer.err = nil
		testkit.Is(t, op.Wait(t.Context()), nil)
		g.hasSizes(t, "web-ck1=8")
	})
	withGuided(t, "out of stock, nothing is left to buy", func(t *testing.T, g guided) {
		g.srv.SetStock("PRO2-S", 2)
		op := testkit.Must(g.EnsurePool(t.Context(), g.newType, replacing(clusterkit.Rollout{})))(t)
		testkit.Is(t, op.Wait(t.Context()), clusterkit.ErrNoCapacity)
		g.srv.Settle()
		g.hasSizes(t, "web-ck1=2 web=6")
	})
	testkit.Run(t, "on ACK another type needs Outdated, and the plan says so", func(t *testing.T) {
		srv := cstest.NewServer(testkit.Virtual())
		defer srv.Close()
		c, clusterID := testkit.Must(cs.New(srv.Config()))(t), srv.AddCluster()
		old := srv.AddPool(clusterID, "web", 2)
		topology := *testkit.Must(c.ExportTopology(t.Context(), clusterID))(t)
		topology.Pools[0].InstanceTypes = []string{"ecs.g7.2xlarge"}
		testkit.Says(t, testkit.Must(c.PlanTopology(t.Context(), topology))(t).String(), "Rollout.Outdated", "ID")
		for _, outdated := range []bool{false, true} {
			testkit.Done(c.EnsureTopology(t.Context(), topology, replacing(clusterkit.Rollout{Outdated: outdated})))(t)
			if replaced := testkit.Must(c.FindNodePool(t.Context(), clusterID, "web"))(t).ID != old; replaced != outdated {
				t.Errorf("with Outdated %t, the pool was replaced: %t", outdated, replaced)
			}
		}
	})
	withGuided(t, "OlderThan replaces a pool once", func(t *testing.T, g guided) {
		time.Sleep(time.Hour)
		same, o := kapsule.Pool{ClusterID: g.cluster, Name: "web", NodeType: "DEV1-M"}, replacing(clusterkit.Rollout{OlderThan: time.Now()})
		_, err := g.EnsurePool(t.Context(), same, o)
		testkit.Is(t, err, clusterkit.ErrInvalid)
		time.Sleep(2 * time.Minute)
		for range 2 {
			testkit.Done(g.EnsurePool(t.Context(), same, o))(t)
			g.hasSizes(t, "web-ck1=8")
		}
	})
	withGuided(t, "at most 100 nodes go at a time", func(t *testing.T, g guided) {
		g.srv.SetSize(g.cluster, g.pool, 120)
		drainer := &stubbornDrainer{err: clusterkit.ErrPaused}
		op := testkit.Must(g.EnsurePool(t.Context(), g.newType, replacing(clusterkit.Rollout{MaxSurge: 120, Drainer: drainer})))(t)
		testkit.Is(t, op.Wait(t.Context()), clusterkit.ErrPaused)
		drainer.err = nil
		for !slices.Contains(testkit.Writes(g.srv), "DeleteNode") {
			time.Sleep(op.Status().RetryAfter)
			testkit.Must(op.Poll(t.Context()))(t)
		}
		testkit.Says(t, op.Status().Step, "100 of the nodes")
	})
	withGuided(t, "refusals come before the first write", func(t *testing.T, g guided) {
		elsewhere, long := g.newType, g.newType
		elsewhere.Zone, long.Name = "fr-par-2", strings.Repeat("a", 62)
		g.srv.AddPool(g.cluster, long.Name, 1)
		_, err := g.EnsurePool(t.Context(), elsewhere, replacing(clusterkit.Rollout{}))
		testkit.Is(t, err, clusterkit.ErrNotAllowed)
		_, err = g.EnsurePool(t.Context(), long, replacing(clusterkit.Rollout{}))
		testkit.Is(t, err, clusterkit.ErrInvalid)
		testkit.Is(t, testkit.Must(g.PlanPool(t.Context(), long))(t).Check(replacing(clusterkit.Rollout{})), clusterkit.ErrInvalid)
		if writes := testkit.Writes(g.srv); len(writes) > 0 {
			t.Errorf("sent %v", writes)
		}
	})
}

func TestGuideTopologies(t *testing.T) {
	withGuided(t, "a renamed pool is made anew, and the old one pruned with consent", func(t *testing.T, g guided) {
		topology := kapsule.Topology{ClusterID: g.cluster, Prune: true}
		testkit.Is(t, topology.Validate(), clusterkit.ErrInvalid)

		topology.Prune, topology.Pools = false, []kapsule.Pool{{Name: "front", NodeType: "DEV1-M", Size: new(2)}}
		testkit.Says(t, testkit.Must(g.PlanTopology(t.Context(), topology))(t).String(), `pool "web" is not listed`)

		topology.Prune = true
		plan := testkit.Must(g.PlanTopology(t.Context(), topology))(t)
		for _, o := range []clusterkit.ApplyOptions{{AllowShrink: true}, {AllowDisruption: true}} {
			_, err := g.EnsureTopology(t.Context(), topology, o)
			testkit.Is(t, err, clusterkit.ErrNotAllowed)
			testkit.Is(t, plan.Check(o), clusterkit.ErrNotAllowed)
		}
		testkit.Done(g.EnsureTopology(t.Context(), topology, clusterkit.ApplyOptions{AllowShrink: true, AllowDisruption: true}))(t)
		g.hasSizes(t, "front=2")
	})
	withGuided(t, "a rollout under way ends before an upgrade begins", func(t *testing.T, g guided) {
		paused := testkit.Must(g.EnsurePool(t.Context(), g.newType, replacing(clusterkit.Rollout{Drainer: &stubbornDrainer{err: clusterkit.ErrPaused}})))(t)
		testkit.Is(t, paused.Wait(t.Context()), clusterkit.ErrPaused)
		time.Sleep(time.Hour)
		cluster, o := testkit.Must(g.GetCluster(t.Context(), g.cluster))(t).Spec, replacing(clusterkit.Rollout{})
		cluster.Version, o.AllowDisruption = "1.36", true
		topology := kapsule.Topology{ClusterID: g.cluster, Cluster: &cluster, Pools: []kapsule.Pool{{Name: "web", NodeType: "PRO2-S"}}}
		testkit.Done(g.EnsureTopology(t.Context(), topology, o))(t)
		testkit.Says(t, fmt.Sprint(testkit.Writes(g.srv)), "DeletePool", "UpgradeCluster", "UpgradePool")
	})
	withGuided(t, "pools that are shrunk again and again end it", func(t *testing.T, g guided) {
		ids := map[string]string{"web": g.pool, "api": g.srv.AddPool(g.cluster, "api", 9)}
		topology := kapsule.Topology{ClusterID: g.cluster, Pools: []kapsule.Pool{
			{Name: "web", NodeType: "DEV1-M", Size: new(9)}, {Name: "api", NodeType: "DEV1-M", Size: new(9)},
		}}
		op := testkit.Must(g.EnsureTopology(t.Context(), topology, clusterkit.ApplyOptions{}))(t)
		for polls := 0; polls < 500 && !op.Status().Done; polls++ {
			for _, part := range op.Parts() {
				if part.Status.Done {
					g.srv.SetSize(g.cluster, ids[part.Name], 8)
				}
			}
			time.Sleep(time.Minute)
			_, _ = op.Poll(t.Context())
		}
		if !op.Status().Done || op.Err() == nil {
			t.Errorf("Done is %t, with %v", op.Status().Done, op.Err())
		}
		g.wrote(t, slices.Repeat([]string{"UpdatePool"}, 4)...)
	})
	withGuided(t, "the owner's tag survives a spec that clears the tags", func(t *testing.T, g guided) {
		testkit.Done(g.EnsureTopology(t.Context(), kapsule.Topology{ClusterID: g.cluster, Owner: "us"}, clusterkit.ApplyOptions{}))(t)
		testkit.Done(g.UpdateCluster(t.Context(), g.cluster, kapsule.Cluster{Tags: []string{}}, clusterkit.ApplyOptions{}))(t)
		_, err := g.PlanTopology(t.Context(), kapsule.Topology{ClusterID: g.cluster, Owner: "them"})
		testkit.Is(t, err, clusterkit.ErrNotAllowed)
	})
	withGuided(t, "pools follow an upgrade unless they are told not to", func(t *testing.T, g guided) {
		topology := kapsule.Topology{
			Cluster: &kapsule.Cluster{Name: "prod", Version: "1.33", CNI: kapsule.CNICilium, PrivateNetworkID: "44444444-4444-4444-a444-444444444444"},
			Pools:   []kapsule.Pool{{Name: "web", NodeType: "DEV1-M", Size: new(1)}},
		}
		ensure := func(poolVersion string) {
			t.Helper()
			id := testkit.Done(g.EnsureTopology(t.Context(), topology, clusterkit.ApplyOptions{AllowDisruption: true}))(t)
			if got := testkit.Must(g.FindPool(t.Context(), id, "web"))(t).Spec.Version; !strings.HasPrefix(got, poolVersion) {
				t.Errorf("the pool has %s; want %s", got, poolVersion)
			}
		}
		ensure("1.33")
		topology.Cluster.Version = "1.35"
		testkit.Says(t, testkit.Must(g.PlanTopology(t.Context(), topology))(t).String(), "by way of 1.34", "needs AllowDisruption")
		topology.Cluster.Version, topology.Cluster.UpgradePools = "1.34", new(false)
		ensure("1.33")
		topology.Cluster.Version, topology.Cluster.UpgradePools = "1.35", nil
		ensure("1.35")
	})
}
