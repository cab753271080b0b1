package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/wait"
)

// advance is one poll: follow the task, look, and send the step that is due.
func (r *Run) advance(ctx context.Context) (done bool, err error) {
	defer func() { r.looks++ }()
	if r.memo.Task != "" {
		if over, err := r.followTask(ctx); err != nil || !over {
			return isFinal(err), err
		}
	}
	state, step, err := r.job.Look(ctx, r)
	if err != nil {
		if state != (State{}) {
			r.state = state
		}
		return isFinal(err), err
	}
	r.state, r.queued, r.inLine = state, false, false
	if step == nil {
		return state.Settled, nil
	}
	if step.Shows != nil && (r.unclear(step.Name) || r.resumed && !r.Tried(step.Name)) {
		receipt, err := step.Shows(ctx)
		if err != nil {
			return isFinal(err), err
		}
		if receipt != nil {
			r.accept(step, *receipt)
			return false, nil
		}
	}
	switch {
	case r.Tried(step.Name):
		if state.Settled && r.Overdue(cmp.Or(step.Patience, Patience)) {
			return true, r.neverShowed(step)
		}
	case !state.Settled && !step.Eager:
		r.queued = true
	case r.job.Exclusive && r.ClusterID() != "" && !r.visit.Turn():
		r.queued, r.inLine = true, true
	default:
		return r.send(ctx, step)
	}
	return false, nil
}

// followTask reports whether the task is over, so that the resource may be looked at.
func (r *Run) followTask(ctx context.Context) (over bool, err error) {
	glancing := r.job.Glance != nil && !r.visit.Alone() && !r.state.Paused && r.looks > 0
	if glancing {
		state, err := r.job.Glance(ctx, r)
		switch {
		case isFinal(err): // the task tells more
		case err != nil:
			return false, err
		case !state.Settled && !r.Spare():
			r.state = state
			return false, nil
		}
	}
	state, err := r.job.Task(ctx, r, r.memo.Task)
	switch _, failed := errors.AsType[*clusterkit.OperationError](err); {
	case !failed && errors.Is(err, clusterkit.ErrNotFound):
		if !r.Overdue(Patience) {
			return false, nil
		}
		// The task has expired, so only its effect can say how it ended.
		if last := len(r.memo.Accepted) - 1; last >= 0 {
			r.memo.Unclear = append(r.memo.Unclear, r.memo.Accepted[last])
			r.memo.Accepted = r.memo.Accepted[:last]
		}
	case err != nil && state == (State{}):
		return false, err
	case err != nil || !state.Settled:
		r.observe(state)
		return false, err
	}
	r.memo.Task = ""
	r.state.Paused = false
	r.clearDoubt()
	if !glancing {
		r.visit.Refresh()
	}
	return true, nil
}

// observe keeps the counts and the word of the last look where state has none.
func (r *Run) observe(state State) {
	state.Ready = cmp.Or(state.Ready, r.state.Ready)
	state.Desired = cmp.Or(state.Desired, r.state.Desired)
	state.Word = cmp.Or(state.Word, r.state.Word)
	r.state = state
}

func (r *Run) send(ctx context.Context, step *Step) (done bool, err error) {
	receipt, err := step.Send(ctx)
	_, refused := errors.AsType[*clusterkit.APIError](err)
	switch {
	case err == nil:
		r.accept(step, receipt)
	case errors.Is(err, clusterkit.ErrOutcomeUnknown):
		r.memo.Unclear = append(r.memo.Unclear, stepKey(step.Name))
		r.state = State{Message: err.Error(), Desired: r.state.Desired}
		r.SetNote(lostReplyNote, lostReply(err))
		r.restart()
		if ctx.Err() != nil {
			return false, err
		}
	case ctx.Err() != nil, errors.Is(err, clusterkit.ErrUnavailable):
		return false, err
	case errors.Is(err, clusterkit.ErrThrottled), errors.Is(err, clusterkit.ErrBusy):
		r.queued, r.state.Message = true, reason(err)
		if (r.job.Exclusive || errors.Is(err, clusterkit.ErrBusy)) && r.ClusterID() != "" {
			r.inLine = true
			r.visit.Turn()
		}
	default:
		return refused || isFinal(err), err
	}
	return false, nil
}

func (r *Run) accept(step *Step, receipt Receipt) {
	key := stepKey(step.Name)
	r.memo.Unclear = slices.DeleteFunc(r.memo.Unclear, func(k string) bool { return k == key })
	r.memo.Accepted = append(r.memo.Accepted, key)
	r.memo.ID = cmp.Or(receipt.ID, r.memo.ID)
	r.memo.Task = receipt.Task
	r.observe(receipt.State)
	r.restart()
}

// restart paces the wait afresh after a write.
func (r *Run) restart() {
	now := time.Now()
	r.memo.Began, r.schedule = now.UnixMilli(), wait.NewSchedule(r.engine.pace, now)
	r.looks, r.resumed = 0, false
	r.clearDoubt()
}

const lostReplyNote = "lost"

// lostReply says what became of a write, in words that are fit for a token.
func lostReply(err error) string {
	if refusal, ok := errors.AsType[*clusterkit.APIError](err); ok {
		return strings.TrimSpace(fmt.Sprintf("HTTP %d %.60s", refusal.StatusCode, refusal.Code))
	}
	return "no usable reply"
}

// reason leaves out the request ID, so that each refusal is not a new status.
func reason(err error) string {
	if refusal, ok := errors.AsType[*clusterkit.APIError](err); ok {
		return refusal.Message
	}
	return err.Error()
}

func (r *Run) neverShowed(step *Step) error {
	what := "its effect"
	if len(step.Fields) > 0 {
		what = "the change to " + strings.Join(step.Fields, ", ")
	}
	if r.unclear(step.Name) {
		return fmt.Errorf("%s: %s: %w: it was sent (%s), but %s does not show; it was not sent again",
			r.engine.service, step.Name, clusterkit.ErrOutcomeUnknown, cmp.Or(r.Note(lostReplyNote), "its task has expired"), what)
	}
	return &clusterkit.OperationError{Message: fmt.Sprintf("%s was accepted, but %s does not show", step.Name, what)}
}

// isFinal tells an error that ends an operation from one that means "could not look".
func isFinal(err error) bool {
	if _, failed := errors.AsType[*clusterkit.OperationError](err); failed {
		return true
	}
	return slices.ContainsFunc([]error{
		clusterkit.ErrNotFound, clusterkit.ErrInvalid, clusterkit.ErrExists, clusterkit.ErrAmbiguous,
		clusterkit.ErrNotAllowed, clusterkit.ErrOutcomeUnknown, errors.ErrUnsupported,
	}, func(class error) bool { return errors.Is(err, class) })
}
