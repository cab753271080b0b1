package cs

import (
	"context"
	"slices"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// TaskInfo is a piece of ACK's work on a cluster. An operation names the task
// that it follows in its Status.TaskID.
type TaskInfo struct {
	ID   string
	Type string // such as "nodepool_upgrade"
	// State is such as "running", "paused", "success", "failed" or "canceled".
	// Some nodes may have failed under a success.
	State string

	Code, Message string // of its error, if it has one
	CreatedAt     time.Time
	UpdatedAt     time.Time

	// Only GetTask reports these.
	TargetID string       // the pool or cluster that it works on
	Stage    string       // such as "DrainNodes"
	Results  []TaskResult // how each node fared
}

// TaskResult is one node's part in a task.
type TaskResult struct {
	NodeID string
	State  string // such as "initial", "success" or "failed"
}

func taskInfo(w wireTask) TaskInfo {
	return TaskInfo{
		ID: w.ID, Type: w.Type, State: w.State, Code: w.Error.Code, Message: w.Error.Message,
		CreatedAt: alibaba.Time(w.Created), UpdatedAt: alibaba.Time(w.Updated),
		TargetID: w.Target.ID, Stage: w.Stage,
		Results: shape.Map(w.Results, func(r taskResult) TaskResult { return TaskResult{NodeID: r.Data, State: r.Status} }),
	}
}

// GetTask returns the cluster's task, or [clusterkit.ErrNotFound].
func (c *Client) GetTask(ctx context.Context, clusterID, taskID string) (*TaskInfo, error) {
	if err := check.IDs("clusterID", clusterID, "taskID", taskID); err != nil {
		return nil, err
	}
	w, err := c.readTask(ctx, clusterID, taskID)
	if err != nil {
		return nil, err
	}
	return new(taskInfo(*w)), nil
}

// ListTasksOptions are filters.
type ListTasksOptions struct {
	State string // such as "running" or "paused"
}

// ListTasks returns every task of the cluster that passes the filters, newest first.
func (c *Client) ListTasks(ctx context.Context, clusterID string, o ListTasksOptions) ([]TaskInfo, error) {
	if err := check.IDs("clusterID", clusterID); err != nil {
		return nil, err
	}
	all, err := c.readTasks(ctx, clusterID)
	return shape.Map(slices.DeleteFunc(all, func(w wireTask) bool { return o.State != "" && w.State != o.State }), taskInfo), err
}

// PauseTask holds a task that works in batches, such as an upgrade. The
// operation is done when the task has paused or ended, and works only while it is polled.
func (c *Client) PauseTask(ctx context.Context, clusterID, taskID string) (*clusterkit.Operation, error) {
	return controlTask(ctx, c.verbs.pauseTask, clusterID, taskID)
}

// ResumeTask lets a paused task go on, once. The operation follows the task to
// its end, is Paused if the task pauses again, and works only while it is
// polled. The operation that began the task can be waited for again too.
func (c *Client) ResumeTask(ctx context.Context, clusterID, taskID string) (*clusterkit.Operation, error) {
	return controlTask(ctx, c.verbs.resumeTask, clusterID, taskID)
}

// CancelTask stops a task, and undoes nothing; the operation that began it then
// fails. ACK refuses for some kinds, such as a scale-in. The operation is done
// when the task has ended in any way, and works only while it is polled.
func (c *Client) CancelTask(ctx context.Context, clusterID, taskID string) (*clusterkit.Operation, error) {
	return controlTask(ctx, c.verbs.cancelTask, clusterID, taskID)
}

func controlTask(ctx context.Context, verb engine.Registered[struct{}], clusterID, taskID string) (*clusterkit.Operation, error) {
	if err := check.IDs("clusterID", clusterID, "taskID", taskID); err != nil {
		return nil, err
	}
	return verb.Start(ctx, clusterID, taskID, struct{}{})
}
