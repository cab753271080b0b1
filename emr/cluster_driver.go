package emr

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/pools"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// liveCluster is a cluster as read, with the parts that a spec speaks of.
type liveCluster struct {
	wire wireCluster
	spec *Cluster

	partsRead bool
	groups    []*liveGroup // all of them
	named     []*liveGroup // those of the spec, in its order; nil where one is missing
	awaited   []NodeGroup  // a topology's new groups that must exist before their settings
	scripts   []wireScript
	configs   map[configFile]map[string]string
}

// present are the spec's groups that exist. The others are none of its business.
func (l *liveCluster) present() []*liveGroup {
	return slices.DeleteFunc(slices.Clone(l.named), func(g *liveGroup) bool { return g == nil })
}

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

func (c *Cluster) hidden() []string {
	hidden := secretValues(c.ApplicationConfigs)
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
	kind.Review = func(ctx context.Context, s engine.Scope, want *Cluster, live *liveCluster, plan *clusterkit.Plan) error {
		for i, g := range live.named {
			if g != nil {
				_ = reviewRenewal(ctx, s, new(want.inherit(want.NodeGroups[i])), g, plan) // it never fails
			}
		}
		return nil
	}
	return kind
}

func (w wireCluster) state() engine.State {
	return engine.State{Idle: w.ClusterState == ClusterRunning, Word: w.ClusterState}
}

func (l *liveCluster) state() engine.State {
	state := l.wire.state()
	for _, g := range l.present() {
		group := g.facts()
		state.Ready, state.Desired = state.Ready+group.State.Ready, state.Desired+group.Size
		if !group.State.Idle {
			state.Idle, state.Message = false, cmp.Or(group.State.Message, g.id+" is "+g.state)
		}
	}
	return state
}

func (c *Client) verifyGroups(_ context.Context, _ engine.Scope, _ *Cluster, live *liveCluster) (engine.State, error) {
	var nodes []pools.Node
	for _, g := range live.present() {
		nodes = append(nodes, c.nodesOf(g)...)
	}
	return pools.Judge(pools.Pool{State: live.state()}, nodes, len(nodes))
}

// inspectCluster does without the parts of a cluster that has failed, or that
// refuses to tell them while it starts.
func (c *Client) inspectCluster(ctx context.Context, _ engine.Scope, want *Cluster, read *liveCluster) (*liveCluster, error) {
	if want == nil {
		return read, nil
	}
	live := &liveCluster{wire: read.wire, spec: read.wire.spec(), partsRead: true}
	err := c.readParts(ctx, live, want)
	if _, refused := errors.AsType[*clusterkit.APIError](err); refused && !live.wire.state().Idle {
		return read, nil
	}
	return live, err
}

func (c *Client) readParts(ctx context.Context, live *liveCluster, want *Cluster) (err error) {
	if err := c.readGroupsOf(ctx, live, want); err != nil {
		return err
	}
	live.spec.NodeGroups = make([]NodeGroup, len(live.named))
	for i, g := range live.named {
		if g == nil {
			continue
		}
		if err := c.addPolicies(ctx, g, &want.NodeGroups[i]); err != nil {
			return err
		}
		live.spec.NodeGroups[i] = *g.spec
		live.spec.NodeGroups[i].ClusterID = ""
	}
	if err := c.addManaged(ctx, live, want); err != nil {
		return err
	}
	if want.Applications != nil {
		if live.spec.Applications, err = c.readApplications(ctx, live.wire.ClusterID); err != nil {
			return err
		}
	}
	if want.BootstrapScripts != nil {
		if live.scripts, err = c.readScripts(ctx, live.wire.ClusterID); err != nil {
			return err
		}
	}
	return c.readConfigs(ctx, live, want.ApplicationConfigs)
}

// readGroupsOf does not use the poll's cache of pools, which goes by the
// cluster's ID, and a first poll by name has none.
func (c *Client) readGroupsOf(ctx context.Context, live *liveCluster, want *Cluster) error {
	id := live.wire.ClusterID
	scoped := slices.ContainsFunc(want.ApplicationConfigs, func(a ApplicationConfig) bool { return a.group() != "" })
	if len(want.NodeGroups) == 0 && !scoped && want.ManagedScalingPolicy == nil && !converts(want.PaymentType, live.spec.PaymentType) {
		return nil
	}
	all, err := c.readGroups(ctx, id, alibaba.Params{})
	live.groups = live.wire.marked(id, all)
	if err != nil || len(want.NodeGroups) == 0 {
		return err
	}
	nodes, err := c.readNodesByGroup(ctx, id)
	if err != nil {
		return err
	}
	live.named = make([]*liveGroup, len(want.NodeGroups))
	for i, spec := range want.NodeGroups {
		g, err := live.groupNamed(spec.NodeGroupName)
		if engine.IsAbsent(err) {
			continue
		} else if err != nil {
			return err
		}
		g.setNodes(nodes[g.id])
		g.cluster, live.named[i] = live.wire, g
	}
	return nil
}

// groupNamed finds a group under any generation, and refuses one that is being replaced.
func (l *liveCluster) groupNamed(name string) (*liveGroup, error) {
	family := slices.DeleteFunc(slices.Clone(l.groups), func(g *liveGroup) bool { return !g.goesBy(name) })
	if len(family) > 1 && family[0].spec.NodeGroupName != family[1].spec.NodeGroupName {
		return nil, engine.NotAllowed("node group %q is being replaced; an EnsureNodeGroup with ApplyOptions.AllowReplacement finishes that, or rolls it back", name)
	}
	return engine.Named(groupKind, name, family, func(g *liveGroup) (string, string) { return g.id, name })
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
