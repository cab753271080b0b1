package eflo

import (
	"context"
	"maps"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/pools"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/topology"
	"github.com/clusterkit/clusterkit/internal/wait"
)

// Topology is a cluster with its node groups: what a team keeps in one file.
type Topology struct {
	// ClusterID, if set, finds the cluster in place of its name.
	ClusterID string `json:"clusterId,omitzero"`
	// Cluster is the cluster's spec, without nodeGroups. Unset leaves the cluster as it is, and needs ClusterID.
	Cluster *Cluster `json:"cluster,omitzero"`
	// Pools are the cluster's node groups, without clusterId. They take the
	// cluster's attach options unless they have their own.
	Pools []NodeGroup `json:"pools,omitzero"`
	// Prune deletes the groups that are not listed. Their nodes are detached, and stay billed.
	Prune bool `json:"prune,omitzero"`
	// Owner is a mark, kept as a tag of the cluster. A cluster that is found by
	// name and lacks it is left alone.
	Owner string `json:"owner,omitzero"`
}

// Validate reports every fault of the topology at once, with no network.
func (t Topology) Validate() error { return t.shared(clusterRules(), groupRules()).Validate() }

// PlanTopology says what EnsureTopology would do. It only reads.
func (c *Client) PlanTopology(ctx context.Context, t Topology) (clusterkit.Plan, error) {
	return c.topology(t).Plan(ctx)
}

// EnsureTopology makes the cluster and its groups match t. It checks the whole
// plan before its first write, and never buys or reimages a node. The operation
// works only while it is polled; after a crash, call it again.
func (c *Client) EnsureTopology(ctx context.Context, t Topology, o clusterkit.ApplyOptions) (*clusterkit.Operation, error) {
	t = shape.Clone(t)
	return topology.Ensure(ctx, c.topology(t), &t, o)
}

// ExportTopology returns the cluster as a topology that changes nothing. It
// leaves out passwords, user data and hyper nodes.
func (c *Client) ExportTopology(ctx context.Context, clusterID string) (*Topology, error) {
	if err := check.IDs("clusterID", clusterID); err != nil {
		return nil, err
	}
	ctx = wait.WithSnapshot(ctx)
	live, err := c.clusters(nil).Read(ctx, engine.Scope{Target: engine.Target{ID: clusterID}}, &Cluster{Tags: map[string]string{}})
	if err != nil {
		return nil, err
	}
	info := live.wire.info()
	t := &Topology{ClusterID: clusterID, Owner: info.Owner, Cluster: topology.Tidy(&info.Spec, clusterFields())}
	t.Cluster.Networks.TailIPVersion = "" // no plan compares it
	maps.DeleteFunc(t.Cluster.Tags, func(key, _ string) bool { return pools.IsMark(key) })
	t.Pools, err = topology.ExportPools(ctx, c.groups, clusterID, func(ctx context.Context, listed liveGroup) (*NodeGroup, error) {
		w, err := c.describeGroup(ctx, clusterID, listed.id())
		if err != nil {
			return nil, err
		}
		nodes, err := c.watchNodes(ctx, clusterID, listed.id())
		spec := topology.Tidy(newLiveGroup(w, nodes, nil).spec(), groupFields())
		spec.ZoneID, spec.ClearRAMRole = "", spec.RAMRoleName == "" // so that a role which is added later shows
		return spec, err
	})
	if err != nil {
		return nil, err
	}
	return t, nil
}

type sharedTopology = topology.Topology[Cluster, liveCluster, NodeGroup, liveGroup]

func (t Topology) shared(clusters engine.Kind[Cluster, liveCluster], groups engine.Kind[NodeGroup, liveGroup]) sharedTopology {
	return sharedTopology{
		ClusterID: t.ClusterID, Cluster: t.Cluster, Pools: t.Pools, Prune: t.Prune, Owner: t.Owner,
		Clusters: clusters, PoolKind: groups,
		Place: func(spec *NodeGroup, clusterID string) { spec.ClusterID = clusterID },
		Tag:   func(spec *Cluster, key string) string { return spec.Tags[key] },
		SetTag: func(spec, have *Cluster, key, value string) {
			if spec.Tags == nil {
				spec.Tags = map[string]string{}
				maps.Copy(spec.Tags, shape.Value(have).Tags)
			}
			spec.Tags[key] = value
		},
		Rules: func(v check.V) {
			if len(shape.Value(t.Cluster).NodeGroups) > 0 {
				v.Hardf("cluster.nodeGroups", "is set; list a topology's groups under pools")
			}
			checkAcrossGroups(v, "pools", t.Pools)
		},
	}
}

// whole returns the cluster's spec with the topology's groups in it.
func (t Topology) whole(cluster *Cluster) *Cluster {
	whole := shape.Value(cluster)
	whole.NodeGroups = t.Pools
	return &whole
}

// topology returns t with what Lingjun says about it. A cluster's create
// carries the groups, as it may need one, and installs their nodes in one task.
func (c *Client) topology(t Topology) sharedTopology {
	alone := c.clusters(t.Pools)
	clusters := alone
	clusters.Hidden = func(want *Cluster) []string { return t.whole(want).secrets() }
	clusters.Send = func(ctx context.Context, s engine.Scope, want *Cluster, token string) (engine.Receipt, error) {
		return alone.Send(ctx, s, t.whole(want), token)
	}
	if t.Owner != "" { // the mark is read whatever the spec says of tags
		clusters.Get = func(ctx context.Context, s engine.Scope) (liveCluster, error) {
			live, err := alone.Get(ctx, s)
			if err != nil {
				return live, err
			}
			return c.withTags(ctx, live)
		}
	}
	groups := c.groups.With(func(d *pools.Driver[NodeGroup, liveGroup]) { c.diffGroupsIn(t.whole(t.Cluster), &d.Kind) })
	shared := t.shared(clusters, groups.Kind())
	shared.ClusterPools = groups
	shared.Admit = func(ctx context.Context, clusterID string, _ clusterkit.Plan) error {
		if clusterID != "" { // each group has checked its own nodes
			return nil
		}
		return alone.AdmitCreate(ctx, engine.Scope{}, t.whole(t.Cluster))
	}
	return shared
}
