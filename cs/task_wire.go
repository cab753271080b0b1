package cs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
)

// wireTask leaves out "parameters", which may hold a password.
type wireTask struct {
	ID        string       `json:"task_id"`
	ClusterID string       `json:"cluster_id"`
	Type      string       `json:"task_type"`
	State     string       `json:"state"`
	Stage     string       `json:"current_stage"`
	Created   string       `json:"created"`
	Updated   string       `json:"updated"`
	Results   []taskResult `json:"task_result"`
	Target    struct{ ID string }
	Error     struct{ Code, Message string }
}

type taskResult struct{ Data, Status string }

func (w *wireTask) Whole() error {
	return transport.Need("the task's ID or state", check.IDs("", w.ID) == nil && w.State != "")
}

func (w *wireTask) progress() string {
	return strings.TrimSuffix(fmt.Sprintf("task %s is %s: %s", w.ID, w.State, w.Stage), ": ")
}

func failedWord(state string) bool {
	return slices.Contains([]string{TaskFailed, "fail", "error", TaskCanceled, "cancelled"}, state)
}

func (w wireTask) failed() bool { return failedWord(w.State) }

func (w wireTask) succeeded() bool { return w.State == TaskSuccess || w.State == "succeeded" }

func (w wireTask) ended() bool { return w.succeeded() || w.failed() }

// inBetween reports a state such as "pausing" or "cancelling", or one that is not known.
func (w *wireTask) inBetween() bool {
	return !w.ended() && w.State != TaskPaused && w.State != TaskRunning && w.State != "pending"
}

// outcome is what engine.Job.Task returns. Nodes can fail under a success.
func (w *wireTask) outcome() (engine.State, error) {
	state := engine.State{Word: w.State, Message: w.progress(), Paused: w.State == TaskPaused, Idle: w.ended()}
	var nodes []clusterkit.NodeFailure
	for _, r := range w.Results {
		if failedWord(r.Status) {
			nodes = append(nodes, clusterkit.NodeFailure{ID: r.Data, Message: r.Status})
		}
	}
	switch {
	case w.failed():
		return state, &clusterkit.OperationError{
			Code:    cmp.Or(w.Error.Code, w.State),
			Message: fmt.Sprintf("task %s: %s", w.ID, cmp.Or(w.Error.Message, w.State)),
			Nodes:   nodes,
			Class:   causeOf(w.Error.Code + " " + w.Error.Message),
		}
	case state.Idle && len(nodes) > 0:
		return state, &clusterkit.OperationError{Message: fmt.Sprintf("task %s reports success, but some of its nodes failed", w.ID), Nodes: nodes}
	}
	return state, nil
}

// startTask takes a reply without a task for a lost one, so that the task is looked for.
func (c *Client) startTask(ctx context.Context, r alibaba.ROA) (engine.Receipt, error) {
	var reply withTask
	err := c.send(ctx, r, &reply)
	return engine.Receipt{Task: reply.TaskID}, err
}

type withTask struct{ accepted }

func (w *withTask) Whole() error {
	if w.TaskID == "" {
		return transport.Lacks("task_id")
	}
	return w.accepted.Whole()
}

// readTask takes "" for any cluster.
func (c *Client) readTask(ctx context.Context, clusterID, taskID string) (*wireTask, error) {
	if clusterID != "" {
		ctx = transport.About(ctx, clusterID, taskID)
	}
	w := &wireTask{}
	err := c.get(ctx, "DescribeTaskInfo", transport.Path("tasks", taskID), nil, w)
	// The code for a missing task is not known. A wait that takes one for
	// missing goes on to look at the resource, so a mistake here is safe.
	if e, ok := errors.AsType[*clusterkit.APIError](err); ok && e.Class == nil && e.StatusCode == http.StatusNotFound && e.Code != "" && e.Code != "InvalidAction.NotFound" {
		e.Class = clusterkit.ErrNotFound
	}
	if err == nil && clusterID != "" && w.ClusterID != "" && w.ClusterID != clusterID {
		err = fmt.Errorf("%w here; it is of cluster %s", engine.NotFound(taskKind, taskID), w.ClusterID)
	}
	return w, err
}

type wireTasks struct {
	Tasks []wireTask `json:"tasks"`
	Page  *paging    `json:"page_info"`
}

func (w *wireTasks) Whole() error { return wholePage(w.Tasks, w.Page, (*wireTask).Whole) }

// readTasks sorts them newest first, as ACK promises no order.
func (c *Client) readTasks(ctx context.Context, clusterID string) ([]wireTask, error) {
	ctx = transport.About(ctx, clusterID, "")
	all, err := transport.ByNumber(func(w wireTask) string { return w.ID }, func(page int) ([]wireTask, int, error) {
		var reply wireTasks
		err := c.get(ctx, "DescribeClusterTasks", transport.Path("clusters", clusterID, "tasks"), alibaba.Params{"page_number": page, "page_size": pageSize}, &reply)
		return reply.Tasks, shape.Value(reply.Page).Total, err
	})
	slices.SortStableFunc(all, func(a, b wireTask) int { return alibaba.Time(b.Created).Compare(alibaba.Time(a.Created)) })
	return all, err
}
