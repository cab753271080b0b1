package kapsule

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

// topology replaces *t by a copy, and returns it with what Kapsule says about it.
func (c *Client) topology(t *Topology) (sharedTopology, error) {
	if *t = shape.Clone(*t); t.ClusterID != "" {
		if err := c.bare("clusterId", &t.ClusterID); err != nil {
			return sharedTopology{}, err
		}
	}
	// What one pool may do depends on the others and on the version to come, so
	// admitTopology judges that for all of them.
	members := c.pools.With(func(d *pools.Driver[Pool, livePool]) {
		alone := d.Kind
		d.Kind.Admit = func(ctx context.Context, s engine.Scope, want *Pool, live livePool, due engine.Diff) error {
			return alone.Admit(ctx, s, shape.Without(want, "size", "version"), live, due)
		}
		d.Kind.AdmitCreate = func(ctx context.Context, s engine.Scope, want *Pool) error {
			return alone.AdmitCreate(ctx, s, shape.Without(want, "size", "version"))
		}
	})
	shared := t.shared(c.clusters(false), members.Kind(), c.acls())
	shared.ClusterPools = members
	shared.Admit = func(ctx context.Context, clusterID string, _ clusterkit.Plan) error {
		return c.admitTopology(ctx, t, clusterID)
	}
	shared.Upgrades = &topology.Upgrades[Cluster, liveCluster, Pool, livePool]{
		Field: "version",
		Path:  c.upgradePath,
		Hop: func(clusterID, version string) (engine.Work, error) {
			return c.verbs.upgradeCluster.Work("", clusterID, upgradeArgs{Version: version})
		},
		Follows: func(spec *Pool) bool {
			if spec.Version != "" {
				return !engine.Raises(t.Cluster.Version, spec.Version)
			}
			return *cmp.Or(t.Cluster.UpgradePools, new(true))
		},
		Lags: func(_ context.Context, cluster liveCluster, pool livePool) (string, error) {
			if engine.Raises(cluster.Version, pool.Version) {
				return pool.Version, nil
			}
			return "", nil
		},
		Pool: func(clusterID, poolID, version string, _ *Pool) (engine.Work, error) {
			return c.verbs.upgradePool.Work(clusterID, poolID, upgradeArgs{Version: version})
		},
	}
	return shared, nil
}

// upgradePath goes by the latest patch of each minor on the way, as Scaleway
// upgrades by one minor at most.
func (c *Client) upgradePath(ctx context.Context, live liveCluster, want string) (hops []string, err error) {
	if !engine.Raises(want, live.Version) {
		return nil, nil
	}
	offered, err := c.ListVersions(ctx, ListVersionsOptions{})
	if err != nil {
		return nil, err
	}
	goal, err := findVersion(offered, want, "Scaleway offers")
	if err != nil {
		return nil, err
	}
	for _, v := range offered { // the newest first
		minor := engine.MinorOf(v.Name)
		if engine.Raises(minor, live.Version) && engine.Raises(engine.MinorOf(goal.Name), minor) && (len(hops) == 0 || engine.MinorOf(hops[0]) != minor) {
			hops = slices.Insert(hops, 0, v.Name)
		}
	}
	hops = append(hops, goal.Name)
	return hops, c.checkUpgrade(ctx, hops[0], live.Cluster)
}

// admitTopology refuses pools that Scaleway would refuse once the others are as the topology says.
func (c *Client) admitTopology(ctx context.Context, t *Topology, clusterID string) error {
	cluster, live := shape.Value(t.Cluster), map[string][]livePool{}
	if clusterID != "" {
		read, err := c.watchCluster(ctx, engine.Scope{Target: engine.Target{Cluster: clusterID}})
		if err != nil {
			return err
		}
		w := clusterSpec(read)
		if cluster = *shape.Overlay(w, &cluster); engine.Raises(w.Version, cluster.Version) {
			cluster.Version = w.Version
		}
		if live, err = c.pools.Families(ctx, clusterID); err != nil {
			return err
		}
	}
	return c.checkOffered(func(v check.V) {
		empty := len(t.Pools) > 0
		for i, spec := range t.Pools {
			var have Pool
			if family := live[spec.Name]; len(family) > 0 {
				have = *family[len(family)-1].spec()
			}
			empty = empty && shape.Value(cmp.Or(spec.Size, have.Size)) == 0
			if engine.Raises(spec.Version, cmp.Or(have.Version, cluster.Version)) && engine.CompareVersions(spec.Version, cluster.Version) != 0 {
				v.Index("pools", i).Addf("version", "is %q; a pool can only go to its cluster's, %s", spec.Version, cluster.Version)
			}
		}
		for name, family := range live {
			listed := slices.ContainsFunc(t.Pools, func(p Pool) bool { return p.Name == name })
			empty = empty && (listed || t.Prune || family[0].Size == 0)
		}
		if empty && cmp.Or(cluster.Type, TypeKapsule) == TypeKapsule {
			v.Addf("pools", "have no node between them; a cluster of type %s must keep one", TypeKapsule)
		}
	})
}
