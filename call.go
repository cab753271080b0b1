package clusterkit

import (
	"context"

	"github.com/clusterkit/clusterkit/internal/ctxvalue"
)

// Call says what a request is for, to a RoundTripper that traces or audits.
type Call struct {
	Service    string // the package's name, such as "kapsule"
	Name       string // the vendor's name for the operation
	ClusterID  string // empty where the request concerns no cluster, or the ID is not known yet
	ResourceID string // likewise
	Write      bool   // the request changes something
	Attempt    int    // from 1
}

// CallFrom returns the call that a request's context belongs to.
func CallFrom(ctx context.Context) (Call, bool) { return ctxvalue.From[Call](ctx) }
