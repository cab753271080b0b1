package emr

import (
	"cmp"
	"context"
	"slices"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/pools"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// clusterRules is the part of the kind that needs no client.
func clusterRules() engine.Kind[Cluster, *liveCluster] {
	return engine.Kind[Cluster, *liveCluster]{
		Name:     engine.ClusterKind,
		Fields:   clusterFields(),
		Hidden:   (*Cluster).hidden,
		Rules:    (*Cluster).check,
		Locate:   func(spec *Cluster) (string, string) { return "", spec.ClusterName },
		Merge:    mergeCluster,
		Describe: func(live *liveCluster) (string, *Cluster) { return live.wire.ClusterID, live.spec },
	}
}

func (c *Cluster) hidden() (hidden []string) {
	for _, a := range c.ApplicationConfigs {
		if a.secret() {
			hidden = append(hidden, shape.Value(a.ConfigItemValue))
		}
	}
	for _, s := range c.BootstrapScripts {
		hidden = append(hidden, s.ScriptArgs)
	}
	for _, g := range c.NodeGroups {
		hidden = append(hidden, shape.Value(g.AckConfig).PreStartCommands...)
	}
	return hidden
}

// afterCreate returns the policies, which RunCluster does not carry.
func (c *Cluster) afterCreate() (paths []string) {
	for _, g := range c.NodeGroups {
		if slices.Contains(g.afterCreate(), "autoScalingPolicy") {
			paths = append(paths, groupPath(g)+".autoScalingPolicy")
		}
	}
	if c.ManagedScalingPolicy != nil {
		paths = append(paths, "managedScalingPolicy")
	}
	return paths
}

func groupPath(g NodeGroup) string { return "nodeGroups[" + g.NodeGroupName + "]" }

func (c *Client) clusters() engine.Kind[Cluster, *liveCluster] {
	kind := clusterRules()
	kind.Engine, kind.Inspect, kind.Diff, kind.Admit = c.engine, c.inspectCluster, c.diffCluster, c.admitCluster
	kind.Send, kind.AfterCreate, kind.Verify, kind.Task = c.runCluster, (*Cluster).afterCreate, c.verifyGroups, c.readTask
	get := func(ctx context.Context, id string) (*liveCluster, error) {
		w, err := c.readCluster(ctx, id)
		return &liveCluster{wire: w, spec: w.spec()}, err
	}
	kind.Get = func(ctx context.Context, s engine.Scope) (*liveCluster, error) { return get(ctx, s.ID) }
	kind.Find = func(ctx context.Context, _ engine.Scope, want *Cluster) (*liveCluster, error) {
		id, err := c.findClusterID(ctx, want.ClusterName)
		if err != nil {
			return nil, err
		}
		return get(ctx, id)
	}
	kind.State = func(_ context.Context, _ engine.Scope, live *liveCluster) (engine.State, error) {
		return live.state(), live.wire.failure()
	}
	kind.Review = func(_ context.Context, _ engine.Scope, want *Cluster, live *liveCluster, plan *clusterkit.Plan) error {
		for i, g := range live.named {
			if g != nil {
				g.warnOfRenewal(cmp.Or(want.NodeGroups[i].SubscriptionConfig, want.SubscriptionConfig), plan)
			}
		}
		return nil
	}
	return kind
}

func (c *Client) verifyGroups(_ context.Context, _ engine.Scope, _ *Cluster, live *liveCluster) (engine.State, error) {
	var nodes []pools.Node
	for _, g := range live.present() {
		nodes = append(nodes, c.nodesOf(g)...)
	}
	return pools.Judge(pools.Pool{State: live.state()}, nodes, len(nodes))
}

// admitCluster refuses the changes that the service would refuse only after others were made.
func (c *Client) admitCluster(ctx context.Context, _ engine.Scope, want *Cluster, live *liveCluster, due engine.Diff) (err error) {
	if !live.partsRead {
		return nil
	}
	for i, g := range want.NodeGroups {
		if have := live.named[i]; have != nil {
			err = c.admitGroup(ctx, groupPath(g), &g, have, due)
		} else if g.NodeGroupType.grows() {
			g.PaymentType = cmp.Or(g.PaymentType, want.PaymentType)
			g.SubscriptionConfig = cmp.Or(g.SubscriptionConfig, want.SubscriptionConfig)
			err = c.admitNewGroup(ctx, live.wire.ClusterID, groupPath(g), g)
		}
		if err != nil {
			return err
		}
	}
	if tags := pools.KeepMarks(want.Tags, live.spec.Tags); len(tags) > mostTags && len(want.Tags) <= mostTags {
		return check.Invalid("tags", "has %d items, and the cluster has %d more that start with %s; it may have %d in all", len(want.Tags), len(tags)-len(want.Tags), pools.MarkPrefix, mostTags)
	}
	return cmp.Or(c.checkConfigsFit(ctx, want, live), c.checkManagedFits(ctx, want, live, due.Has("managedScalingPolicy")))
}
