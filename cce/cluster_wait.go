package cce

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/wait"
)

const (
	phaseAvailable = "Available"
	phaseAsleep    = "Hibernation"
	phaseCreating  = "Creating"

	// unavailablePatience is how long a cluster may be "Unavailable" before that
	// counts as broken; whether the phase can pass is unconfirmed.
	unavailablePatience = 10 * time.Minute
)

func (c *Client) clusters() apply.Kind[Cluster, *wireCluster] {
	return apply.Kind[Cluster, *wireCluster]{
		Engine: c.engine,
		Name:   apply.ClusterKind,
		Rules:  inRegion(c, (*Cluster).check, func(spec *Cluster) string { return spec.Region }),
		Locate: func(spec *Cluster) (string, string) { return "", spec.Name },
		Merge:  mergeClusters,
		Find: func(ctx context.Context, _ *apply.Run, want *Cluster) (*wireCluster, error) {
			return c.readClusterNamed(ctx, want.Name)
		},
		Get: func(ctx context.Context, run *apply.Run, _ *Cluster) (*wireCluster, error) {
			return c.readCluster(ctx, run.Target().ID)
		},
		Describe: func(w *wireCluster) (string, *Cluster) { return w.Metadata.UID, w.spec() },
		Send:     c.postCluster,
		Diff:     c.diffCluster,
		State:    clusterState,
		Verify:   c.verifyCluster,
		Task:     c.followTask,
	}
}

// clustersFor gives the order of a prepaid cluster time to become one.
func (c *Client) clustersFor(spec Cluster) apply.Kind[Cluster, *wireCluster] {
	kind := c.clusters()
	if spec.ChargingMode == PrePaid {
		kind.SendShowsWithin = orderPatience
	}
	return kind
}

func (w *wireCluster) progress() apply.State {
	s := w.Status
	return apply.State{Word: s.Phase, Message: strings.Join(distinct(s.Reason, s.Message), ": "), Settled: s.Phase == phaseAvailable || s.Phase == phaseAsleep}
}

func (w *wireCluster) broken() bool {
	return w.Status.Phase == phaseError || w.Status.Phase == "RollbackFailed"
}

func (w *wireCluster) asleep() bool {
	return w.Status.Phase == phaseAsleep || w.Status.Phase == "Hibernating"
}

func (w *wireCluster) unavailable() bool { return w.Status.Phase == "Unavailable" }

func clusterState(_ context.Context, run *apply.Run, w *wireCluster) (apply.State, error) {
	state := w.progress()
	if w.broken() || w.Status.Phase == phaseLeaving || w.unavailable() && run.Overdue(unavailablePatience) {
		return state, apply.Failed(state.Word, "%s", cmp.Or(state.Message, "the cluster is in the phase "+state.Word))
	}
	return state, nil
}

// verifyCluster looks at the nodes after an upgrade, which reports success over some that failed.
func (c *Client) verifyCluster(ctx context.Context, run *apply.Run, w *wireCluster) (apply.State, error) {
	state := w.progress()
	if run.Note(upgradedNote) == "" || w.Status.Phase == phaseAsleep {
		return state, nil
	}
	nodes, err := c.readNodes(ctx, w.Metadata.UID)
	if err != nil {
		return state, err
	}
	state.Ready, state.Desired = countActive(nodes), len(nodes)
	if failed := failedNodes(nodes); len(failed) > 0 {
		return state, &clusterkit.OperationError{Code: phaseError, Message: "the cluster was upgraded, but some of its nodes have failed", Nodes: failed}
	}
	state.Settled = !slices.ContainsFunc(nodes, func(n *wireNode) bool { return n.Status.Phase == "Upgrading" })
	return state, nil
}

// openCluster is for a write below a cluster, which is not worth sending while
// the cluster is at work: a refusal would use up one of the minute's ten.
func (c *Client) openCluster(ctx context.Context, run *apply.Run) (*wireCluster, error) {
	id := run.ClusterID()
	w, err := wait.Share(ctx, run.Visit(), "cluster", func(ctx context.Context) (*wireCluster, error) { return c.readCluster(ctx, id) })
	if err != nil {
		return nil, err
	}
	switch {
	case w.asleep():
		return nil, asleepError(id)
	case slices.Contains([]string{phaseCreating, "Upgrading", "Resizing", "RollingBack", "Awaking"}, w.Status.Phase):
		return nil, apply.Busy("the cluster is %s", w.Status.Phase)
	}
	return w, nil
}

func asleepError(clusterID string) error {
	return apply.NotAllowed("cluster %s is hibernated; wake it first", clusterID)
}
