package cce

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

func (c *Client) scalePool() apply.Verb[apply.ScaleArgs] {
	return apply.Verb[apply.ScaleArgs]{Kind: poolKind, Name: "scale", Job: func(t apply.Target, a apply.ScaleArgs) (apply.Job, error) {
		return c.pools().Toward(func(ctx context.Context, run *apply.Run, w *wirePool) (*apply.Step, error) {
			if err := a.Permit(t, w.Spec.Autoscaling.Enable && !run.Wrote()); err != nil || w.Spec.Count == a.Size {
				return nil, err
			}
			return c.resizePoolStep(ctx, run, w, a.Size)
		}), cmp.Or(checkTarget(t, "poolID"), a.Check())
	}}
}

// checkTarget checks the IDs of a verb, which may come from a token.
func checkTarget(t apply.Target, idName string) error {
	if t.Kind == apply.ClusterKind {
		return check.IDs("clusterID", t.ID)
	}
	return check.IDs("clusterID", t.Cluster, idName, t.ID)
}

func (c *Client) deletePool() apply.Verb[struct{}] {
	const name = "DeleteNodePool"
	return apply.Verb[struct{}]{Kind: poolKind, Name: "delete", Job: func(t apply.Target, _ struct{}) (apply.Job, error) {
		return c.pools().Removal(func(ctx context.Context, run *apply.Run, w *wirePool) (apply.State, *apply.Step, error) {
			state := w.progress()
			if leaving, err := c.beingDeleted(ctx, run, w.Status.Phase, w.Status.JobID); leaving {
				return state, nil, err
			}
			// CCE refuses while nodes come or go, but a pool that is stuck so must
			// still be deletable: now and then the service is asked all the same.
			return state, &apply.Step{Name: name, Eager: run.Spare(), Send: func(ctx context.Context) (apply.Receipt, error) {
				return c.start(ctx, repeatable(name, http.MethodDelete, poolPath(t.Cluster, t.ID), nil))
			}}, nil
		}), checkTarget(t, "poolID")
	}}
}

type poolUpgradeArgs struct {
	Nodes          []string `json:"nodes,omitempty"`
	MaxUnavailable int      `json:"maxUnavailable,omitempty"`
	Force          bool     `json:"force,omitempty"`
}

type wirePoolUpgrade struct {
	Spec struct {
		PoolID         string   `json:"nodePoolID"`
		NodeIDs        []string `json:"nodeIDs"`
		MaxUnavailable int      `json:"maxUnavailable"`
		Force          bool     `json:"force"`
	} `json:"spec"`
}

func (c *Client) upgradePool() apply.Verb[poolUpgradeArgs] {
	return apply.Verb[poolUpgradeArgs]{Kind: poolKind, Name: "upgrade", Job: func(t apply.Target, a poolUpgradeArgs) (apply.Job, error) {
		kind := c.pools()
		kind.State = func(ctx context.Context, run *apply.Run, w *wirePool) (apply.State, error) {
			state, err := c.poolState(ctx, run, w)
			if err != nil || !state.Settled {
				return state, err
			}
			nodes, err := c.watchMembers(ctx, run) // a reset need not show in the pool
			state.Settled = !slices.ContainsFunc(nodes, (*wireNode).working)
			return state, err
		}
		job := kind.Toward(func(ctx context.Context, run *apply.Run, w *wirePool) (*apply.Step, error) {
			return c.poolUpgradeStep(ctx, run, w, a)
		})
		return job, cmp.Or(checkTarget(t, "poolID"), check.Args(func(v check.V) {
			check.Range(v, "MaxUnavailable", shape.NonZero(a.MaxUnavailable), 1, 20)
			if a.Nodes != nil {
				v.NeedIDs("NodeIDs", a.Nodes)
			}
		}))
	}}
}

func (c *Client) poolUpgradeStep(ctx context.Context, run *apply.Run, w *wirePool, a poolUpgradeArgs) (*apply.Step, error) {
	const name = "UpgradeNodePool"
	nodes, err := c.watchMembers(ctx, run)
	if err != nil || len(a.Nodes) > 0 && run.Accepted(name) {
		return nil, err
	}
	var body wirePoolUpgrade
	body.Spec.PoolID, body.Spec.MaxUnavailable, body.Spec.Force = w.Metadata.UID, cmp.Or(a.MaxUnavailable, 1), a.Force
	members, working := shape.Index(nodes, (*wireNode).id), false
	if body.Spec.NodeIDs = a.Nodes; len(a.Nodes) == 0 {
		for _, n := range nodes {
			if n.outdated(w.Spec.Template) {
				body.Spec.NodeIDs = append(body.Spec.NodeIDs, n.id())
			}
		}
	}
	for _, id := range body.Spec.NodeIDs {
		if members[id] == nil && !run.Wrote() {
			return nil, check.Invalid("NodeIDs", "holds %s, which is no node of this pool", id)
		}
		working = working || members[id] != nil && members[id].working()
	}
	if len(body.Spec.NodeIDs) == 0 {
		return nil, nil
	}
	return &apply.Step{Name: name, Shows: shownByWork(run, working), Send: func(ctx context.Context) (apply.Receipt, error) {
		if _, err := c.openCluster(ctx, run); err != nil {
			return apply.Receipt{}, err
		}
		return c.start(ctx, once(name, http.MethodPost, poolPath(run.Target().Cluster, w.Metadata.UID, "operation", "upgrade"), body))
	}}, nil
}

type removeArgs struct {
	Nodes []string `json:"nodes"`
}

func (c *Client) removeNodes() apply.Verb[removeArgs] {
	return apply.Verb[removeArgs]{Kind: poolKind, Name: "removeNodes", Job: func(t apply.Target, a removeArgs) (apply.Job, error) {
		look := func(ctx context.Context, run *apply.Run) (apply.State, *apply.Step, error) {
			return c.lookAtRemoval(ctx, run, a.Nodes)
		}
		return apply.Job{Look: look}, cmp.Or(checkTarget(t, "poolID"), check.Args(func(v check.V) { v.NeedIDs("nodeIDs", a.Nodes) }))
	}}
}

// lookAtRemoval asks nothing of the other nodes: those that go are often the
// broken ones. The deletions run side by side, so their jobs are kept in notes.
func (c *Client) lookAtRemoval(ctx context.Context, run *apply.Run, ids []string) (apply.State, *apply.Step, error) {
	pool, err := c.watchPool(ctx, run)
	if err != nil {
		return apply.State{}, nil, err
	}
	nodes, err := c.watchNodes(ctx, run)
	if err != nil {
		return apply.State{}, nil, err
	}
	state := pool.progress()
	state.Settled = true
	var step *apply.Step
	var leaving []string
	for _, id := range ids {
		switch w := nodes[id]; {
		case w == nil:
		case w.poolID() != pool.Metadata.UID && !run.Wrote():
			return state, nil, check.Invalid("nodeIDs", "holds %s, which is no node of this pool", id)
		case w.Status.Phase == phaseLeaving:
			underWay, err := c.beingDeleted(ctx, run, w.Status.Phase, w.Status.JobID)
			if err != nil {
				return state, nil, err
			}
			if underWay {
				state.Settled, leaving = false, append(leaving, id)
			} else if step == nil {
				step = c.memberDeletion(run, w)
			}
		case w.Spec.BillingMode != 0:
			return state, nil, prepaidError(nodeKind, id)
		case w.failed() && run.Note(id) != "":
			leaving = append(leaving, id)
			state.Settled = false
		case step == nil:
			step = c.memberDeletion(run, w)
		}
	}
	if step == nil && len(leaving) > 0 && run.Spare() {
		err = c.checkDeletion(ctx, run, leaving[0])
	}
	return state, step, err
}

func (c *Client) memberDeletion(run *apply.Run, w *wireNode) *apply.Step {
	id := w.id()
	return apply.GoneIsDone(&apply.Step{Name: deleteNode + " " + id, Eager: true, Send: func(ctx context.Context) (apply.Receipt, error) {
		receipt, err := c.sendNodeDeletion(ctx, run.Target().Cluster, w)
		run.SetNote(id, receipt.Task)
		return apply.Receipt{}, err
	}})
}

// checkDeletion reads the job, since a node whose deletion has failed can stay "Deleting".
func (c *Client) checkDeletion(ctx context.Context, run *apply.Run, nodeID string) error {
	if run.Note(nodeID) == "" {
		return nil
	}
	_, err := c.followJob(ctx, run, run.Note(nodeID))
	if errors.Is(err, clusterkit.ErrNotFound) {
		return nil
	}
	return err
}
