package cce

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/apply"
)

func (w *wireTask) failed() bool {
	return w.Status.Phase == phaseFailed || w.Status.Phase == phaseError
}

func (w *wireTask) lapsed() bool {
	expires := parseTime(w.Status.Expires)
	return !expires.IsZero() && time.Now().After(expires)
}

func taskName(taskType string) string {
	switch taskType {
	case precheckTask:
		return "the pre-check"
	case snapshotTask:
		return "the snapshot"
	}
	return "the upgrade"
}

// followTask is the Task of a cluster: a job's ID, or an upgrade's "type/ID".
func (c *Client) followTask(ctx context.Context, run *apply.Run, task string) (apply.State, error) {
	taskType, id, typed := strings.Cut(task, "/")
	if !typed {
		return c.followJob(ctx, run, task)
	}
	w, err := c.readTask(ctx, run.Target().ID, taskType, id)
	if err != nil {
		return apply.State{}, err
	}
	s := w.Status
	state := apply.State{Word: s.Phase, Message: strings.Join(distinct(taskName(taskType), s.Progress), ": "), Settled: s.Phase == phaseSuccess, Paused: s.Phase == "Pause"}
	if !w.failed() {
		return state, nil
	}
	reasons := slices.Concat(distinct(s.Message), s.Cluster.failures(), s.Addons.failures())
	failure := &clusterkit.OperationError{Code: s.Phase}
	for _, node := range s.Nodes.Each {
		if failed := node.failures(); len(failed) > 0 {
			failure.Nodes = append(failure.Nodes, clusterkit.NodeFailure{ID: node.Node.UID, Message: strings.Join(failed, "; ")})
		}
	}
	if taskType == upgradeTask { // it gives no reason
		reasons = append(reasons, "see its task "+id+" in the console, retry it there, and call again")
	}
	failure.Message = strings.Join(distinct(taskName(taskType)+" failed", strings.Join(reasons, "; ")), ": ")
	return state, failure
}

func (w wireChecks) failures() (failed []string) {
	for _, item := range w.Items {
		if item.Phase == phaseFailed || item.Phase == phaseError {
			label := item.Name
			if sorts := distinct(item.Kind, item.Level); sorts != nil {
				label += " (" + strings.Join(sorts, ", ") + ")"
			}
			failed = append(failed, strings.Join(distinct(label, item.Message), ": "))
		}
	}
	return failed
}
