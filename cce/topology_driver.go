package cce

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/pools"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/topology"
)

// topology replaces *t by a copy, and returns it with what CCE says about it.
func (c *Client) topology(t *Topology) sharedTopology {
	*t = shape.Clone(*t)
	members := c.pools.With(func(d *pools.Driver[NodePool, *wirePool]) { *d = c.poolDriver(t.Cluster) })
	shared := t.shared(c.clustersFor(shape.Value(t.Cluster)), members.Kind(), c.addons(t.Cluster), c.logConfigs(t.Cluster))
	shared.ClusterPools = members
	shared.Admit = func(ctx context.Context, clusterID string, plan clusterkit.Plan) error {
		return c.admitTopology(ctx, t, clusterID, plan)
	}
	shared.Upgrades = &topology.Upgrades[Cluster, liveCluster, NodePool, *wirePool]{
		Field: "clusterVersion",
		Path: func(ctx context.Context, live liveCluster, want string) ([]string, error) {
			if engine.CompareVersions(want, live.Spec.Version) <= 0 {
				return nil, nil
			}
			if *cmp.Or(t.Cluster.Hibernate, new(live.asleep())) { // the cluster's own part goes first
				return nil, asleepError(live.Metadata.UID)
			}
			return c.upgradePath(ctx, live.Metadata.UID, want)
		},
		Hop: func(clusterID, version string) (engine.Work, error) {
			return c.upgradeWork(&ClusterUpgrade{ClusterID: clusterID, TargetVersion: version})
		},
	}
	return shared
}

// admitTopology covers what the parts' own plans cannot: a prune, and a cluster that is still to be made.
func (c *Client) admitTopology(ctx context.Context, t *Topology, clusterID string, plan clusterkit.Plan) error {
	if clusterID != "" {
		if !slices.ContainsFunc(plan.Parts, func(p clusterkit.Plan) bool { return p.Delete }) {
			return nil
		}
		_, err := c.admitBelow(ctx, clusterID, t.Cluster)
		return err
	}
	if shape.Value(t.Cluster.Hibernate) && len(plan.Parts) > 1 {
		return engine.NotAllowed("cluster %q would be hibernated before its other parts are made; set hibernate afterwards", t.Cluster.Name)
	}
	return c.engine.Enforce(check.Spec(&struct{}{}, check.Whole, func(_ *struct{}, v check.V) {
		for i := range t.Pools {
			t.Pools[i].checkFits(v.Index("pools", i), t.Cluster.FlavorID)
		}
	}))
}

// upgradePath returns the fewest upgrades that lead to want. The cluster's own
// targets give the first, and the region's paths the others.
func (c *Client) upgradePath(ctx context.Context, clusterID, want string) ([]string, error) {
	info, err := c.readUpgradeInfo(ctx, clusterID)
	if err != nil {
		return nil, err
	}
	hops := []string{want}
	if outOfReach := info.checkReach("clusterVersion", want); outOfReach != nil {
		paths, err := c.ListUpgradePaths(ctx)
		if engine.UnlessUnreadable(err) != nil {
			return nil, err
		}
		if hops = shortestPath(info, paths, want); hops == nil {
			return nil, outOfReach
		}
	}
	first, err := c.planUpgrade(ctx, &ClusterUpgrade{ClusterID: clusterID, TargetVersion: hops[0]}, "clusterVersion")
	if errors.Is(first.refusal, clusterkit.ErrNotAllowed) { // a workflow for another version is open
		return nil, first.refusal
	}
	return hops, err
}

// shortestPath searches by minor version, breadth first. A cluster whose only
// target is a patch of its own minor has to take that first.
func shortestPath(info *ClusterUpgradeInfo, paths []UpgradePath, want string) []string {
	targets := map[string][]string{}
	for _, p := range paths {
		targets[minorOf(p.Version)] = append(targets[minorOf(p.Version)], shape.Map(p.TargetVersions, minorOf)...)
	}
	var queue [][]string
	for _, v := range info.TargetVersions {
		if minorOf(v) != minorOf(info.Version) {
			queue = append(queue, []string{minorOf(v)})
		}
	}
	if len(queue) == 0 {
		queue = [][]string{{slices.MaxFunc(info.TargetVersions, engine.CompareVersions)}}
	}
	for seen := map[string]bool{}; len(queue) > 0; queue = queue[1:] {
		path := queue[0]
		for _, next := range targets[minorOf(path[len(path)-1])] {
			if next == minorOf(want) {
				return append(path, want)
			}
			if !seen[next] {
				seen[next], queue = true, append(queue, append(slices.Clone(path), next))
			}
		}
	}
	return nil
}
