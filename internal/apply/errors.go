package apply

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/check"
)

// String names the resource for a message.
func (t Target) String() string {
	if t.Name != "" {
		return fmt.Sprintf("%s %q", t.Kind, t.Name)
	}
	return t.Kind + " " + cmp.Or(t.ID, t.Cluster)
}

// absentError is a name that nothing has, as opposed to a parent that is missing.
type absentError struct{ target Target }

func (e *absentError) Error() string { return fmt.Sprintf("%s: %v", e.target, clusterkit.ErrNotFound) }

func (*absentError) Unwrap() error { return clusterkit.ErrNotFound }

// Named returns the one item with exactly this name; the services' name
// filters match more. Its ErrNotFound is the one that makes Ensure create.
func Named[T any](kind, name string, items []T, identify func(T) (id, name string)) (T, error) {
	var found T
	var ids []string
	for _, item := range items {
		if id, itemName := identify(item); itemName == name {
			found, ids = item, append(ids, id)
		}
	}
	var zero T
	switch t := (Target{Kind: kind, Name: name}); {
	case name == "":
		return zero, check.Invalid("name", "is required")
	case len(ids) == 0:
		return zero, &absentError{t}
	case len(ids) > 1:
		return zero, fmt.Errorf("%s: %w: it is the name of %s", t, clusterkit.ErrAmbiguous, strings.Join(ids, " and "))
	}
	return found, nil
}

// NotFound is for a resource whose absence the service shows without an error.
func NotFound(kind, id string) error {
	return fmt.Errorf("%s %s: %w", kind, id, clusterkit.ErrNotFound)
}

// ElsewhereError is a resource of another cluster than the call names, which a
// service cannot tell where its call takes no cluster. A read takes it as
// ErrNotFound, but a delete must not take it as gone.
type ElsewhereError struct{ Kind, ID, ClusterID string }

func (e *ElsewhereError) Error() string {
	return fmt.Sprintf("%s %s: %v here; it is in cluster %s", e.Kind, e.ID, clusterkit.ErrNotFound, e.ClusterID)
}

// Unwrap returns ErrNotFound.
func (*ElsewhereError) Unwrap() error { return clusterkit.ErrNotFound }

// NotAllowed refuses a change before anything is sent.
func NotAllowed(format string, args ...any) error {
	return fmt.Errorf("%w: %s", clusterkit.ErrNotAllowed, fmt.Sprintf(format, args...))
}

// Busy is for a Step.Send that sees that the cluster cannot take it yet. The
// operation queues, as it does when the service refuses.
func Busy(format string, args ...any) error {
	return fmt.Errorf("%w: %s", clusterkit.ErrBusy, fmt.Sprintf(format, args...))
}

// Failed is accepted work that ended in the given state or code.
func Failed(code, format string, args ...any) *clusterkit.OperationError {
	return &clusterkit.OperationError{Code: code, Message: fmt.Sprintf(format, args...)}
}

// ScaleArgs are the arguments of every service's scale verb.
type ScaleArgs struct {
	Size     int  `json:"size"`
	Override bool `json:"override,omitempty"`
}

// NewScaleArgs returns the arguments of a call.
func NewScaleArgs(size int, o clusterkit.ScaleOptions) ScaleArgs {
	return ScaleArgs{Size: size, Override: o.OverrideAutoscaler}
}

// Check refuses a size that no service takes, and that could overflow on the wire.
func (a ScaleArgs) Check() error {
	return check.Args(func(v check.V) { check.Range(v, "size", &a.Size, 0, 1_000_000) })
}

// Permit refuses to resize a pool that an autoscaler owns, unless asked to.
func (a ScaleArgs) Permit(t Target, autoscaling bool) error {
	if autoscaling && !a.Override {
		return NotAllowed("%s: size belongs to its autoscaler; set ScaleOptions.OverrideAutoscaler to resize it all the same", t)
	}
	return nil
}
