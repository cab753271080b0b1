package emr

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
)

// liveCluster is a cluster as read, with the parts that a spec speaks of.
type liveCluster struct {
	wire wireCluster
	spec *Cluster

	partsRead bool
	groups    []*liveGroup // all of them
	named     []*liveGroup // those of the spec, in its order; nil where one is missing
	scripts   []wireScript
	configs   map[configFile]map[string]string
}

// present are the spec's groups that exist. The others are none of its business.
func (l *liveCluster) present() []*liveGroup {
	return slices.DeleteFunc(slices.Clone(l.named), func(g *liveGroup) bool { return g == nil })
}

func (c *Client) clusters() apply.Kind[Cluster, *liveCluster] {
	return apply.Kind[Cluster, *liveCluster]{
		Engine: c.engine,
		Name:   apply.ClusterKind,
		Rules:  (*Cluster).check,
		Locate: func(spec *Cluster) (string, string) { return "", spec.ClusterName },
		Merge:  mergeCluster,
		Find: func(ctx context.Context, run *apply.Run, want *Cluster) (*liveCluster, error) {
			id, err := c.findClusterID(ctx, want.ClusterName)
			if err != nil {
				return nil, err
			}
			return c.inspectCluster(ctx, run, id, want)
		},
		Get: func(ctx context.Context, run *apply.Run, want *Cluster) (*liveCluster, error) {
			return c.inspectCluster(ctx, run, run.Target().ID, want)
		},
		Describe: func(live *liveCluster) (string, *Cluster) { return live.wire.ClusterID, live.spec },
		Send:     c.runCluster,
		Diff:     c.diffCluster,
		State: func(_ context.Context, _ *apply.Run, live *liveCluster) (apply.State, error) {
			return live.progress(), live.wire.failure()
		},
		Verify: func(_ context.Context, _ *apply.Run, live *liveCluster) (apply.State, error) {
			return live.progress(), stoppedNodes(live.present()...)
		},
		Task: c.readTask,
	}
}

func (l *liveCluster) progress() apply.State {
	state := apply.State{Settled: l.wire.ClusterState == ClusterRunning, Word: l.wire.ClusterState}
	for _, g := range l.present() {
		group := g.progress()
		state.Ready, state.Desired = state.Ready+group.Ready, state.Desired+group.Desired
		if !group.Settled {
			state.Settled, state.Message = false, cmp.Or(group.Message, g.id+" is "+g.state)
		}
	}
	return state
}

// inspectCluster leaves out the parts while the cluster starts, or the
// operation's own work is under way. A cluster that ends while this operation
// makes it has failed, and is not merely missing.
func (c *Client) inspectCluster(ctx context.Context, run *apply.Run, id string, want *Cluster) (*liveCluster, error) {
	w, err := c.readEvenGone(ctx, id)
	if err == nil && w.gone() && !run.Tried(apply.CreateStep) {
		err = apply.NotFound(apply.ClusterKind, id)
	}
	if err != nil {
		return nil, err
	}
	live := &liveCluster{wire: w, spec: w.spec()}
	if want == nil || w.ClusterState != ClusterRunning && run.Visit() != nil {
		return live, nil
	}
	if err := c.readGroupsOf(ctx, live, want); err != nil || !live.progress().Settled && run.Wrote() {
		return live, err
	}
	return live, c.readParts(ctx, live, want)
}

func (c *Client) readParts(ctx context.Context, live *liveCluster, want *Cluster) (err error) {
	live.partsRead, live.spec.NodeGroups = true, make([]NodeGroup, len(live.named))
	for i, g := range live.named {
		if g == nil {
			continue
		}
		if err := c.addPolicy(ctx, g, &want.NodeGroups[i]); err != nil {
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

func (c *Client) readGroupsOf(ctx context.Context, live *liveCluster, want *Cluster) error {
	id := live.wire.ClusterID
	if len(want.NodeGroups)+len(want.ApplicationConfigs) == 0 && want.ManagedScalingPolicy == nil && cmp.Or(want.PaymentType, live.spec.PaymentType) == live.spec.PaymentType {
		return nil
	}
	all, err := c.readGroups(ctx, id, alibaba.Params{})
	live.groups = shape.Map(all, func(w wireGroup) *liveGroup { return w.live(id) })
	if err != nil || len(want.NodeGroups) == 0 {
		return err
	}
	nodes, err := c.readNodesByGroup(ctx, id)
	if err != nil {
		return err
	}
	live.named = make([]*liveGroup, len(want.NodeGroups))
	for i, spec := range want.NodeGroups {
		g, err := apply.Named(groupKind, spec.NodeGroupName, live.groups, func(g *liveGroup) (string, string) { return g.id, g.spec.NodeGroupName })
		if errors.Is(err, clusterkit.ErrNotFound) {
			continue
		} else if err != nil {
			return err
		}
		g.setNodes(nodes[g.id])
		live.named[i] = g
	}
	return nil
}

func (c *Client) deleteCluster() apply.Verb[struct{}] {
	const action = "DeleteCluster"
	next := func(ctx context.Context, run *apply.Run, live *liveCluster) (apply.State, *apply.Step, error) {
		w := live.wire
		state := apply.State{Settled: true, Word: w.ClusterState}
		switch {
		case w.ClusterState == ClusterTerminating:
			return state, nil, nil
		case w.ClusterState == ClusterTerminateFailed && run.Accepted(action):
			return state, nil, w.failure()
		case !run.Wrote():
			if err := c.checkDeletable(ctx, w); err != nil {
				return state, nil, err
			}
		}
		return state, &apply.Step{Name: action, Send: func(ctx context.Context) (apply.Receipt, error) {
			var reply started
			err := c.api.RPC(ctx, alibaba.RPC{Action: action, Kind: transport.Repeatable, Query: alibaba.Params{"ClusterId": w.ClusterID}}, &reply)
			if doubtful(err) { // a second attempt may be refused because the first worked
				if now, readErr := c.readEvenGone(ctx, w.ClusterID); readErr == nil && (now.gone() || now.ClusterState == ClusterTerminating) {
					err = nil
				}
			}
			return apply.Receipt{Task: reply.OperationID, State: apply.State{Word: ClusterTerminating}}, err
		}}, nil
	}
	return apply.Verb[struct{}]{Kind: apply.ClusterKind, Name: "delete", Job: func(apply.Target, struct{}) (apply.Job, error) {
		return c.clusters().Removal(next), nil
	}}
}

// checkDeletable refuses what the service would, or would leave half done.
func (c *Client) checkDeletable(ctx context.Context, w wireCluster) error {
	const wayOut = "which this API cannot release; turn their renewal off with SetAutoRenew and let them expire, or convert and release them in ECS"
	if shape.Value(w.DeletionProtection) {
		return apply.NotAllowed("cluster %s has deletionProtection; turn that off with UpdateCluster first", w.ClusterID)
	}
	if w.PaymentType == Subscription {
		return impossible("cluster %s has %s nodes, %s", w.ClusterID, Subscription, wayOut)
	}
	groups, err := c.readGroups(ctx, w.ClusterID, alibaba.Params{})
	for _, g := range groups {
		if g.PaymentType == Subscription && g.RunningNodeCount > 0 {
			return impossible("group %q of cluster %s has %s nodes, %s", g.NodeGroupName, w.ClusterID, Subscription, wayOut)
		}
	}
	if errors.Is(err, clusterkit.ErrNotFound) { // it has just gone, as the deletion will find
		return nil
	}
	return err
}
