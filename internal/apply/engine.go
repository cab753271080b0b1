// Package apply is the engine behind every changing call: read, wait until
// settled, diff, send the next step, repeat.
//
// A service describes work as a [Job], whose Look says what the live resource
// needs next. The engine does the rest: it takes turns, queues on a busy
// cluster, follows tasks, never sends an accepted step twice, looks for the
// effect of a write whose reply was lost, and keeps its memory in a token.
// [Kind] builds the jobs of Create, Update and Ensure from a [Table] of
// fields, and [Verb] names the others so that Resume can find them.
package apply

import (
	"context"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/wait"
)

// Engine runs the operations of one client.
type Engine struct {
	service, region string
	poll            clusterkit.Backoff
	pace            wait.Pace
	skipValidation  bool
	board           wait.Board
}

// NewEngine returns the engine of a client. cfg.Region must be the region in use.
func NewEngine(service string, cfg clusterkit.Config) *Engine {
	return &Engine{
		service:        service,
		region:         cfg.Region,
		poll:           cfg.Poll,
		pace:           wait.NewPace(cfg.Poll.Initial, cfg.Poll.Max),
		skipValidation: cfg.SkipValidation,
	}
}

// Enforce returns the faults as an error, less those that the Config skips.
func (e *Engine) Enforce(faults check.Faults) error {
	if e.skipValidation {
		faults = faults.Hard()
	}
	return faults.Err()
}

// ClusterKind is the Target.Kind of a cluster, whose own ID names its cluster.
const ClusterKind = "cluster"

// Target is the resource that an operation works on.
type Target struct {
	Kind    string `json:"kind"`
	Cluster string `json:"cluster,omitempty"` // empty for a cluster itself
	ID      string `json:"id,omitempty"`      // empty until it is found or made
	Name    string `json:"name,omitempty"`    // only where it goes by name
}

// State is what a look or a task shows. The zero State is "still working", so
// that nothing is done by default.
type State struct {
	Settled        bool // the service has stopped working on it
	Paused         bool // it waits for a person
	Word, Message  string
	Ready, Desired int
}

// Step is one write.
type Step struct {
	// Name tells the step from the operation's others. Once accepted, a name
	// is never sent again, so each of several deltas needs its own. Tokens
	// remember names: do not change one that was released.
	Name string
	// Fields are named in the error if the step is accepted but never shows.
	Fields []string
	// Send makes the write. It may first read, and return [Busy]. It must not
	// make a second write that is unsafe to repeat.
	Send func(context.Context) (Receipt, error)
	// Shows is for a step that leaves no difference to close, such as a reboot.
	// After an unclear failure, and before a resumed operation first sends it,
	// Shows looks for signs that it was carried out, and returns nil if there are none.
	Shows func(context.Context) (*Receipt, error)
	// Eager sends the step without waiting for the resource to settle.
	Eager bool
	// Patience is how long the step may take to show; a minute by default.
	Patience time.Duration
}

// Receipt is what the service answered to a step.
type Receipt struct {
	ID    string // of the resource, if the step made it
	Task  string // to follow before the next look, if there is one
	State State  // if the reply tells
}

// Job is the work of one operation.
type Job struct {
	// Look reads the resource and returns the step that it needs, if any. It
	// goes on returning a step that was sent for as long as the effect does not
	// show. The job is done when the State is settled and there is no step.
	//
	// These errors end the job: *clusterkit.OperationError, ErrNotFound,
	// ErrInvalid, ErrExists, ErrAmbiguous, ErrNotAllowed, ErrOutcomeUnknown and
	// errors.ErrUnsupported. Any other means "could not look".
	Look func(context.Context, *Run) (State, *Step, error)
	// Task reads the task of a Receipt: settled when it has succeeded, an
	// *clusterkit.OperationError when it has failed, and ErrNotFound when the
	// service does not know it.
	Task func(ctx context.Context, run *Run, id string) (State, error)
	// Glance, if set, is a shared read that stands in for Task while other
	// waits watch the cluster. Task is then read only when Glance is settled,
	// or now and then.
	Glance func(context.Context, *Run) (State, error)
	// Exclusive jobs of one cluster take turns: one step and its task at a
	// time. The others join the line only after a refusal.
	Exclusive bool
}

// start makes the first poll, as every changing call does.
func (e *Engine) start(ctx context.Context, run *Run) (*clusterkit.Operation, error) {
	op := clusterkit.NewOperation(run.poll, e.poll)
	if _, err := op.Poll(ctx); err != nil {
		return nil, err
	}
	return op, nil
}

// restore returns an operation that has its token's status, without a request.
func (e *Engine) restore(run *Run) (*clusterkit.Operation, error) {
	primed := false
	op := clusterkit.NewOperation(func(ctx context.Context) (clusterkit.Status, error) {
		if primed {
			return run.poll(ctx)
		}
		primed = true
		return run.status(run.memo.Done, time.Nanosecond), nil
	}, e.poll)
	_, err := op.Poll(context.Background())
	return op, err
}
