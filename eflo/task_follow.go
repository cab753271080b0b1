package eflo

import (
	"cmp"
	"context"
	"slices"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// blame picks from a cluster's nodes those that are not as a failed task was to leave them.
type blame func(s engine.Scope, task *wireTask, nodes []wireNode) []clusterkit.NodeFailure

// followTask returns the Task of a job. Without a blame, the task's parts name the nodes.
func (c *Client) followTask(blame blame) func(context.Context, engine.Scope, string) (engine.State, error) {
	return func(ctx context.Context, s engine.Scope, id string) (engine.State, error) {
		w, err := c.readTask(ctx, id)
		if err != nil {
			return engine.State{}, err
		}
		state := engine.State{Word: w.TaskState, Message: w.progress(), Idle: !w.running()}
		failure := w.failure(id)
		if failure == nil {
			return state, nil
		}
		// The failure stands even if the nodes cannot be read.
		if nodes, err := c.readNodes(ctx, s.ClusterID(), ListNodesOptions{}); err == nil && blame != nil {
			failure.Nodes = blame(s, w, nodes)
		}
		if len(failure.Nodes) == 0 {
			failure.Nodes = c.readFailedNodes(ctx, w)
		}
		return state, failure
	}
}

// readFailedNodes asks the sub-tasks that failed for their nodes, as far as they can be read.
func (c *Client) readFailedNodes(ctx context.Context, w *wireTask) (failures []clusterkit.NodeFailure) {
	reads := 0
	for _, step := range w.Steps {
		for _, sub := range step.SubTasks {
			if !taskFailed(sub.TaskState) || reads == maxFaults {
				continue
			}
			reads++
			if own, err := c.recallTask(ctx, sub.TaskID); err == nil && own != nil {
				failures = append(failures, shape.Map(own.NodeIDs, func(id string) clusterkit.NodeFailure {
					return clusterkit.NodeFailure{ID: id, Message: cmp.Or(sub.Message, sub.TaskState)}
				})...)
			}
		}
	}
	return failures
}

// strays are the nodes that keep a group from having just the wanted ones.
// With a task that lists its nodes, they are only those.
func strays(task *wireTask, wanted []string, nodes []wireNode) (failures []clusterkit.NodeFailure) {
	if wanted == nil {
		return nil
	}
	members, kept, inTask := byID(nodes), setOf(wanted), setOf(task.NodeIDs)
	for _, id := range wanted {
		if gap := memberGap(members[id], shape.Value(members[id]).NodeGroupID); gap != "" {
			failures = append(failures, clusterkit.NodeFailure{ID: id, Message: gap})
		}
	}
	for _, n := range nodes {
		if !kept[n.NodeID] && !n.isTray() {
			failures = append(failures, stillThere(n))
		}
	}
	return slices.DeleteFunc(failures, func(f clusterkit.NodeFailure) bool { return len(inTask) > 0 && !inTask[f.ID] })
}

// blameAll names the nodes that are left in the group or cluster being deleted.
func blameAll(s engine.Scope, _ *wireTask, nodes []wireNode) []clusterkit.NodeFailure {
	if s.Kind == groupKind {
		nodes = byGroup(nodes)[s.ID]
	}
	return shape.Map(nodes, stillThere)
}
