package apply

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// Verb is a changing call whose arguments, of type A, fit in a token: a scale,
// a delete, a reboot. Kind, Name and the JSON of A are part of the token's
// format, so A is a type of the service's own, with explicit tags.
type Verb[A any] struct {
	Kind, Name string
	// Job checks the IDs and the arguments, which may come from a token, and
	// returns the work.
	Job func(Target, A) (Job, error)
	// NeedsCaller is for a write that a token must never send: a purchase, or
	// one whose secrets A leaves out with `json:"-"`. Resume then only follows
	// a write that was made.
	NeedsCaller bool
}

// Start begins the verb on a resource. For a cluster, clusterID is empty.
func (v Verb[A]) Start(ctx context.Context, e *Engine, clusterID, id string, args A) (*clusterkit.Operation, error) {
	t, args := Target{Kind: v.Kind, Cluster: clusterID, ID: id}, shape.Clone(args)
	job, err := v.Job(t, args)
	if err != nil {
		return nil, err
	}
	if err := check.Spec(&args, check.Create, func(*A, check.V) {}).Err(); err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(args)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", clusterkit.ErrInvalid, err)
	}
	run := e.newRun(memo{Target: t, Verb: v.Name, Args: encoded}, job)
	run.secrets = secretsOf(&args)
	return e.start(ctx, run)
}

// Resumable is a Verb of any arguments.
type Resumable interface {
	resume(memo) (job Job, known bool, err error)
}

func (v Verb[A]) resume(m memo) (Job, bool, error) {
	if m.Kind != v.Kind || m.Verb != v.Name {
		return Job{}, false, nil
	}
	var args A
	if json.Unmarshal(m.Args, &args) != nil {
		return Job{}, true, check.Invalid("token", "is damaged")
	}
	if v.NeedsCaller && !m.Done && len(m.Accepted)+len(m.Unclear) == 0 {
		return Job{}, true, check.Invalid("token", "is of a %s that was still queued, and a token never sends one; check that it was not sent since, and make the call again", v.Name)
	}
	job, err := v.Job(m.Target, args)
	return job, true, err
}

// Resume is the body of a client's Resume method. It makes no request.
func (e *Engine) Resume(token string, verbs ...Resumable) (*clusterkit.Operation, error) {
	m, err := e.parseToken("token", token)
	if err != nil {
		return nil, err
	}
	if m.Spec != "" {
		return nil, check.Invalid("token", "is of work that needs its spec: repeat the call (Ensure, for a create) with the token in ApplyOptions.Resume")
	}
	for _, v := range verbs {
		job, known, err := v.resume(m)
		if err != nil {
			return nil, err
		}
		if known {
			run := e.newRun(m, job)
			run.resumed = true
			return e.restore(run)
		}
	}
	return nil, check.Invalid("token", "is of an operation (%.40s %.40s) that this release does not know", m.Verb, m.Kind)
}

// StartWithSpec begins work that needs its spec, and so goes on through
// ApplyOptions.Resume. spec points to the copy that job uses.
func StartWithSpec[S any](ctx context.Context, e *Engine, verb string, t Target, spec *S, token string, job Job) (*clusterkit.Operation, error) {
	run, _, err := runWithSpec(e, verb, t, spec, token, job)
	if err != nil {
		return nil, err
	}
	return e.start(ctx, run)
}

// runWithSpec also returns the ID of a token whose resource cannot be told
// from t until that has been found.
func runWithSpec[S any](e *Engine, verb string, t Target, spec *S, token string, job Job) (run *Run, tokenID string, err error) {
	encoded, err := json.Marshal(spec) // secrets marshal as "[redacted]"
	if err != nil {
		return nil, "", fmt.Errorf("%w: %w", clusterkit.ErrInvalid, err)
	}
	m := memo{Target: t, Verb: verb, Spec: digest(encoded, 9)}
	resumed := false
	if token != "" {
		old, err := e.parseToken("Resume", token)
		same := old.Verb == verb && old.Spec == m.Spec && old.Name == t.Name
		switch differ := func(a, b string) bool { return a != "" && b != "" && a != b }; {
		case err != nil:
			return nil, "", err
		case old.Kind != t.Kind || old.Cluster != t.Cluster || differ(old.Name, t.Name) || differ(old.ID, t.ID):
			return nil, "", otherResource(old.Target)
		case same && (!old.Done || verb != applyVerb):
			m, resumed = old, true
		case same: // the resource may have drifted since, so only this much is remembered
			m.Repeat = true
		case old.Name == "":
			tokenID = old.ID
		}
	}
	run = e.newRun(m, job)
	run.secrets, run.resumed = secretsOf(spec), resumed
	return run, tokenID, nil
}

func otherResource(t Target) error {
	return check.Invalid("Resume", "is a token of another resource (%.200s)", t)
}

func secretsOf[S any](spec *S) []string {
	var secrets []string
	shape.Leaves(reflect.ValueOf(spec), "", func(_ string, leaf reflect.Value) {
		if secret, ok := reflect.TypeAssert[clusterkit.Secret](leaf); ok {
			secrets = append(secrets, secret.Reveal())
		}
	})
	return secrets
}
