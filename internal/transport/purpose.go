package transport

import (
	"context"
	"slices"

	"github.com/clusterkit/clusterkit/internal/ctxvalue"
)

// Purpose says what the requests of a context are for.
type Purpose struct {
	ClusterID, ResourceID string
	// Resource and Fields are what a write changes, for its log line.
	Resource string
	Fields   []string
	// Secrets are kept out of errors, should the service echo them.
	Secrets []string
	// BeforeWrite is called before each attempt at a write. If it fails, the
	// attempt is not made.
	BeforeWrite func(ctx context.Context, unsafe bool) error
}

// WithPurpose returns a context whose requests are for p.
func WithPurpose(ctx context.Context, p Purpose) context.Context { return ctxvalue.With(ctx, p) }

// About returns a context whose requests concern this resource, for
// clusterkit.CallFrom. A list has no resourceID, and a cluster is its own.
func About(ctx context.Context, clusterID, resourceID string) context.Context {
	p := purposeOf(ctx)
	p.ClusterID, p.ResourceID = clusterID, resourceID
	return WithPurpose(ctx, p)
}

// Hiding returns a context whose errors leave out these values too, for a write
// that sends back hidden values which its spec does not have.
func Hiding(ctx context.Context, values ...string) context.Context {
	p := purposeOf(ctx)
	p.Secrets = slices.Concat(p.Secrets, values)
	return WithPurpose(ctx, p)
}

func purposeOf(ctx context.Context) Purpose {
	p, _ := ctxvalue.From[Purpose](ctx)
	return p
}
