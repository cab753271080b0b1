package cce

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/wait"
)

const (
	poolKind     = "nodepool"
	phaseSoldOut = "SoldOut"

	// surplusPatience is how long a pool may rest with failed nodes beyond its
	// count, which may be those that are about to go.
	surplusPatience = 5 * time.Minute

	// syncPatience is how long an update waits for running nodes to get its labels, taints and tags.
	syncPatience = 10 * time.Minute
)

func (c *Client) pools() apply.Kind[NodePool, *wirePool] {
	return apply.Kind[NodePool, *wirePool]{
		Engine: c.engine,
		Name:   poolKind,
		Rules:  inRegion(c, (*NodePool).check, func(p *NodePool) string { return p.Region }),
		Locate: func(p *NodePool) (string, string) { return p.ClusterID, p.Name },
		Merge:  mergePools,
		Find: func(ctx context.Context, _ *apply.Run, want *NodePool) (*wirePool, error) {
			return c.readPoolNamed(ctx, want.ClusterID, want.Name)
		},
		Get: func(ctx context.Context, run *apply.Run, _ *NodePool) (*wirePool, error) {
			return c.watchPool(ctx, run)
		},
		Describe: func(w *wirePool) (string, *NodePool) { return w.Metadata.UID, w.spec("") },
		Send:     c.postPool,
		Diff:     c.diffPool,
		State:    c.poolState,
		Verify:   c.verifyPool,
		Task:     c.followJob,
		Glance: func(ctx context.Context, run *apply.Run) (apply.State, error) {
			w, err := c.watchPool(ctx, run)
			if err != nil {
				return apply.State{}, err
			}
			return w.progress(), nil
		},
	}
}

func (c *Client) watchPool(ctx context.Context, run *apply.Run) (*wirePool, error) {
	t := run.Target()
	return wait.Source[*wirePool]{
		Topic: "pools",
		Own:   func(ctx context.Context) (*wirePool, error) { return c.readPool(ctx, t.Cluster, t.ID) },
		All: func(ctx context.Context) (map[string]*wirePool, error) {
			all, err := c.readPools(ctx, t.Cluster)
			return shape.Index(all, func(w *wirePool) string { return w.Metadata.UID }), err
		},
	}.Read(ctx, run.Visit(), t.ID)
}

// watchMembers reads the nodes of the whole cluster, as the list has no filter.
func (c *Client) watchMembers(ctx context.Context, run *apply.Run) ([]*wireNode, error) {
	t := run.Target()
	byPool, err := wait.Share(ctx, run.Visit(), "members", func(ctx context.Context) (map[string][]*wireNode, error) {
		all, err := c.readNodes(ctx, t.Cluster)
		return shape.Group(all, (*wireNode).poolID), err
	})
	return byPool[t.ID], err
}

// progress is settled when the pool is not at work. Its phase is then empty:
// "Synchronized", despite the name, means that it is still scaling.
func (w *wirePool) progress() apply.State {
	s := w.Status
	resting := s.Phase == "" || s.Phase == phaseSoldOut || s.Phase == phaseError
	return apply.State{Word: s.Phase, Ready: s.Active, Desired: w.Spec.Count, Settled: resting && s.Creating == 0 && s.Deleting == 0}
}

func (c *Client) poolState(ctx context.Context, run *apply.Run, w *wirePool) (apply.State, error) {
	state := w.progress()
	switch {
	case w.Status.Phase == phaseLeaving:
		return state, apply.Failed(phaseLeaving, "the pool is being deleted")
	case state.Settled:
		return state, nil
	case w.obstacle() == nil:
		sawWork(run)
	}
	if !run.Spare() {
		return state, nil
	}
	// A pool may go on scaling over a node that has failed for good.
	judged, err := c.verifyPool(ctx, run, w)
	if _, failed := errors.AsType[*clusterkit.OperationError](err); failed {
		judged.Settled, err = true, nil
	}
	return judged, err
}

// verifyPool wants exactly as many nodes as the count, all Active.
func (c *Client) verifyPool(ctx context.Context, run *apply.Run, w *wirePool) (apply.State, error) {
	nodes, err := c.watchMembers(ctx, run)
	if err != nil {
		return apply.State{}, err
	}
	state, failed := w.progress(), failedNodes(nodes)
	state.Ready = countActive(nodes)
	state.Settled = state.Settled && state.Ready == state.Desired && len(nodes) == state.Desired && w.Status.Current == state.Desired

	var failure *clusterkit.OperationError
	switch obstacle := w.obstacle(); {
	case obstacle != nil && len(nodes)-len(failed) < state.Desired && w.Status.Creating == 0:
		failure = obstacle
	case w.Status.Phase == phaseError:
		failure = apply.Failed(phaseError, "%s", cmp.Or(w.condition(phaseError, "True"), "the pool is in error"))
	case len(failed) > 0 && w.Status.Deleting == 0 && (len(nodes) <= state.Desired || w.progress().Settled && run.Overdue(surplusPatience)):
		failure = apply.Failed(phaseError, "some of the pool's nodes have failed")
	default:
		if syncing := w.syncing(); syncing != "" && state.Settled && run.Accepted(updatePool) && !run.Overdue(syncPatience) {
			state.Settled, state.Message = false, syncing
		}
		return state, nil
	}
	state.Settled, state.Message = false, failure.Message
	if state.Paused = failure.Code == lockedByOrder; state.Paused || phaseMayBeOld(run) {
		return state, nil
	}
	failure.Nodes = failed
	return state, failure
}

const lockedByOrder = "LockedByOrder"

// obstacle is what keeps the pool from growing, if anything does.
func (w *wirePool) obstacle() *clusterkit.OperationError {
	notScalable := w.condition("Scalable", "False")
	if w.Status.Phase != phaseSoldOut && notScalable == "" && w.condition(lockedByOrder, "True") == "" {
		return nil
	}
	for _, cause := range []clusterkit.OperationError{
		{Code: lockedByOrder},
		{Code: "QuotaInsufficient", Class: clusterkit.ErrQuota},
		{Code: "ResourceInsufficient", Class: clusterkit.ErrNoCapacity},
		{Code: "UnexpectedError"},
	} {
		if cause.Message = w.condition(cause.Code, "True"); cause.Message != "" {
			return &cause
		}
	}
	if w.Status.Phase == phaseSoldOut {
		return &clusterkit.OperationError{Code: phaseSoldOut, Class: clusterkit.ErrNoCapacity, Message: cmp.Or(notScalable, "no stock or no quota is left")}
	}
	return apply.Failed("Scalable", "the pool cannot grow: %s", notScalable)
}

// syncing says what running nodes are still being given, or is "".
func (w *wirePool) syncing() string {
	return cmp.Or(w.condition("TaintSynchronizing", "True"), w.condition("LabelSynchronizing", "True"), w.condition("UserTagsSynchronizing", "True"))
}

// condition returns the words of a condition that has this status, or "".
func (w *wirePool) condition(kind, status string) string {
	for _, c := range w.Status.Conditions {
		if c.Type == kind && c.Status == status {
			return cmp.Or(strings.Join(distinct(c.Reason, c.Message), ": "), kind+" is "+status)
		}
	}
	return ""
}
