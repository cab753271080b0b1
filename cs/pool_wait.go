package cs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// joinPatience is how long a pool that ACK has stopped working on may stay
// short of Ready nodes.
const joinPatience = 5 * time.Minute

func (c *Client) poolState(ctx context.Context, run *apply.Run, w *wirePool) (apply.State, error) {
	state := apply.State{Word: w.Status.State, Ready: min(w.Status.Serving, w.Status.Total), Desired: w.size()}
	switch state.Word {
	case "active", "failed": // a change may mend a pool that has failed
		state.Settled = true
	case "deleting", "delete_failed", "deleted_failed":
		return state, apply.Failed(state.Word, "the pool is %s", state.Word)
	case "scaling", "removing", "removing_nodes":
	default:
		// Work that another process began may be waiting for a person.
		if run.Seen().Paused || run.Spare() {
			task, err := c.latestTask(ctx, run.Target(), func(t *wireTask) bool { return t.State == TaskPaused })
			if task != nil {
				state.Paused, state.Message = true, task.progress()
			}
			return state, err
		}
	}
	return state, nil
}

// verifyPool counts the nodes itself: ACK's healthy count follows the scaling
// group, and its node list leaves out instances that never registered.
func (c *Client) verifyPool(ctx context.Context, run *apply.Run, w *wirePool) (apply.State, error) {
	nodes, err := c.poolNodes(ctx, w)
	if err != nil {
		return apply.State{}, err
	}
	desired, unlisted := w.size(), w.Status.Total-len(nodes)
	if w.autoscaled() {
		// The policy "recycle" stops the nodes that the autoscaler has no use for.
		listed := len(nodes)
		nodes = slices.DeleteFunc(nodes, func(n wireNode) bool { return w.ScalingPolicy == "recycle" && n.State == "stopped" })
		desired = max(desired-(listed-len(nodes)), shape.Value(w.ScalingConfig.MinSize))
	}
	state, failure := verifyNodes(run, w, nodes, desired)
	if failure == nil && (w.Status.State == "failed" || w.Status.Failed > 0) {
		failure = apply.Failed(state.Word, "the pool is %s, with %d failed nodes", state.Word, w.Status.Failed)
	}
	if failure == nil {
		// A new maximum takes hold late. Attached instances do not count toward it, so it may never.
		if w.autoscaled() && run.Wrote() && len(nodes) > shape.Value(w.ScalingConfig.MaxSize) && !run.Overdue(joinPatience) {
			state.Settled, state.Message = false, "the pool has more nodes than its maximum"
		}
		return state, nil
	}
	c.addLastTask(ctx, run, failure, nodes, unlisted > 0)
	return state, failure
}

// verifyNodes wants exactly desired nodes, all Ready.
func verifyNodes(run *apply.Run, w *wirePool, nodes []wireNode, desired int) (apply.State, *clusterkit.OperationError) {
	state := apply.State{Word: w.Status.State, Desired: desired}
	var unready []clusterkit.NodeFailure
	hopeless := false
	for _, n := range nodes {
		if n.ready() {
			state.Ready++
			continue
		}
		hopeless = hopeless || n.failed()
		unready = append(unready, clusterkit.NodeFailure{ID: nodeID(n), Message: cmp.Or(n.Message, n.State+", "+n.NodeStatus)})
	}
	if state.Settled = state.Ready == desired && len(nodes) == desired; state.Settled {
		return state, nil
	}
	state.Message = fmt.Sprintf("%d nodes have registered and %d are Ready, where the pool should have %d", len(nodes), state.Ready, desired)
	if hopeless || run.Overdue(joinPatience) {
		return state, &clusterkit.OperationError{Message: state.Message, Nodes: unready}
	}
	return state, nil
}

// addLastTask adds to a failure what only the pool's last task knows: why it
// failed, and which instances it made that are not in the node list.
func (c *Client) addLastTask(ctx context.Context, run *apply.Run, failure *clusterkit.OperationError, nodes []wireNode, anyUnlisted bool) {
	task, _ := c.latestTask(ctx, run.Target(), func(*wireTask) bool { return true }) // the failure stands without it
	if task == nil {
		return
	}
	_, err := task.outcome()
	if cause, ok := errors.AsType[*clusterkit.OperationError](err); ok {
		failure.Code, failure.Class = cmp.Or(cause.Code, failure.Code), cause.Class
		failure.Message += "; " + cause.Message
	}
	if anyUnlisted {
		for _, id := range absent(shape.Map(task.Results, func(r taskResult) string { return r.Data }), nodes) {
			failure.Nodes = append(failure.Nodes, clusterkit.NodeFailure{ID: id, Message: "has not joined the cluster"})
		}
	}
}

// poolsOver is the kind for a verb that answers only for some nodes, since the
// others may be the broken ones. Without IDs it answers for all.
func (c *Client) poolsOver(ids []string) apply.Kind[NodePool, *wirePool] {
	kind := c.pools()
	if ids != nil {
		kind.Verify = c.verifyOnly(ids, nodeID)
	}
	return kind
}

type poolVerifier = func(context.Context, *apply.Run, *wirePool) (apply.State, error)

// verifySpec answers only for the rolling policy's nodes once work was sent to
// them. A spec that says how many nodes there are answers for all.
func (c *Client) verifySpec(spec NodePool) poolVerifier {
	verify := c.verifyChosen(spec)
	if shape.Value(shape.Value(spec.UpgradePolicy).UseReplace) {
		return c.verifyImage(verify, nil, slices.Clone(shape.Value(spec.RollingPolicy).NodeNames))
	}
	return verify
}

// verifyImage also wants the pool's image on the nodes that were upgraded.
func (c *Client) verifyImage(verify poolVerifier, ids, names []string) poolVerifier {
	return func(ctx context.Context, run *apply.Run, w *wirePool) (apply.State, error) {
		state, err := verify(ctx, run, w)
		if err != nil || !state.Settled || !run.Tried(upgrade) {
			return state, err
		}
		nodes, err := c.poolNodes(ctx, w)
		var old []clusterkit.NodeFailure
		for _, n := range nodes {
			if (ids == nil && names == nil || slices.Contains(ids, nodeID(n)) || slices.Contains(names, n.Name)) && n.hasOldImage(w) {
				old = append(old, clusterkit.NodeFailure{ID: nodeID(n), Message: "still has the image " + n.ImageID})
			}
		}
		if state.Settled = err == nil && len(old) == 0; len(old) > 0 && run.Overdue(apply.Patience) {
			return state, &clusterkit.OperationError{Message: "the upgrade reports success, but the image " + w.ImageID + " did not reach every node", Nodes: old}
		}
		return state, err
	}
}

func (c *Client) verifyChosen(spec NodePool) poolVerifier {
	names := slices.Clone(shape.Value(spec.RollingPolicy).NodeNames)
	if names == nil || spec.DesiredSize != nil || spec.NodeCount != nil || spec.ScalingConfig != nil || spec.Instances != nil {
		return c.verifyPool
	}
	return func(ctx context.Context, run *apply.Run, w *wirePool) (apply.State, error) {
		if run.Tried(apply.CreateStep) || !run.Tried(upgrade) && !run.Tried(nodeConfig) {
			return c.verifyPool(ctx, run, w)
		}
		return c.verifyOnly(names, nodeName)(ctx, run, w)
	}
}

// verifyOnly answers for the nodes that have these IDs or names, as key gives them.
func (c *Client) verifyOnly(chosen []string, key func(wireNode) string) poolVerifier {
	return func(ctx context.Context, run *apply.Run, w *wirePool) (apply.State, error) {
		nodes, err := c.poolNodes(ctx, w)
		if err != nil {
			return apply.State{}, err
		}
		listed := shape.Index(nodes, key)
		nodes = nodes[:0]
		for _, k := range chosen {
			n, ok := listed[k]
			if !ok {
				n = wireNode{ID: k, Message: "has not joined the cluster"}
			}
			nodes = append(nodes, n)
		}
		state, failure := verifyNodes(run, w, nodes, len(chosen))
		if failure != nil {
			return state, failure
		}
		return state, nil
	}
}
