package apply

import (
	"context"
	"errors"
	"fmt"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// application is one Create, Update or Ensure.
type application[S, L any] struct {
	Kind[S, L]
	mode    mode
	want    *S
	options clusterkit.ApplyOptions
	tokenID string
}

func (k Kind[S, L]) apply(ctx context.Context, m mode, t Target, spec S, o clusterkit.ApplyOptions) (*clusterkit.Operation, error) {
	a := &application[S, L]{Kind: k, mode: m, want: new(shape.Clone(spec)), options: o}
	run, tokenID, err := runWithSpec(k.Engine, applyVerb, t, a.want, o.Resume, k.job(a.look))
	if err != nil {
		return nil, err
	}
	a.tokenID = tokenID
	return k.Engine.start(ctx, run)
}

func (a *application[S, L]) look(ctx context.Context, run *Run) (State, *Step, error) {
	created := run.Tried(CreateStep)
	live, err := a.read(ctx, run, a.want)
	switch {
	case isAbsent(err) && run.memo.ID == "":
		return a.create(run)
	case created && errors.Is(err, clusterkit.ErrNotFound) && !run.Overdue(Patience):
		return State{}, nil, nil // the read may lag behind the create
	case err != nil:
		return State{}, nil, err
	case a.mode == creating && !created:
		return State{}, nil, fmt.Errorf("%s: %w, as %s", run.Target(), clusterkit.ErrExists, run.memo.ID)
	case a.tokenID != "" && a.tokenID != run.memo.ID && !created:
		return State{}, nil, otherResource(Target{Kind: a.Name, ID: a.tokenID})
	}
	state, err := a.State(ctx, run, live)
	if err != nil {
		return state, nil, err
	}
	step, err := a.nextStep(ctx, run, live)
	if err != nil {
		return refuseOnceSure(run, state, err)
	}
	return a.conclude(ctx, run, live, state, step)
}

// refuseOnceSure holds back an error that rests on what may yet change: a read
// made in the middle of work, or one that may lag behind our own write.
func refuseOnceSure(run *Run, state State, err error) (State, *Step, error) {
	if isFinal(err) && (!state.Settled || run.Wrote() && !run.Overdue(Patience)) {
		state.Settled, err = false, nil
	}
	return state, nil, err
}

func (a *application[S, L]) create(run *Run) (State, *Step, error) {
	if err := a.validate(a.want, check.Create); err != nil {
		return State{}, nil, err
	}
	return State{Settled: true}, &Step{
		Name:     CreateStep,
		Patience: a.SendShowsWithin,
		Send:     func(ctx context.Context) (Receipt, error) { return a.Send(ctx, run, a.want) },
	}, nil
}

func (a *application[S, L]) nextStep(ctx context.Context, run *Run, live L) (*Step, error) {
	diff, err := a.Diff(ctx, run, a.want, live)
	if err != nil {
		return nil, err
	}
	created := run.Tried(CreateStep)
	due := diff.due(run, a.mode == updating, created)
	if len(due) == 0 {
		return nil, nil
	}
	options := a.options
	options.AllowDisruption = options.AllowDisruption || created // nothing runs on it yet
	switch err := due.permit(run, options); {
	case err != nil && created:
		// Not a refusal, since the resource is there: the create did not take these.
		return &Step{Name: CreateStep, Fields: due.refused(run, options).fields()}, nil
	case err != nil:
		return nil, err
	}
	if !run.Wrote() {
		if err := a.validateMerged(a.want, live); err != nil {
			return nil, err
		}
	}
	return due.step(), nil
}
