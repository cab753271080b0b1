package emr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
	"github.com/clusterkit/clusterkit/internal/wait"
)

const groupKind = "nodegroup"

func (c *Client) groups() apply.Kind[NodeGroup, *liveGroup] {
	return apply.Kind[NodeGroup, *liveGroup]{
		Engine: c.engine,
		Name:   groupKind,
		Rules:  (*NodeGroup).checkAlone,
		Locate: func(spec *NodeGroup) (string, string) { return spec.ClusterID, spec.NodeGroupName },
		Merge:  mergeGroup,
		Find: func(ctx context.Context, run *apply.Run, want *NodeGroup) (*liveGroup, error) {
			w, err := c.readGroupNamed(ctx, run.Target().Cluster, want.NodeGroupName)
			if errors.Is(err, clusterkit.ErrNotFound) && !run.Wrote() {
				return nil, cmp.Or(c.checkNewRules(ctx, run.Target().Cluster, "", *want), err)
			} else if err != nil {
				return nil, err
			}
			return c.inspectGroup(ctx, run, w, want)
		},
		Get: func(ctx context.Context, run *apply.Run, want *NodeGroup) (*liveGroup, error) {
			w, err := c.watchGroup(ctx, run)
			if err != nil {
				return nil, err
			}
			return c.inspectGroup(ctx, run, w, want)
		},
		Describe: func(live *liveGroup) (string, *NodeGroup) { return live.id, live.spec },
		Send: func(ctx context.Context, run *apply.Run, want *NodeGroup) (apply.Receipt, error) {
			id, err := c.sendGroup(ctx, run.Target().Cluster, *want)
			return apply.Receipt{ID: id}, err
		},
		Diff: func(ctx context.Context, run *apply.Run, want *NodeGroup, live *liveGroup) (apply.Diff, error) {
			return c.diffGroup(ctx, run, "", want, live)
		},
		State: c.groupState,
		Verify: func(_ context.Context, _ *apply.Run, live *liveGroup) (apply.State, error) {
			return live.progress(), stoppedNodes(live)
		},
		Task: c.readTask,
		Glance: func(ctx context.Context, run *apply.Run) (apply.State, error) {
			w, err := c.watchGroup(ctx, run)
			state := apply.State{Settled: w.NodeGroupState == GroupRunning, Word: w.NodeGroupState, Ready: w.RunningNodeCount, Desired: run.Seen().Desired}
			return state, err
		},
	}
}

func mergeGroup(have, want *NodeGroup) *NodeGroup {
	g := shape.Overlay(have, want)
	g.AutoScalingPolicy = have.AutoScalingPolicy.after(want.AutoScalingPolicy)
	return g
}

func (c *Client) watchGroup(ctx context.Context, run *apply.Run) (wireGroup, error) {
	t := run.Target()
	return wait.Source[wireGroup]{
		Topic: "groups",
		Own:   func(ctx context.Context) (wireGroup, error) { return c.readGroup(ctx, t.Cluster, t.ID) },
		All: func(ctx context.Context) (map[string]wireGroup, error) {
			all, err := c.readGroups(ctx, t.Cluster, alibaba.Params{})
			return shape.Index(all, wireGroup.key), err
		},
	}.Read(ctx, run.Visit(), t.ID)
}

// inspectGroup adds the nodes, and the policy if want could depend on it. A
// wait does without them while the group is working, as it sends nothing then.
func (c *Client) inspectGroup(ctx context.Context, run *apply.Run, w wireGroup, want *NodeGroup) (*liveGroup, error) {
	clusterID := run.Target().Cluster
	live := w.live(clusterID)
	if live.state == GroupRunning || run.Visit() == nil {
		nodes, err := wait.Source[[]wireNode]{
			Topic: "nodes",
			Own: func(ctx context.Context) ([]wireNode, error) {
				return c.readNodes(ctx, clusterID, ListNodesOptions{NodeGroupID: live.id})
			},
			All:           func(ctx context.Context) (map[string][]wireNode, error) { return c.readNodesByGroup(ctx, clusterID) },
			AbsentIsEmpty: true,
		}.Read(ctx, run.Visit(), live.id)
		if err != nil {
			return nil, err
		}
		live.setNodes(nodes)
	}
	if !live.settled() && run.Wrote() {
		return live, nil
	}
	return live, c.addPolicy(ctx, live, want)
}

func (c *Client) addPolicy(ctx context.Context, live *liveGroup, want *NodeGroup) error {
	if want != nil && (want.AutoScalingPolicy != nil || want.NodeCount != nil && *want.NodeCount != *live.spec.NodeCount) {
		return c.readAutoscaling(ctx, live)
	}
	return nil
}

// setNodes takes the size from the list: a stopped node is billed, and must
// not be made up for by another.
func (g *liveGroup) setNodes(nodes []wireNode) {
	g.nodes, g.nodesRead, g.spec.NodeCount = nodes, true, new(len(nodes))
}

func (g *liveGroup) count(state string) (n int) {
	for _, node := range g.nodes {
		if node.NodeState == state {
			n++
		}
	}
	return n
}

// settled reports whether a delta may be worked out. Whether the service's
// count includes stopped nodes is unconfirmed, so either agrees.
func (g *liveGroup) settled() bool {
	running := g.count(NodeRunning)
	steady := g.state == GroupRunning && g.nodesRead && running+g.count(NodeStopped) == len(g.nodes)
	return steady && (g.running == running || g.running == len(g.nodes))
}

func (g *liveGroup) progress() apply.State {
	state := apply.State{Settled: g.settled(), Word: g.state, Ready: g.running, Desired: *g.spec.NodeCount}
	if g.nodesRead {
		state.Ready = g.count(NodeRunning)
	}
	if g.state == GroupRunning && g.nodesRead && !state.Settled {
		state.Message = fmt.Sprintf("%s counts %d nodes and lists %d, of which %d run", g.id, g.running, len(g.nodes), state.Ready)
	}
	return state
}

func (c *Client) groupState(ctx context.Context, run *apply.Run, live *liveGroup) (apply.State, error) {
	state := live.progress()
	if !state.Settled {
		state.Desired = cmp.Or(run.Seen().Desired, state.Desired)
	}
	// No list of the states is published. One that is not known may be the cluster's doing.
	if !slices.Contains([]string{GroupRunning, GroupResizing, GroupIncreasing, GroupDecreasing}, live.state) && run.Spare() {
		return state, c.checkAlive(ctx, live.spec.ClusterID)
	}
	return state, nil
}

func stoppedNodes(groups ...*liveGroup) error {
	failure := apply.Failed(NodeStopped, "some nodes are not running")
	for _, g := range groups {
		for _, n := range g.nodes {
			if n.NodeState == NodeStopped {
				failure.Nodes = append(failure.Nodes, clusterkit.NodeFailure{ID: n.NodeID, Message: n.NodeState})
			}
		}
	}
	if len(failure.Nodes) == 0 {
		return nil
	}
	return failure
}

type diskArgs struct {
	Size int `json:"size"`
}

func (c *Client) growDisks() apply.Verb[diskArgs] {
	return apply.Verb[diskArgs]{Kind: groupKind, Name: "growDisks", Job: func(_ apply.Target, a diskArgs) (apply.Job, error) {
		job := c.groups().Toward(func(_ context.Context, _ *apply.Run, live *liveGroup) (*apply.Step, error) {
			return c.diskGrowth(live, a.Size)
		})
		return job, check.Args(func(v check.V) { check.AtLeast(v, "size", &a.Size, 1) })
	}}
}

// deleteGroup empties the group, as the service wants, and first removes a
// policy that could fill it again.
func (c *Client) deleteGroup() apply.Verb[struct{}] {
	next := func(ctx context.Context, run *apply.Run, live *liveGroup) (apply.State, *apply.Step, error) {
		state, err := c.groupState(ctx, run, live)
		r := resize{group: live}
		if err = cmp.Or(err, r.possible()); err != nil {
			return state, nil, err
		}
		if state.Settled && !run.Accepted(removePolicy) {
			if err := c.readPolicy(ctx, live); err != nil {
				return state, nil, err
			}
			if live.spec.AutoScalingPolicy.on() {
				return state, new(c.policyRemoval(live)), nil
			}
		}
		return state, cmp.Or(c.nextDelta(run, r), c.groupDeletion(live)), nil
	}
	return apply.Verb[struct{}]{Kind: groupKind, Name: "delete", Job: func(apply.Target, struct{}) (apply.Job, error) {
		job := c.groups().Removal(next)
		look := job.Look
		job.Look = func(ctx context.Context, run *apply.Run) (apply.State, *apply.Step, error) {
			state, step, err := look(ctx, run)
			if errors.Is(err, clusterkit.ErrNotFound) { // it or its cluster went between two reads
				return apply.State{Settled: true}, nil, nil
			}
			return state, step, err
		}
		return job, nil
	}}
}

type groupDeleted struct{ Success *bool }

func (r *groupDeleted) Whole() error { return need("Success", r.Success != nil) }

func (c *Client) groupDeletion(live *liveGroup) *apply.Step {
	const action = "DeleteNodeGroup"
	return &apply.Step{Name: action, Send: func(ctx context.Context) (apply.Receipt, error) {
		var reply groupDeleted
		r := alibaba.RPC{Action: action, Kind: transport.Repeatable, Query: alibaba.Params{"NodeGroupId": live.id}}
		if err := c.write(ctx, live.spec.ClusterID, r, &reply); err != nil || *reply.Success {
			return apply.Receipt{}, err
		}
		// This may have been a second attempt, after a first that worked.
		_, err := c.readGroup(ctx, live.spec.ClusterID, live.id)
		return apply.Receipt{}, cmp.Or[error](err, apply.Failed("", "%s answered Success: false, and the group is still there", action))
	}}
}
