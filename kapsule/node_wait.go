package kapsule

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/scaleway/scaleway-sdk-go/api/k8s/v1"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
)

const nodeKind = "node"

func nodeFailed(w *k8s.Node) bool {
	return w.Status == k8s.NodeStatusCreationError || w.Status == k8s.NodeStatusLocked
}

func nodeLeaving(w *k8s.Node) bool {
	return w.Status == k8s.NodeStatusDeleting || w.Status == k8s.NodeStatusDeleted
}

func nodeFailure(w *k8s.Node) clusterkit.NodeFailure {
	return clusterkit.NodeFailure{ID: w.ID, Message: cmp.Or(shape.Value(w.ErrorMessage), string(w.Status))}
}

func nodeReceipt(w *k8s.Node, err error) (apply.Receipt, error) {
	return apply.Receipt{State: apply.State{Word: string(shape.Value(w).Status)}}, err
}

// shown is the Shows of a step whose signs the look has already read.
func shown(underWay bool) func(context.Context) (*apply.Receipt, error) {
	return func(context.Context) (*apply.Receipt, error) {
		if underWay {
			return &apply.Receipt{}, nil
		}
		return nil, nil
	}
}

func (c *Client) rebootNode() apply.Verb[struct{}] {
	const name = "RebootNode"
	look := func(ctx context.Context, run *apply.Run) (apply.State, *apply.Step, error) {
		t := run.Target()
		w, err := c.readNode(ctx, t.Cluster, t.ID)
		if err != nil {
			return apply.State{}, nil, err
		}
		state := apply.State{Word: string(w.Status), Desired: 1}
		if w.Status == k8s.NodeStatusRebooting && run.Tried(name) {
			run.SetNote("down", shape.Value(w.UpdatedAt).Format(time.RFC3339Nano))
		}
		switch {
		case nodeFailed(w) || nodeLeaving(w):
			return state, nil, &clusterkit.OperationError{Code: state.Word, Nodes: []clusterkit.NodeFailure{nodeFailure(w)}}
		case !run.Accepted(name):
			state.Settled = true
			return state, &apply.Step{Name: name, Shows: shown(w.Status == k8s.NodeStatusRebooting), Send: func(ctx context.Context) (apply.Receipt, error) {
				return nodeReceipt(call(ctx, c, transport.Once, name, c.k8s.RebootNode, &k8s.RebootNodeRequest{NodeID: t.ID}, wholeNode))
			}}, nil
		case w.Status == k8s.NodeStatusReady:
			// A reboot leaves no trace, so "ready" counts only once it can no
			// longer be the state from before.
			down, unseen := time.Parse(time.RFC3339Nano, run.Note("down"))
			newer := unseen == nil && shape.Value(w.UpdatedAt).After(down)
			state.Ready, state.Settled = 1, newer || run.Overdue(apply.Patience)
		}
		return state, nil, nil
	}
	return apply.Verb[struct{}]{Kind: nodeKind, Name: "reboot", Job: func(apply.Target, struct{}) (apply.Job, error) {
		return apply.Job{Look: look}, nil
	}}
}

func (c *Client) replaceNode() apply.Verb[struct{}] {
	const name = "ReplaceNode"
	look := func(ctx context.Context, run *apply.Run) (apply.State, *apply.Step, error) {
		t := run.Target()
		w, err := c.readNode(ctx, t.Cluster, t.ID)
		gone := errors.Is(err, clusterkit.ErrNotFound) && run.Note("pool") != ""
		if err != nil && !gone {
			return apply.State{}, nil, err
		}
		// A node that is still being made gets its machine later.
		if !gone && run.Note("machine") == "" && !run.Tried(name) {
			run.SetNote("pool", w.PoolID)
			run.SetNote("machine", w.ProviderID)
		}
		// Whether the node's ID survives is unconfirmed; its machine does not.
		if !gone && w.ProviderID == run.Note("machine") {
			working := nodeLeaving(w) || run.Tried(name) && w.Status != k8s.NodeStatusReady && !nodeFailed(w)
			state := apply.State{Word: string(w.Status), Settled: !working}
			return state, &apply.Step{Name: name, Send: func(ctx context.Context) (apply.Receipt, error) {
				return nodeReceipt(call(ctx, c, transport.Once, name, c.k8s.ReplaceNode, &k8s.ReplaceNodeRequest{NodeID: t.ID}, wholeNode))
			}}, nil
		}
		pool, err := c.watchPool(ctx, run, run.Note("pool"))
		if err != nil {
			return apply.State{}, nil, err
		}
		nodes, err := c.watchNodes(ctx, run, pool.ID)
		if err != nil {
			return apply.State{}, nil, err
		}
		state, err := poolDone(pool, nodes)
		stale := slices.ContainsFunc(nodes, func(n *k8s.Node) bool { return n.ID == t.ID && n.ProviderID == run.Note("machine") })
		if stale {
			return apply.State{Word: state.Word}, nil, nil
		}
		return state, nil, err
	}
	return apply.Verb[struct{}]{Kind: nodeKind, Name: "replace", Job: func(apply.Target, struct{}) (apply.Job, error) {
		return apply.Job{Look: look}, nil
	}}
}

type removeArgs struct {
	Nodes     []string `json:"nodes"`
	SkipDrain bool     `json:"skipDrain,omitempty"`
}

func (c *Client) removeNodes() apply.Verb[removeArgs] {
	return apply.Verb[removeArgs]{Kind: poolKind, Name: "removeNodes", Job: func(_ apply.Target, a removeArgs) (apply.Job, error) {
		look := func(ctx context.Context, run *apply.Run) (apply.State, *apply.Step, error) {
			return c.lookAtRemoval(ctx, run, a)
		}
		return apply.Job{Look: look}, check.Args(func(v check.V) { v.NeedIDs("nodeIDs", a.Nodes) })
	}}
}

// lookAtRemoval asks nothing of the other nodes: those that go are often the broken ones.
func (c *Client) lookAtRemoval(ctx context.Context, run *apply.Run, a removeArgs) (apply.State, *apply.Step, error) {
	t := run.Target()
	pool, err := c.watchPool(ctx, run, t.ID)
	if err != nil {
		return apply.State{}, nil, err
	}
	nodes, err := c.watchNodes(ctx, run, t.ID)
	if err != nil {
		return apply.State{}, nil, err
	}
	state, _ := poolDone(pool, nodes)
	state.Settled = true
	listed := shape.Index(nodes, nodeID)
	var step *apply.Step
	for _, id := range a.Nodes {
		w := listed[id]
		if w == nil && !run.Wrote() {
			if i := slices.IndexFunc(nodes, func(n *k8s.Node) bool { return strings.EqualFold(n.Name, id) || path.Base(n.ProviderID) == id }); i >= 0 {
				return state, nil, check.Invalid("nodeIDs", "holds %s, which is not a node's ID; that node's is %s", id, nodes[i].ID)
			}
			if w, err = c.readMember(ctx, t, id); err != nil {
				return state, nil, err
			}
		}
		switch {
		case w == nil || w.Status == k8s.NodeStatusDeleted:
		case nodeLeaving(w):
			state.Settled = false
		case step == nil:
			step = c.nodeDeletion(id, a.SkipDrain)
		}
	}
	return state, step, nil
}

// readMember returns nil for a node that is gone, and refuses one of another pool.
func (c *Client) readMember(ctx context.Context, pool apply.Target, id string) (*k8s.Node, error) {
	w, err := c.readNode(ctx, pool.Cluster, id)
	if _, elsewhere := errors.AsType[*apply.ElsewhereError](err); elsewhere || err == nil && w.PoolID != pool.ID {
		return nil, check.Invalid("nodeIDs", "holds %s, which is a node of another pool", id)
	}
	if errors.Is(err, clusterkit.ErrNotFound) {
		return nil, nil
	}
	return w, err
}

// nodeDeletion is never repeated, as each call may lower the size by one.
func (c *Client) nodeDeletion(id string, skipDrain bool) *apply.Step {
	return apply.GoneIsDone(&apply.Step{Name: "DeleteNode " + id, Eager: true, Send: func(ctx context.Context) (apply.Receipt, error) {
		_, err := call(ctx, c, transport.Once, "DeleteNode", c.k8s.DeleteNode, &k8s.DeleteNodeRequest{NodeID: id, SkipDrain: skipDrain}, wholeNode)
		return apply.Receipt{}, err
	}})
}
