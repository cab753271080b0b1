package cce

import (
	"cmp"
	"context"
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
