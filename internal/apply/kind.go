package apply

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// CreateStep is the name of the step that Kind.Send makes.
const CreateStep = "create"

// Kind is what a service says about one kind of resource, whose spec is S and
// whose live form, as read, is L. The hooks get the IDs from run.Target, and
// must change neither want nor the live value.
type Kind[S, L any] struct {
	Engine *Engine
	Name   string // such as "pool"; part of the token's format

	// Rules are the spec's validation.
	Rules func(*S, check.V)
	// Locate returns the cluster and the name that a spec gives. A kind of
	// which each cluster has just one gives no name, and needs no Find or Send.
	Locate func(*S) (clusterID, name string)
	// Merge returns what the resource would be after the change, for the rules
	// between fields. The default lays want over have.
	Merge func(have, want *S) *S

	// Find reads the resource by name, through [Named].
	Find func(ctx context.Context, run *Run, want *S) (L, error)
	// Get reads it by ID. want tells which further reads are worth making, and
	// is nil for a Verb.
	Get func(ctx context.Context, run *Run, want *S) (L, error)
	// Describe returns its ID and its spec as read back.
	Describe func(L) (id string, have *S)

	// Send creates the resource.
	Send func(ctx context.Context, run *Run, want *S) (Receipt, error)
	// SendShowsWithin is how long a created resource may take to show; a minute by default.
	SendShowsWithin time.Duration
	// Diff compares, and binds each difference to its call. It also serves Plan.
	Diff func(ctx context.Context, run *Run, want *S, live L) (Diff, error)

	// State is settled when the service has stopped working on the resource,
	// healthy or not, so that a change can be sent. It fails only where no
	// change could help, as on a resource that is locked or being deleted.
	State func(context.Context, *Run, L) (State, error)
	// Verify, if set, is asked when the resource is settled and needs no step.
	// It is settled only when the nodes are done, and fails when they never will be.
	Verify func(context.Context, *Run, L) (State, error)

	// Task, Glance and Exclusive are those of [Job].
	Task      func(ctx context.Context, run *Run, id string) (State, error)
	Glance    func(context.Context, *Run) (State, error)
	Exclusive bool
}

// applyVerb is the verb in the token of a Create, Update or Ensure.
const applyVerb = "apply"

type mode int

const (
	ensuring mode = iota
	creating
	updating
)

// Plan finds the resource and diffs it. It only reads.
func (k Kind[S, L]) Plan(ctx context.Context, spec S) (clusterkit.Plan, error) {
	t, err := k.admit(&spec, check.Whole)
	if err != nil {
		return clusterkit.Plan{}, err
	}
	run := Reading(t)
	live, err := k.read(ctx, run, &spec)
	if isAbsent(err) {
		err = k.validate(&spec, check.Create)
		return clusterkit.Plan{Create: err == nil}, err
	}
	if err != nil {
		return clusterkit.Plan{}, err
	}
	diff, err := k.Diff(ctx, run, &spec, live)
	if err == nil {
		err = k.validateMerged(&spec, live)
	}
	if err != nil {
		return clusterkit.Plan{}, err
	}
	return diff.plan(run.memo.ID), nil
}

// Create makes the resource, or fails with ErrExists.
func (k Kind[S, L]) Create(ctx context.Context, spec S) (*clusterkit.Operation, error) {
	t, err := k.admit(&spec, check.Create)
	if err != nil {
		return nil, err
	}
	return k.apply(ctx, creating, t, spec, clusterkit.ApplyOptions{})
}

// Ensure creates the resource or brings it into line.
func (k Kind[S, L]) Ensure(ctx context.Context, spec S, o clusterkit.ApplyOptions) (*clusterkit.Operation, error) {
	t, err := k.admit(&spec, check.Whole)
	if err != nil {
		return nil, err
	}
	return k.apply(ctx, ensuring, t, spec, o)
}

// Update changes the fields that spec sets. For a cluster, clusterID is empty.
// The caller has checked the IDs.
func (k Kind[S, L]) Update(ctx context.Context, clusterID, id string, spec S, o clusterkit.ApplyOptions) (*clusterkit.Operation, error) {
	parent, _ := k.Locate(&spec)
	if err := check.Parent("clusterId", parent, clusterID); err != nil {
		return nil, err
	}
	if err := k.validate(&spec, check.Partial); err != nil {
		return nil, err
	}
	return k.apply(ctx, updating, Target{Kind: k.Name, Cluster: clusterID, ID: id}, spec, o)
}

func (k Kind[S, L]) validate(spec *S, m check.Mode) error {
	return k.Engine.Enforce(check.Spec(spec, m, k.Rules))
}

// validateMerged does not hold against a change what was wrong before it.
func (k Kind[S, L]) validateMerged(want *S, live L) error {
	_, have := k.Describe(live)
	merge := k.Merge
	if merge == nil {
		merge = shape.Overlay[S]
	}
	faults := check.Spec(merge(have, want), check.Whole, k.Rules)
	if len(faults) == 0 {
		return nil
	}
	return k.Engine.Enforce(faults.Beyond(check.Spec(have, check.Whole, k.Rules)))
}

// admit validates a spec that names its own resource.
func (k Kind[S, L]) admit(spec *S, m check.Mode) (Target, error) {
	if err := k.validate(spec, m); err != nil {
		return Target{}, err
	}
	t := Target{Kind: k.Name}
	t.Cluster, t.Name = k.Locate(spec)
	if k.Find == nil {
		t.ID = t.Cluster
	}
	return t, check.Args(func(v check.V) {
		if k.Name != ClusterKind {
			v.NeedID("clusterId", t.Cluster)
		}
		v.Required("name", t.Name != "" || k.Find == nil)
	})
}

func (k Kind[S, L]) read(ctx context.Context, run *Run, want *S) (L, error) {
	if run.memo.ID != "" {
		return k.Get(ctx, run, want)
	}
	live, err := k.Find(ctx, run, want)
	if err == nil {
		run.memo.ID, _ = k.Describe(live)
	}
	return live, err
}

func isAbsent(err error) bool {
	_, absent := errors.AsType[*absentError](err)
	return absent
}

func (k Kind[S, L]) job(look func(context.Context, *Run) (State, *Step, error)) Job {
	return Job{Look: look, Task: k.Task, Glance: k.Glance, Exclusive: k.Exclusive}
}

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
