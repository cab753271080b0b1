package clusterkit

import "net/url"

// Request is a call that the library does not model, for a client's Do method.
// It is signed, retried, limited and logged like any other.
type Request struct {
	// Action is the operation's name, which Alibaba's services need.
	Action string
	// Method is the HTTP method of a REST call. The default is GET.
	Method string
	// Path is the path of a REST call, from the first slash and already
	// escaped, with no query.
	Path string
	// Query holds the parameters of the URL.
	Query url.Values
	// Body is sent as JSON, or as form parameters to eflo and emr.
	Body any
	// Idempotent lets a write be sent again after an unclear failure. Without
	// it such a failure is [ErrOutcomeUnknown].
	Idempotent bool
}
