package apply

import (
	"context"
	"errors"

	"github.com/clusterkit/clusterkit"
)

func (k Kind[S, L]) conclude(ctx context.Context, run *Run, live L, state State, step *Step) (State, *Step, error) {
	if step != nil || !state.Settled || k.Verify == nil {
		return state, step, nil
	}
	state, err := k.Verify(ctx, run, live)
	return state, nil, err
}

// Toward returns the job of a verb such as scale or upgrade. next returns the
// step that the live resource still needs, or nil, and is asked even while the
// resource is not settled. The job is done as an Ensure is.
func (k Kind[S, L]) Toward(next func(context.Context, *Run, L) (*Step, error)) Job {
	return k.job(func(ctx context.Context, run *Run) (State, *Step, error) {
		live, err := k.Get(ctx, run, nil)
		if err != nil {
			return State{}, nil, err
		}
		state, err := k.State(ctx, run, live)
		if err != nil {
			return state, nil, err
		}
		step, err := next(ctx, run, live)
		if err != nil {
			return state, nil, err
		}
		return k.conclude(ctx, run, live, state, step)
	})
}

// Removal returns the job of a delete, which is done when Get finds nothing.
// Until then next gives the state, and the step unless the deletion shows to
// be under way.
func (k Kind[S, L]) Removal(next func(context.Context, *Run, L) (State, *Step, error)) Job {
	job := k.job(func(ctx context.Context, run *Run) (State, *Step, error) {
		live, err := k.Get(ctx, run, nil)
		if errors.Is(err, clusterkit.ErrNotFound) {
			return State{Settled: true}, nil, nil
		}
		if err != nil {
			return State{}, nil, err
		}
		state, step, err := next(ctx, run, live)
		if step == nil {
			state.Settled = false
			return state, nil, err
		}
		return state, GoneIsDone(step), err
	})
	if k.Task != nil {
		job.Task = func(ctx context.Context, run *Run, id string) (State, error) {
			state, err := k.Task(ctx, run, id)
			if errors.Is(err, clusterkit.ErrNotFound) { // it may go with its cluster
				return State{Settled: true}, nil
			}
			return state, err
		}
	}
	return job
}

// GoneIsDone makes a deleting step succeed on what is already gone.
func GoneIsDone(step *Step) *Step {
	tolerant := *step
	tolerant.Send = func(ctx context.Context) (Receipt, error) {
		receipt, err := step.Send(ctx)
		if errors.Is(err, clusterkit.ErrNotFound) {
			return Receipt{}, nil
		}
		return receipt, err
	}
	return &tolerant
}
