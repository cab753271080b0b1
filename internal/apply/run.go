package apply

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
	"github.com/clusterkit/clusterkit/internal/wait"
)

// Patience is how long a read may lag behind a write, unless a step says otherwise.
const Patience = time.Minute

const (
	// A caller that polls seldom must not run out of patience on one stale read.
	leastLooks = 6

	// Every so many looks may spend a read on detail.
	spareAlone, spareInCompany = 3, 60
)

// Run is one operation's memory, as its Job sees it.
type Run struct {
	engine   *Engine
	job      Job
	memo     memo
	secrets  []string
	schedule *wait.Schedule

	visit   *wait.Visit // during a poll
	entered bool        // a poll has been made
	resumed bool        // the memo came from a token, and nothing was sent since
	looks   int
	state   State
	queued  bool
	inLine  bool // it sends nothing until its turn
	doubted bool // this poll called Overdue
}

func (e *Engine) newRun(m memo, job Job) *Run {
	m.Service, m.Region = e.service, e.region
	m.Began = cmp.Or(m.Began, time.Now().UnixMilli())
	return &Run{engine: e, job: job, memo: m, schedule: wait.NewSchedule(e.pace, time.UnixMilli(m.Began))}
}

// Reading returns a Run for reads outside any operation, such as a GetX that
// shares its code with a Job.
func Reading(t Target) *Run { return &Run{memo: memo{Target: t}} }

// Target returns the resource, with its ID once that is known.
func (r *Run) Target() Target { return r.memo.Target }

// Seen returns the state of the last look.
func (r *Run) Seen() State { return r.state }

// SetID records the resource's ID, for a job that learns it from a task or a list.
func (r *Run) SetID(id string) { r.memo.ID = id }

// Visit is for wait.Source and wait.Share. It is nil outside an operation.
func (r *Run) Visit() *wait.Visit { return r.visit }

// Accepted reports whether the service is known to have taken the step.
func (r *Run) Accepted(step string) bool { return slices.Contains(r.memo.Accepted, stepKey(step)) }

// Tried reports whether the step was accepted, or may have been.
func (r *Run) Tried(step string) bool { return r.Accepted(step) || r.unclear(step) }

// Wrote reports whether any step was tried.
func (r *Run) Wrote() bool { return len(r.memo.Accepted)+len(r.memo.Unclear) > 0 }

func (r *Run) unclear(step string) bool { return slices.Contains(r.memo.Unclear, stepKey(step)) }

// Note returns what SetNote stored.
func (r *Run) Note(key string) string { return r.memo.Notes[key] }

// SetNote stores a short text in the token. It must be no secret.
func (r *Run) SetNote(key, value string) {
	if r.memo.Notes == nil {
		r.memo.Notes = map[string]string{}
	}
	r.memo.Notes[key] = value
}

// Spare reports whether this look may spend a read on detail, such as the
// nodes of a pool that is still working.
func (r *Run) Spare() bool {
	if r.visit == nil || r.visit.Alone() {
		return r.looks%spareAlone == 0
	}
	return r.looks%spareInCompany == spareInCompany-1
}

// Overdue is for something that should show by now but may only be lagging.
// It reports whether every look has called it for so long, in the time of the
// real service.
func (r *Run) Overdue(patience time.Duration) bool {
	if !r.doubted {
		r.doubted = true
		r.memo.Doubts = min(r.memo.Doubts+1, leastLooks)
		r.memo.DoubtedAt = cmp.Or(r.memo.DoubtedAt, time.Now().UnixMilli())
	}
	return r.memo.Doubts >= leastLooks && time.Since(time.UnixMilli(r.memo.DoubtedAt)) >= r.engine.pace.Scale(patience)
}

func (r *Run) clearDoubt() { r.memo.Doubts, r.memo.DoubtedAt, r.doubted = 0, 0, false }

// ClusterID returns the cluster of the resource, or the resource if it is one.
func (r *Run) ClusterID() string {
	if r.memo.Kind == ClusterKind {
		return r.memo.ID
	}
	return r.memo.Cluster
}

func (r *Run) poll(ctx context.Context) (clusterkit.Status, error) {
	pace := r.engine.pace
	seat := r.memo.Kind + "/" + cmp.Or(r.memo.Name, r.memo.ID)
	visit, err := r.engine.board.Enter(ctx, r.ClusterID(), seat, !r.entered)
	if err != nil {
		return r.status(false, pace.Initial), err
	}
	first := !r.entered
	r.visit, r.entered, r.doubted = visit, true, false
	var pause time.Duration
	done := true // should the job panic, its seat is freed
	defer func() {
		r.visit = nil
		if done || first && err != nil { // the caller gets no operation to come back with
			visit.Finish()
		} else {
			visit.Leave(pause + 2*pace.Initial)
		}
	}()

	if r.inLine && !visit.Turn() {
		done, pause = false, pace.Initial
		return r.status(false, pause), nil
	}
	done, err = r.advance(ctx)
	if err == nil && !r.doubted {
		r.clearDoubt()
	}
	if holdsTurn := r.inLine || r.job.Exclusive && r.memo.Task != "" && !r.state.Paused; !holdsTurn {
		visit.Yield()
	}
	r.memo.Done = done && err == nil
	pause = r.pause()
	return r.status(done, pause), r.explain(err)
}

func (r *Run) pause() time.Duration {
	if r.inLine && !r.visit.Turn() {
		return r.engine.pace.Initial
	}
	pause := r.schedule.Next()
	return max(pause-r.visit.Age(), pause/4)
}

func (r *Run) status(done bool, pause time.Duration) clusterkit.Status {
	return clusterkit.Status{
		ResourceID: r.memo.ID,
		Done:       done,
		Queued:     r.queued && !done,
		Paused:     r.state.Paused && !done,
		State:      r.state.Word,
		Message:    transport.Scrub(r.state.Message, r.secrets),
		Ready:      r.state.Ready,
		Desired:    r.state.Desired,
		RetryAfter: pause,
		Token:      r.memo.token(),
	}
}

// explain gives a failure its resource's ID, and takes the spec's secrets out
// of the service's words. It works on a copy, as a shared read shares its error.
func (r *Run) explain(err error) error {
	failure, ok := errors.AsType[*clusterkit.OperationError](err)
	if !ok {
		return err
	}
	explained := *failure
	explained.ResourceID = cmp.Or(failure.ResourceID, r.memo.ID)
	explained.Message = transport.Scrub(failure.Message, r.secrets)
	explained.Nodes = shape.Map(failure.Nodes, func(n clusterkit.NodeFailure) clusterkit.NodeFailure {
		return clusterkit.NodeFailure{ID: n.ID, Message: transport.Scrub(n.Message, r.secrets)}
	})
	return &explained
}
