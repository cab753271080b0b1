package eflo

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/wait"
)

const groupKind = "nodegroup"

// liveGroup is a group and its nodes, as read for a spec.
type liveGroup struct {
	wire   wireGroup
	nodes  []wireNode
	wanted map[string]bool // nil if the spec leaves the nodes alone
}

func newLiveGroup(w wireGroup, nodes []wireNode, wanted []Node) *liveGroup {
	return &liveGroup{wire: w, nodes: nodes, wanted: setOf(shape.Map(wanted, Node.id))}
}

func (g *liveGroup) id() string { return g.wire.key() }

func (g *liveGroup) unwanted(n *wireNode) bool {
	return g.wanted != nil && !g.wanted[n.NodeID] && n.HyperNodeID == ""
}

func (g *liveGroup) spec() *NodeGroup {
	spec := g.wire.info().Spec
	spec.Nodes = make([]Node, 0, len(g.nodes))
	for _, n := range g.nodes {
		if n.OperatingState != NodeCutting && n.HyperNodeID == "" { // or ensuring the spec would attach it again
			spec.Nodes = append(spec.Nodes, Node{NodeID: n.NodeID, Hostname: n.Hostname, VPCID: n.VPCID, VSwitchID: n.VSwitchID})
		}
	}
	return &spec
}

// state waits for no node that is yet to be detached, or that is off, suspended or in maintenance.
func (g *liveGroup) state() apply.State {
	state := apply.State{Settled: true, Desired: len(g.nodes)}
	if g.wanted != nil {
		state.Desired = len(g.wanted)
	}
	for _, n := range g.nodes {
		switch {
		case g.unwanted(&n) && n.OperatingState != NodeCutting:
		case n.OperatingState == NodeUsing:
			state.Ready++
			state.Word = cmp.Or(state.Word, NodeUsing)
		case n.changing() && state.Settled:
			state.Settled, state.Word, state.Message = false, n.OperatingState, "node "+n.NodeID+" "+n.describeState()
		default:
			state.Message = cmp.Or(state.Message, "node "+n.NodeID+" "+n.describeState())
		}
	}
	return state
}

// groups describes the kind, for a spec with these nodes.
func (c *Client) groups(nodes []Node) apply.Kind[NodeGroup, *liveGroup] {
	wanted := shape.Map(nodes, Node.id)
	return apply.Kind[NodeGroup, *liveGroup]{
		Engine: c.engine,
		Name:   groupKind,
		Rules:  (*NodeGroup).check,
		Merge:  merged,
		Locate: func(spec *NodeGroup) (string, string) { return spec.ClusterID, spec.NodeGroupName },
		Find: func(ctx context.Context, run *apply.Run, want *NodeGroup) (*liveGroup, error) {
			w, err := c.readGroupNamed(ctx, run.ClusterID(), want.NodeGroupName)
			if err != nil {
				return nil, err
			}
			return c.completeGroup(ctx, run, w, want)
		},
		Get: func(ctx context.Context, run *apply.Run, want *NodeGroup) (*liveGroup, error) {
			w, err := c.watchGroup(ctx, run, run.Target().ID)
			if err != nil {
				return nil, err
			}
			return c.completeGroup(ctx, run, w, want)
		},
		Describe: func(g *liveGroup) (string, *NodeGroup) { return g.id(), g.spec() },
		Send: func(ctx context.Context, run *apply.Run, want *NodeGroup) (apply.Receipt, error) {
			id, err := c.postGroup(ctx, run, want, wanted)
			return apply.Receipt{ID: id, State: apply.State{Desired: len(wanted)}}, err
		},
		Diff:  c.diffGroup,
		State: func(_ context.Context, _ *apply.Run, g *liveGroup) (apply.State, error) { return g.state(), nil },
		Verify: func(ctx context.Context, run *apply.Run, g *liveGroup) (apply.State, error) {
			return c.joinTask(ctx, run, g.state(), g.nodes)
		},
		Task: c.followTask(func(run *apply.Run, task *wireTask, nodes []wireNode) []clusterkit.NodeFailure {
			return strays(task, wanted, byGroup(nodes)[run.Target().ID])
		}),
		Exclusive: true,
	}
}

func (c *Client) watchGroup(ctx context.Context, run *apply.Run, id string) (wireGroup, error) {
	return wait.Source[wireGroup]{
		Topic: "groups",
		Own:   func(ctx context.Context) (wireGroup, error) { return c.readGroup(ctx, run.ClusterID(), id) },
		All: func(ctx context.Context) (map[string]wireGroup, error) {
			all, err := c.readGroups(ctx, run.ClusterID(), "")
			return shape.Index(all, wireGroup.key), err
		},
	}.Read(ctx, run.Visit(), id)
}

// completeGroup adds to a listed group what it takes to compare it with want.
func (c *Client) completeGroup(ctx context.Context, run *apply.Run, w wireGroup, want *NodeGroup) (*liveGroup, error) {
	w, err := c.detailFor(ctx, w, want)
	if err != nil {
		return nil, err
	}
	nodes, err := c.watchNodes(ctx, run, w.key())
	return newLiveGroup(w, nodes, want.Nodes), err
}

func (c *Client) detailFor(ctx context.Context, w wireGroup, want *NodeGroup) (wireGroup, error) {
	if !want.needsDetail() {
		return w, nil
	}
	return c.describeGroup(ctx, w.ClusterID, w.key())
}

func (c *Client) deleteGroup() apply.Verb[struct{}] {
	const patience = 10 * time.Minute // no state tells that a group is being deleted
	return apply.Verb[struct{}]{Kind: groupKind, Name: "delete", Job: func(t apply.Target, _ struct{}) (apply.Job, error) {
		call := alibaba.RPC{Action: "DeleteNodeGroup", Form: alibaba.Params{"ClusterId": t.Cluster, "NodeGroupId": t.ID}}
		kind := c.groups(nil)
		kind.Get = func(ctx context.Context, run *apply.Run, _ *NodeGroup) (*liveGroup, error) {
			_, err := c.watchGroup(ctx, run, t.ID)
			if errors.Is(err, clusterkit.ErrNotFound) && !run.Accepted(call.Action) {
				err = c.confirmGone(ctx, t)
			}
			return nil, err
		}
		job := kind.Removal(func(ctx context.Context, run *apply.Run, _ *liveGroup) (apply.State, *apply.Step, error) {
			state, step, err := c.emptyThenDelete(ctx, run, patience, call)
			if step != nil && !run.Tried(step.Name) {
				err = c.refuseLastGroup(ctx, t)
			}
			return state, step, err
		})
		job.Task = c.followTask(blameAll)
		return job, check.IDs("clusterID", t.Cluster, "groupID", t.ID)
	}}
}

// confirmGone is ErrNotFound for a group or cluster that is gone, and nil for
// one that is there. It does not take a list's word alone, since a list may
// lag, and leaves out a group of another cluster.
func (c *Client) confirmGone(ctx context.Context, t apply.Target) error {
	if t.Kind == apply.ClusterKind {
		_, err := c.readCluster(ctx, t.ID)
		return err
	}
	_, err := c.describeGroup(ctx, t.Cluster, t.ID)
	if elsewhere, ok := errors.AsType[*apply.ElsewhereError](err); ok {
		return check.Invalid("groupID", "is a group of another cluster, %s", elsewhere.ClusterID)
	}
	return err
}

// refuseLastGroup keeps the nodes in a group that Lingjun would not let go.
func (c *Client) refuseLastGroup(ctx context.Context, t apply.Target) error {
	groups, err := c.readGroups(ctx, t.Cluster, "")
	if len(groups) == 1 && groups[0].key() == t.ID {
		return apply.NotAllowed("%s is the only group of its cluster, which Lingjun does not delete; make another first, or use DeleteCluster", t)
	}
	return err
}
