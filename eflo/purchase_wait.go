package eflo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

const purchaseTaskNote = "purchase"

type buyArgs struct {
	Amount   int                `json:"amount"`
	Mark     string             `json:"mark"` // the value of PurchaseTag
	Purchase Purchase           `json:"-"`
	Options  AttachNodesOptions `json:"-"`
}

func (a buyArgs) tag() alibaba.Tag { return alibaba.Tag{Key: PurchaseTag, Value: a.Mark} }

// marked returns the nodes that bear this purchase's tag.
func (a buyArgs) marked(nodes []wireNode) []wireNode {
	return slices.DeleteFunc(slices.Clone(nodes), func(n wireNode) bool { return !slices.Contains(n.Tags, a.tag()) })
}

// delivery is the work that the purchase has become, once its nodes have IDs.
func delivery(groupID string, ids []string) nodeWork {
	return nodeWork{ids: ids, gap: func(_ string, n *wireNode) string {
		if gap := memberGap(n, groupID); gap != "" {
			return "was bought, and may be billed, but " + gap
		}
		return ""
	}}
}

func (c *Client) buyNodes() apply.Verb[buyArgs] {
	return apply.Verb[buyArgs]{Kind: groupKind, Name: "buy", NeedsCaller: true, Job: func(t apply.Target, a buyArgs) (apply.Job, error) {
		follow := c.followTask(func(_ *apply.Run, task *wireTask, nodes []wireNode) []clusterkit.NodeFailure {
			return delivery(t.ID, task.NodeIDs).gaps(byID(nodes))
		})
		return apply.Job{
			Exclusive: true,
			Task: func(ctx context.Context, run *apply.Run, id string) (apply.State, error) {
				run.SetNote(purchaseTaskNote, id)
				return follow(ctx, run, id)
			},
			Look: func(ctx context.Context, run *apply.Run) (apply.State, *apply.Step, error) {
				if run.Accepted(extendCluster) {
					return c.lookAtDelivery(ctx, run, a)
				}
				return c.lookAtOrder(ctx, run, a)
			},
		}, check.IDs("clusterID", t.Cluster, "groupID", t.ID)
	}}
}

func (c *Client) lookAtOrder(ctx context.Context, run *apply.Run, a buyArgs) (apply.State, *apply.Step, error) {
	t, state := run.Target(), apply.State{Settled: true, Desired: a.Amount}
	if _, err := c.watchGroup(ctx, run, t.ID); err != nil {
		return apply.State{}, nil, err
	}
	if !run.Tried(extendCluster) {
		if err := c.checkGroupLogin(ctx, t.Cluster, t.ID, []Node{{LoginPassword: a.Purchase.LoginPassword}}, false); err != nil {
			return apply.State{}, nil, err
		}
	} else {
		// The nodes of an order show late, so there is hope while the cluster works.
		if err := c.requireIdle(ctx, run, ""); errors.Is(err, clusterkit.ErrBusy) {
			state.Settled, state.Message = false, "looking for the purchase: "+err.Error()
		} else if err != nil {
			return apply.State{}, nil, err
		}
	}
	step := c.nodeStep(run, nil, nil, "", a.request(t))
	step.Shows = func(ctx context.Context) (*apply.Receipt, error) {
		nodes, err := c.watchNodes(ctx, run, t.ID)
		marked := a.marked(nodes)
		if len(marked) == 0 {
			return nil, err
		}
		if task := marked[0].TaskID; task != run.Note(purchaseTaskNote) { // or else it has expired
			return &apply.Receipt{Task: task}, nil
		}
		return &apply.Receipt{}, nil
	}
	return state, step, nil
}

// lookAtDelivery knows the nodes by their tag, or else from the task.
func (c *Client) lookAtDelivery(ctx context.Context, run *apply.Run, a buyArgs) (apply.State, *apply.Step, error) {
	groupID := run.Target().ID
	nodes, err := c.watchNodes(ctx, run, groupID)
	if err != nil {
		return apply.State{}, nil, err
	}
	ids := shape.Map(a.marked(nodes), wireNode.key)
	if len(ids) < a.Amount {
		task, err := c.recallTask(ctx, run.Note(purchaseTaskNote))
		if err != nil {
			return apply.State{}, nil, err
		}
		if task != nil && len(task.NodeIDs) > len(ids) {
			ids = task.NodeIDs
		}
	}
	members := byID(nodes)
	gaps := delivery(groupID, ids).gaps(members)
	state := apply.State{Ready: len(ids) - len(gaps), Desired: a.Amount}
	switch {
	case slices.ContainsFunc(gaps, func(f clusterkit.NodeFailure) bool { return members[f.ID] != nil }):
		return state, nil, nil // one is still being installed
	case len(ids) != a.Amount || len(gaps) > 0:
		message := fmt.Sprintf("the purchase has ended with %d nodes in the group, of %d ordered", state.Ready, a.Amount)
		return awaitOrFail(run, state, &clusterkit.OperationError{Message: message, Nodes: gaps})
	}
	state.Settled, state.Word, state.Message = true, NodeUsing, "bought "+strings.Join(ids, ", ")
	return state, nil, nil
}
