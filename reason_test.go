package clusterkit_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/clusterkit/clusterkit"
)

func TestReason(t *testing.T) {
	for want, err := range map[string]error{
		"":                 nil,
		"NoCapacity":       fmt.Errorf("pool: %w", &clusterkit.OperationError{Class: clusterkit.ErrNoCapacity}),
		"Failed":           &clusterkit.OperationError{},
		"Refused":          &clusterkit.APIError{},
		"Invalid":          &clusterkit.ValidationError{},
		"Unsupported":      errors.ErrUnsupported,
		"OutcomeUnknown":   errors.Join(clusterkit.ErrNotAllowed, clusterkit.ErrOutcomeUnknown, context.Canceled),
		"DeadlineExceeded": context.DeadlineExceeded,
		"Unknown":          errors.New("other"),
	} {
		if got := clusterkit.Reason(err); got != want {
			t.Errorf("Reason(%v) = %q; want %q", err, got, want)
		}
	}
}
