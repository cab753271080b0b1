package clusterkit

import (
	"errors"
	"fmt"
	"strings"
)

// The classes of error, for errors.Is. What a service cannot do at all is
// [errors.ErrUnsupported].
var (
	// ErrInvalid is input that the library or the service refuses.
	ErrInvalid = errors.New("invalid")
	// ErrNotFound is a resource that does not exist.
	ErrNotFound = errors.New("not found")
	// ErrExists is a name that is taken.
	ErrExists = errors.New("already exists")
	// ErrAmbiguous is a name that several resources have.
	ErrAmbiguous = errors.New("ambiguous")
	// ErrBusy is a refusal that passes when other work ends. It may be retried.
	ErrBusy = errors.New("busy")
	// ErrThrottled is a rate limit. It may be retried.
	ErrThrottled = errors.New("throttled")
	// ErrQuota is a limit of the account, its balance included.
	ErrQuota = errors.New("quota exceeded")
	// ErrNoCapacity is a machine or disk that is out of stock.
	ErrNoCapacity = errors.New("no capacity")
	// ErrUnauthorized is credentials that are missing or not accepted.
	ErrUnauthorized = errors.New("unauthorized")
	// ErrForbidden is a permission that the credentials lack.
	ErrForbidden = errors.New("forbidden")
	// ErrUnavailable is a service that failed or could not be reached, on a
	// request that is safe to repeat. It may be retried.
	ErrUnavailable = errors.New("unavailable")
	// ErrOutcomeUnknown is a write that may or may not have been carried out,
	// and whose effect does not show. Look before sending it again.
	ErrOutcomeUnknown = errors.New("outcome unknown")
	// ErrNotAllowed is a change that needs an option that was not given, or
	// that cannot be made in place.
	ErrNotAllowed = errors.New("not allowed")
	// ErrPaused is work that waits for a person. The operation can be waited
	// for again.
	ErrPaused = errors.New("paused")
)

// APIError is a request that the service refused. It matches its Class.
type APIError struct {
	Service    string // the package's name, such as "kapsule"
	Call       string // the vendor's name for the operation
	Code       string // the service's error code, if it gave one
	Message    string // the service's words, less any secret
	RequestID  string // for the vendor's support
	StatusCode int    // the HTTP status
	Class      error  // such as ErrNotFound; nil for a code that is not known
}

// Error names the call, the code, the message and the request.
func (e *APIError) Error() string {
	text := joinSet(": ", e.Service, e.Call, classText(e.Class), e.Code, e.Message)
	if e.RequestID == "" {
		return fmt.Sprintf("%s (HTTP %d)", text, e.StatusCode)
	}
	return fmt.Sprintf("%s (HTTP %d, request %s)", text, e.StatusCode, e.RequestID)
}

// Unwrap returns the class.
func (e *APIError) Unwrap() error { return e.Class }

// OperationError is accepted work that failed. It matches its Class.
type OperationError struct {
	ResourceID string        // what was worked on; it may still exist, and be billed
	Code       string        // the service's code or state, if it gave one
	Message    string        // what went wrong
	Nodes      []NodeFailure // the nodes at fault, where they are known
	Class      error         // such as ErrNoCapacity; nil when no class fits
}

// NodeFailure is one node's part in an [OperationError].
type NodeFailure struct {
	ID      string // the node's ID
	Message string // the service's reason, or the node's state
}

// Error names the resource, the reason and the first ten nodes.
func (e *OperationError) Error() string {
	const named = 10
	text := joinSet(": ", joinSet(" ", e.ResourceID, "failed"), classText(e.Class), e.Code, e.Message)
	parts := []string{text}
	for _, n := range e.Nodes[:min(len(e.Nodes), named)] {
		parts = append(parts, joinSet(": ", "node "+n.ID, n.Message))
	}
	if len(e.Nodes) > named {
		parts = append(parts, fmt.Sprintf("and %d more nodes", len(e.Nodes)-named))
	}
	return strings.Join(parts, "; ")
}

// Unwrap returns the class.
func (e *OperationError) Unwrap() error { return e.Class }

// ValidationError lists the faults of a spec or of a call's arguments. After
// the first hundred, a last entry says that there are more. It matches
// [ErrInvalid].
type ValidationError struct {
	Fields []FieldError // in the order found
}

// FieldError is one fault.
type FieldError struct {
	Field   string // a path such as "dataDisks[1].size"; empty for the whole input
	Message string // the value, unless it is secret, and what is allowed
}

// Error lists the faults.
func (e *ValidationError) Error() string {
	faults := make([]string, len(e.Fields))
	for i, f := range e.Fields {
		faults[i] = joinSet(": ", fmt.Sprintf("%.500s", f.Field), fmt.Sprintf("%.2000s", f.Message))
	}
	return joinSet(": ", ErrInvalid.Error(), strings.Join(faults, "; "))
}

// Unwrap returns [ErrInvalid].
func (*ValidationError) Unwrap() error { return ErrInvalid }

func classText(class error) string {
	if class == nil {
		return ""
	}
	return class.Error()
}

// joinSet joins the parts that are not empty.
func joinSet(sep string, parts ...string) string {
	var set []string
	for _, p := range parts {
		if p != "" {
			set = append(set, p)
		}
	}
	return strings.Join(set, sep)
}
