package eflo

import (
	"context"
	"slices"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

const nodeKind = "node"

// nodeWork is one write on some nodes of a cluster, and what it is to bring about.
type nodeWork struct {
	call    string
	ids     []string
	groupID string // a group that must exist
	// list reads the cluster's machines; by default its nodes.
	list func(context.Context, *apply.Run) ([]wireNode, error)
	// vet, if set, has the last word before the write, for the nodes that need it.
	vet func(ctx context.Context, due []string, nodes map[string]*wireNode) error
	// stepName, if set, names the write for a node, where there are several.
	stepName func(*wireNode) string
	// admit refuses a node before anything is sent. The node is nil if it is
	// not in the cluster. By default it must be there.
	admit func(id string, n *wireNode) error
	// absent, if set, admits the nodes that are not in the cluster, all at once.
	absent func(ctx context.Context, ids []string) error
	// gap says how a node differs from the goal, or "" if it does not.
	gap func(id string, n *wireNode) string
	// moving tells a node that is to be waited for; by default, one that is changing.
	moving func(*wireNode) bool
	hyper  bool // the IDs are those of hyper nodes
	// anyState sends the write for a node that is suspended or in maintenance too.
	anyState bool
	// always sends the write for every node, as it leaves no difference to close.
	always bool
	// step returns the write for those of the nodes that need it.
	step func(run *apply.Run, due []string, nodes map[string]*wireNode) *apply.Step
}

func (c *Client) nodeJob(t apply.Target, w nodeWork) (apply.Job, error) {
	if w.admit == nil {
		w.admit = admitMember
	}
	if w.moving == nil {
		w.moving = func(n *wireNode) bool { return n.changing() }
	}
	if w.list == nil {
		w.list = func(ctx context.Context, run *apply.Run) ([]wireNode, error) { return c.watchNodes(ctx, run, "") }
	}
	job := apply.Job{
		Exclusive: true,
		Look: func(ctx context.Context, run *apply.Run) (apply.State, *apply.Step, error) {
			return c.lookAtNodes(ctx, run, w)
		},
		Task: c.followTask(func(_ *apply.Run, _ *wireTask, nodes []wireNode) []clusterkit.NodeFailure {
			if w.hyper {
				return nil
			}
			return w.gaps(byID(nodes))
		}),
	}
	return job, check.Args(func(v check.V) {
		v.NeedID("clusterID", t.Cluster)
		v.NeedIDs("nodeIDs", w.ids)
		if t.Kind == groupKind {
			v.NeedID("groupID", t.ID)
		}
	})
}

func (w nodeWork) gaps(nodes map[string]*wireNode) (gaps []clusterkit.NodeFailure) {
	for _, id := range w.ids {
		if gap := w.gap(id, nodes[id]); gap != "" {
			gaps = append(gaps, clusterkit.NodeFailure{ID: id, Message: gap})
		}
	}
	return gaps
}

// lookAtNodes asks nothing of the cluster's other nodes, which may be broken.
func (c *Client) lookAtNodes(ctx context.Context, run *apply.Run, w nodeWork) (apply.State, *apply.Step, error) {
	all, err := w.list(ctx, run)
	if err != nil {
		return apply.State{}, nil, err
	}
	nodes := byID(all)
	if !run.Wrote() {
		if err := c.admitWork(ctx, run, w, nodes); err != nil {
			return apply.State{}, nil, err
		}
	}
	gaps := w.gaps(nodes)
	state := apply.State{Settled: true, Ready: len(w.ids) - len(gaps), Desired: len(w.ids)}
	var own []wireNode
	for _, id := range w.ids {
		if n := nodes[id]; n != nil {
			if own = append(own, *n); state.Settled {
				state.Word, state.Settled = n.OperatingState, !w.moving(n)
			}
		}
	}
	due := shape.Map(gaps, func(f clusterkit.NodeFailure) string { return f.ID })
	accepted := run.Accepted(w.call)
	if w.stepName != nil && len(due) > 0 && nodes[due[0]] != nil {
		accepted = accepted || run.Accepted(w.stepName(nodes[due[0]]))
	}
	if w.always && !accepted {
		state.Ready, due = 0, w.ids
	}
	if held, err := w.held(due, nodes, &state); held {
		return state, nil, err
	}
	switch {
	case w.always && !accepted:
	case len(due) == 0 && !accepted:
		state, err = c.joinTask(ctx, run, state, own)
		return state, nil, err
	case len(due) == 0 || !state.Settled:
		return state, nil, nil
	case accepted:
		return awaitOrFail(run, state, skipped(w.call, gaps))
	}
	step := w.step(run, due, nodes)
	if w.vet != nil && !run.Wrote() {
		err = w.vet(ctx, due, nodes)
	}
	return state, step, err
}

// held reports work that Lingjun's own dealings with a node hold up.
func (w nodeWork) held(due []string, nodes map[string]*wireNode, state *apply.State) (bool, error) {
	for _, id := range due {
		n := nodes[id]
		if n == nil || w.anyState {
			continue
		}
		switch n.condition() {
		case suspended:
			return true, suspendedError(n)
		case awaitingApproval, inMaintenance:
			state.Settled, state.Paused = false, n.condition() == awaitingApproval
			state.Word, state.Message = n.OperatingState, "node "+id+" "+n.describeState()
			return true, nil
		default:
		}
	}
	return false, nil
}

// awaitOrFail gives a read time to catch up with a task before it reports the failure.
func awaitOrFail(run *apply.Run, state apply.State, failure error) (apply.State, *apply.Step, error) {
	if state.Settled = false; run.Overdue(apply.Patience) {
		return state, nil, failure
	}
	return state, nil, nil
}

func (c *Client) admitWork(ctx context.Context, run *apply.Run, w nodeWork, nodes map[string]*wireNode) error {
	if w.groupID != "" {
		if _, err := c.watchGroup(ctx, run, w.groupID); err != nil {
			return err
		}
	}
	for _, id := range w.ids {
		if err := w.admit(id, nodes[id]); err != nil {
			return err
		}
	}
	if w.absent == nil {
		return nil
	}
	return w.absent(ctx, slices.DeleteFunc(slices.Clone(w.ids), func(id string) bool { return nodes[id] != nil }))
}

func suspendedError(n *wireNode) error {
	return apply.NotAllowed("node %s %s; renew it or pay the arrears first", n.NodeID, n.describeState())
}

func admitMember(id string, n *wireNode) error {
	if n == nil {
		return check.Invalid("nodeIDs", "holds %s, which is not in the cluster", id)
	}
	return nil
}

// admitTo refuses a node of another group.
func admitTo(groupID string) func(string, *wireNode) error {
	return func(_ string, n *wireNode) error {
		if n != nil && n.NodeGroupID != groupID {
			return takenError(n)
		}
		return nil
	}
}

// stateGap is the gap of a node that is to be in the cluster, in this state.
func stateGap(n *wireNode, want string) string {
	switch {
	case n == nil:
		return "is not in the cluster"
	case n.OperatingState != want:
		return n.describeState()
	}
	return ""
}

// memberGap is the gap of a node that is to be in the group, ready or not.
func memberGap(n *wireNode, groupID string) string {
	switch {
	case n == nil || n.NodeGroupID != groupID:
		return "is not in the group"
	case n.changing():
		return "is " + n.OperatingState
	}
	return ""
}

// nodeStep is a write on nodes of the cluster. With a taskType, a lost reply's task is looked for.
func (c *Client) nodeStep(run *apply.Run, firstNode *wireNode, ids []string, taskType string, call alibaba.RPC) *apply.Step {
	task := shape.Value(firstNode).TaskID
	step := &apply.Step{Name: call.Action, Patience: taskPatience, Send: func(ctx context.Context) (apply.Receipt, error) {
		if err := c.requireIdle(ctx, run, task); err != nil {
			return apply.Receipt{}, err
		}
		return c.startTask(ctx, call)
	}}
	if taskType != "" {
		step.Shows = c.adoptTask(run, taskType, ids, task)
	}
	return step
}
