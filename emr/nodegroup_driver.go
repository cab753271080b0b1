package emr

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/pools"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
)

const groupKind = "nodegroup"

// groupRules is the part of the kind that needs no client.
func groupRules() engine.Kind[NodeGroup, *liveGroup] {
	return engine.Kind[NodeGroup, *liveGroup]{
		Name:     groupKind,
		Noun:     "node group",
		Fields:   append(groupFields(), policyFields()...),
		Rules:    (*NodeGroup).checkAlone,
		Locate:   func(spec *NodeGroup) (string, string) { return spec.ClusterID, spec.NodeGroupName },
		Merge:    mergeGroup,
		Describe: func(live *liveGroup) (string, *NodeGroup) { return live.id, live.spec },
	}
}

func mergeGroup(have, want *NodeGroup) *NodeGroup {
	g := shape.Overlay(have, want)
	g.AutoScalingPolicy = have.AutoScalingPolicy.after(want.AutoScalingPolicy)
	return g
}

// afterCreate returns what follows the creation of a group, which is made empty
// and without a policy. "nodes" is no field, so that a shrink still needs its option.
func (g *NodeGroup) afterCreate() (paths []string) {
	if shape.Value(g.NodeCount) > 0 {
		paths = append(paths, "nodes")
	}
	if g.AutoScalingPolicy != nil && !g.AutoScalingPolicy.removes() {
		paths = append(paths, "autoScalingPolicy")
	}
	return paths
}

func (c *Client) groupDriver() pools.Driver[NodeGroup, *liveGroup] {
	kind := groupRules()
	kind.Engine, kind.Get, kind.Inspect, kind.State = c.engine, c.watchGroup, c.inspectGroup, c.groupState
	kind.Task, kind.Review, kind.AfterCreate = c.readTask, reviewRenewal, (*NodeGroup).afterCreate
	kind.Diff = func(s engine.Scope, want *NodeGroup, live *liveGroup) (engine.Diff, error) {
		diff, err := c.diffGroup(want, live)
		if s.Name != "" { // an Update creates nothing
			diff = append(diff, c.diffFirstNodes(want, live)...)
		}
		return diff, err
	}
	kind.Admit = func(ctx context.Context, _ engine.Scope, want *NodeGroup, live *liveGroup, due engine.Diff) error {
		return c.admitGroup(ctx, "", want, live, due)
	}
	kind.AdmitCreate = func(ctx context.Context, s engine.Scope, want *NodeGroup) error {
		return c.admitNewGroup(ctx, s.Cluster, "", *want)
	}
	kind.Send = func(ctx context.Context, s engine.Scope, want *NodeGroup, _ string) (receipt engine.Receipt, err error) {
		if err = c.admitNewGroup(ctx, s.Cluster, "", *want); err == nil {
			receipt.ID, err = c.sendGroup(ctx, s.Cluster, *want)
		}
		return receipt, err
	}
	kind.Summary = func(ctx context.Context, s engine.Scope) (engine.State, error) {
		live, err := c.watchGroup(ctx, s)
		if err != nil {
			return engine.State{}, err
		}
		return engine.State{Idle: live.state == GroupRunning, Word: live.state, Ready: live.running}, nil
	}
	return pools.Driver[NodeGroup, *liveGroup]{
		Kind:       kind,
		SizeFields: []string{"nodeCount", "autoScalingPolicy"},
		List:       c.listGroups,
		Pool:       (*liveGroup).facts,
		Nodes:      c.groupNodes,
		Unread:     func(clusterID, id string) *liveGroup { return wireGroup{NodeGroupID: id}.live(clusterID) },
		Expect: func(live *liveGroup, nodes []pools.Node) ([]pools.Node, int) {
			// A sick node never keeps a group busy here, so a busy group is short of
			// something else, and must not pass for idle.
			if !live.steady() {
				return nodes, len(nodes) + 1
			}
			return nodes, len(nodes)
		},
		Summarize: c.summarize,
		Resize:    c.resizeGroup,
		Remove:    c.removeNodes,
		LookAgain: c.lookAtNodesAgain,
		Delete: func(clusterID, id string) (engine.Work, error) {
			return c.verbs.deleteGroup.Work(clusterID, id, struct{}{})
		},
		Rollouts: c.rollouts(),
	}
}

func (c *Client) listGroups(ctx context.Context, clusterID string) ([]*liveGroup, error) {
	all, err := c.readAllGroups(ctx, clusterID)
	if err != nil {
		return nil, err
	}
	return c.withMarks(ctx, clusterID, all...)
}

func (c *Client) watchGroup(ctx context.Context, s engine.Scope) (*liveGroup, error) {
	return c.groups.Watch(ctx, s, func(ctx context.Context) (*liveGroup, error) {
		w, err := c.readGroup(ctx, s.Cluster, s.ID)
		if err != nil {
			return nil, err
		}
		marked, err := c.withMarks(ctx, s.Cluster, w)
		return marked[0], err
	})
}

// inspectGroup does without the nodes of a group that is working, except on a
// poll with detail: nothing is sent to such a group.
func (c *Client) inspectGroup(ctx context.Context, s engine.Scope, want *NodeGroup, live *liveGroup) (_ *liveGroup, err error) {
	if live = live.clone(); live.state == GroupRunning || s.Detail {
		if live, err = c.withNodes(ctx, live); err != nil {
			return nil, err
		}
	}
	if want == nil {
		return live, nil
	}
	if converts(want.PaymentType, live.spec.PaymentType) {
		if live.cluster, err = c.readCluster(ctx, s.Cluster); err != nil {
			return nil, err
		}
	}
	return live, c.addPolicies(ctx, live, want)
}

// addPolicies reads them only if want could depend on them.
func (c *Client) addPolicies(ctx context.Context, live *liveGroup, want *NodeGroup) error {
	resizes := want.NodeCount != nil && *want.NodeCount != *live.spec.NodeCount
	if want.AutoScalingPolicy == nil && !resizes {
		return nil
	}
	if err := c.readPolicy(ctx, live); err != nil || !resizes && !want.AutoScalingPolicy.on() {
		return err
	}
	return c.addManagedBy(ctx, live)
}

func (g *liveGroup) clone() *liveGroup {
	copied := *g
	copied.spec = new(*g.spec)
	return &copied
}

// setNodes takes the size from the list: a stopped node is billed, and must
// not be made up for by another.
func (g *liveGroup) setNodes(nodes []wireNode) {
	g.nodes, g.nodesRead, g.spec.NodeCount = nodes, true, new(len(nodes))
}

func (g *liveGroup) runningNodes() (n int) {
	for _, node := range g.nodes {
		if node.NodeState == NodeRunning {
			n++
		}
	}
	return n
}

// steady reports whether a delta may be worked out. Whether the service's count
// includes the nodes that do not run is unconfirmed, so either agrees.
func (g *liveGroup) steady() bool {
	unmade := slices.ContainsFunc(g.nodes, func(n wireNode) bool { return n.NodeID == "" })
	return g.state == GroupRunning && g.nodesRead && !unmade && g.runningNodes() <= g.running && g.running <= len(g.nodes)
}

func (g *liveGroup) facts() pools.Pool {
	size, policy := *g.spec.NodeCount, g.spec.AutoScalingPolicy
	facts := pools.Pool{
		PoolSummary: clusterkit.PoolSummary{
			ID: g.id, Name: g.spec.NodeGroupName, Size: size, Autoscaling: g.autoscaled(),
			CanGrow: g.spec.NodeGroupType.grows(), CanShrink: g.spec.shrinks(),
		},
		State:    engine.State{Idle: g.steady(), Word: g.state, Ready: g.running},
		Machines: g.running,
		Mark:     g.mark,
	}
	if facts.Min, facts.Max = policy.bounds(); g.managedBy() != nil {
		facts.Min, facts.Max = g.managedBy().bounds()
	}
	if g.nodesRead {
		facts.State.Ready = g.runningNodes()
	}
	if facts.State.Idle { // the size of a group at work is not its goal
		facts.State.Desired = size
	} else if g.state == GroupRunning && g.nodesRead {
		facts.State.Message = fmt.Sprintf("%s counts %d nodes and lists %d, of which %d run", g.id, g.running, size, facts.State.Ready)
	}
	return facts
}

// groupState looks at the cluster for a state that is not known, as that may be the cluster's doing.
func (c *Client) groupState(ctx context.Context, s engine.Scope, live *liveGroup) (engine.State, error) {
	if s.Detail && !slices.Contains([]string{GroupRunning, GroupResizing, GroupIncreasing, GroupDecreasing}, live.state) {
		return live.facts().State, c.checkAlive(ctx, s.Cluster)
	}
	return live.facts().State, nil
}

// describe returns a copy of the group with its nodes and both policies.
func (c *Client) describe(ctx context.Context, live *liveGroup) (*liveGroup, error) {
	live, err := c.withOwnPolicy(ctx, live)
	if err == nil {
		err = c.addManagedBy(ctx, live)
	}
	return live, err
}

func (c *Client) withOwnPolicy(ctx context.Context, live *liveGroup) (*liveGroup, error) {
	live, err := c.withNodes(ctx, live)
	live.managed = managedScaling{}
	if err == nil {
		err = c.readPolicy(ctx, live)
	}
	return live, err
}

func (c *Client) summarize(ctx context.Context, _ engine.Scope, live *liveGroup) (clusterkit.PoolSummary, error) {
	live, err := c.describe(ctx, live)
	return live.facts().PoolSummary, err
}

func (c *Client) summarizeByOwnPolicy(ctx context.Context, _ engine.Scope, live *liveGroup) (clusterkit.PoolSummary, error) {
	live, err := c.withOwnPolicy(ctx, live)
	return live.facts().PoolSummary, err
}

type diskArgs struct {
	Size int `json:"size"`
}

func (c *Client) growDisksJob(_ engine.Target, a diskArgs) (engine.Job, error) {
	job := c.groups.Kind().Toward(func(_ context.Context, _ engine.Scope, live *liveGroup, o *engine.Observation) (err error) {
		o.Writes, err = c.diskGrowth(live, a.Size)
		return err
	})
	job.Sets = []string{"dataDisks"}
	return job, check.Args(func(v check.V) { check.AtLeast(v, "size", &a.Size, 1) })
}

// deleteGroupJob empties the group, as the service wants, and first removes a
// policy that could fill it again.
func (c *Client) deleteGroupJob(engine.Target, struct{}) (engine.Job, error) {
	return c.groups.Kind().Removal(func(ctx context.Context, s engine.Scope, live *liveGroup, o *engine.Observation) (err error) {
		r := resize{group: live}
		o.State, err = c.groupState(ctx, s, live)
		if err = cmp.Or(err, r.possible()); err == nil && o.Idle {
			err = c.readPolicy(ctx, live)
		}
		if live.spec.AutoScalingPolicy.on() {
			o.Writes = append(o.Writes, c.policyRemoval(live))
		}
		o.Writes = append(append(o.Writes, c.nextDelta(r)...), c.groupDeletion(live))
		return err
	}), nil
}

type groupDeleted struct{ Success *bool }

func (r *groupDeleted) Whole() error { return need("Success", r.Success != nil) }

func (c *Client) groupDeletion(live *liveGroup) engine.Write {
	const action = "DeleteNodeGroup"
	return engine.Write{Name: action, Step: "delete the node group", Send: func(ctx context.Context) (engine.Receipt, error) {
		var reply groupDeleted
		r := alibaba.RPC{Action: action, Kind: transport.Repeatable, Query: alibaba.Params{"NodeGroupId": live.id}}
		if err := c.write(ctx, live.spec.ClusterID, r, &reply); err != nil || *reply.Success {
			return engine.Receipt{}, err
		}
		// This may have been a second attempt, after a first that worked.
		_, err := c.readGroup(ctx, live.spec.ClusterID, live.id)
		return engine.Receipt{}, cmp.Or[error](err, engine.Failed("", "%s answered Success: false, and the group is still there", action))
	}}
}
