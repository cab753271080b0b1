// Package handoff holds what package clusterkit and the engine pass each other
// through a context, so that none of it is exported API.
package handoff

import (
	"context"
	"sync/atomic"
)

// Journal goes from a journal's Start to the one changing call that it makes.
type Journal struct {
	Token string
	// Save stores the token, unless it is the one that was stored last.
	Save func(ctx context.Context, token string) error
	// Taken is set by the call that the journal belongs to.
	Taken atomic.Bool
}

// Poll comes back from one poll, with what a status has no room for.
type Poll[Part any] struct {
	Parts []Part
	// Skipped says that the status came from a token, so a wait polls at once.
	Skipped bool
}
