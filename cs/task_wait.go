package cs

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/transport"
)

const taskKind = "task"

func (c *Client) followTask(ctx context.Context, run *apply.Run, id string) (apply.State, error) {
	if checkID, ok := strings.CutPrefix(id, checkPrefix); ok {
		return c.followCheck(ctx, run.ClusterID(), checkID)
	}
	w, err := c.readTask(ctx, "", id)
	if err != nil {
		return apply.State{}, err
	}
	return w.outcome()
}

// An upgrade or a repair leaves no trace on its pool, so only its task can show
// that it was carried out. That is a task of the pool, whose type holds one of
// these words, and which is newer than the note.
const (
	upgradeTasks = "upgrade"
	repairTasks  = "repair"

	newestTaskNote = "newestTask"
)

// noteNewestTask goes by ACK's clock alone.
func (c *Client) noteNewestTask(ctx context.Context, run *apply.Run, word string) error {
	all, err := c.readTasks(ctx, run.Target().Cluster)
	if err != nil {
		return err
	}
	var newest time.Time
	if at := slices.IndexFunc(all, func(w wireTask) bool { return strings.Contains(w.Type, word) }); at >= 0 {
		newest = alibaba.Time(all[at].Created)
	}
	run.SetNote(newestTaskNote, newest.Format(time.RFC3339Nano))
	return nil
}

func (c *Client) taskShows(run *apply.Run, word string) func(context.Context) (*apply.Receipt, error) {
	return func(ctx context.Context) (*apply.Receipt, error) {
		if run.Note(newestTaskNote) == "" {
			return nil, nil
		}
		newest := alibaba.Time(run.Note(newestTaskNote))
		w, err := c.latestTask(ctx, run.Target(), func(w *wireTask) bool {
			return strings.Contains(w.Type, word) && alibaba.Time(w.Created).After(newest)
		})
		if w == nil {
			return nil, err
		}
		return &apply.Receipt{Task: w.ID}, nil
	}
}

// startTraceless takes a reply without a task for a lost one, so that the task is looked for.
func (c *Client) startTraceless(ctx context.Context, run *apply.Run, word string, r alibaba.ROA) (apply.Receipt, error) {
	if err := c.noteNewestTask(ctx, run, word); err != nil {
		return apply.Receipt{}, err
	}
	r.Body = alibaba.Layout(r.Body)
	var reply withTask
	err := c.api.ROA(ctx, r, &reply)
	return apply.Receipt{Task: reply.TaskID}, err
}

type withTask struct{ accepted }

func (w *withTask) Whole() error {
	if w.TaskID == "" {
		return transport.Lacks("task_id")
	}
	return w.accepted.Whole()
}

// noteAtFirstLook is for a token from before the write, whose process died after it.
func (c *Client) noteAtFirstLook(ctx context.Context, run *apply.Run, word string) error {
	if run.Note(newestTaskNote) != "" {
		return nil
	}
	return c.noteNewestTask(ctx, run, word)
}

func (c *Client) tracelessStep(run *apply.Run, word string, r alibaba.ROA) *apply.Step {
	return &apply.Step{Name: r.Action, Shows: c.taskShows(run, word), Send: func(ctx context.Context) (apply.Receipt, error) {
		return c.startTraceless(ctx, run, word, r)
	}}
}

// taskVerb takes no turn: the task that it steers may hold the cluster. next
// gives the task's state, and whether the request is still needed.
func (c *Client) taskVerb(name, action string, next func(*apply.Run, *wireTask) (state apply.State, due bool, err error)) apply.Verb[struct{}] {
	look := func(ctx context.Context, run *apply.Run) (apply.State, *apply.Step, error) {
		t := run.Target()
		w, err := c.readTask(ctx, t.Cluster, t.ID)
		if err != nil {
			return apply.State{}, nil, err
		}
		state, due, err := next(run, w)
		if !due {
			return state, nil, err
		}
		return state, &apply.Step{Name: action, Eager: true, Send: func(ctx context.Context) (apply.Receipt, error) {
			_, err := c.write(ctx, alibaba.ROA{Action: action, Method: http.MethodPost, Path: transport.Path("tasks", t.ID, name)})
			return apply.Receipt{}, err
		}}, nil
	}
	return apply.Verb[struct{}]{Kind: taskKind, Name: name, Job: func(apply.Target, struct{}) (apply.Job, error) { return apply.Job{Look: look}, nil }}
}

// stopping is the state of a pause or a cancel. Once accepted, either takes as
// long as the batch that is running.
func stopping(run *apply.Run, w *wireTask, action string, stopped bool) (apply.State, bool, error) {
	due := !stopped && !w.inBetween() && !run.Accepted(action)
	return apply.State{Word: w.State, Message: w.progress(), Settled: stopped || due}, due, nil
}

func (c *Client) pauseTask() apply.Verb[struct{}] {
	return c.taskVerb("pause", "PauseTask", func(run *apply.Run, w *wireTask) (apply.State, bool, error) {
		return stopping(run, w, "PauseTask", w.ended() || w.State == TaskPaused)
	})
}

func (c *Client) cancelTask() apply.Verb[struct{}] {
	return c.taskVerb("cancel", "CancelTask", func(run *apply.Run, w *wireTask) (apply.State, bool, error) {
		return stopping(run, w, "CancelTask", w.ended())
	})
}

// resumeTask ends only the pause that it first saw, which it knows by its time.
func (c *Client) resumeTask() apply.Verb[struct{}] {
	return c.taskVerb("resume", "ResumeTask", func(run *apply.Run, w *wireTask) (apply.State, bool, error) {
		const note = "pause"
		now := w.State + " " + w.Updated
		if w.inBetween() && run.Note(note) == "" {
			return apply.State{Word: w.State, Message: w.progress()}, false, nil
		}
		if run.Note(note) == "" {
			run.SetNote(note, now)
		}
		if w.State == TaskPaused && run.Note(note) == now {
			return apply.State{Word: w.State, Message: w.progress(), Settled: true}, true, nil
		}
		state, err := w.outcome()
		return state, false, err
	})
}
