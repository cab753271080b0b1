package apply

import (
	"context"
	"errors"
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
