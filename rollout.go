package clusterkit

import (
	"context"
	"time"
)

// Rollout says how a pool's machines are replaced. A new pool grows while the
// old one gives up its nodes, and the old one is deleted when it is empty.
// A rollout needs [ApplyOptions.AllowReplacement].
type Rollout struct {
	// MaxSurge is how many nodes may exist above the pool's size, and
	// MaxUnavailable how far the ready nodes may fall below it. If both are
	// zero, the surge is a quarter of the size, rounded up.
	MaxSurge, MaxUnavailable int
	// Outdated also replaces the pool for changes whose effect is
	// [NewNodesOnly], and for nodes that are known to be outdated.
	Outdated bool
	// OlderThan also replaces the pool if a node was made before this time.
	// It must be at least [Config.ReadLag] in the past.
	OlderThan time.Time
	// Drainer empties each old node before it is removed, and each node of a
	// pool that a topology prunes. Nil leaves the draining to the service.
	Drainer Drainer
}

// A Drainer moves pods off the nodes that a rollout or a prune removes. Each
// method may be called again for the same node. An error that matches
// [ErrPaused] pauses the operation.
//
// A Drainer may also have the method Waiting(node NodeSummary) string, which
// says why the last Drain of the node reported false. That goes in [Status.Step].
type Drainer interface {
	// Avoid makes pods prefer other nodes, and still lets them run here. It is
	// called for every old node before the first Drain.
	Avoid(ctx context.Context, node NodeSummary) error
	// Drain cordons the node and evicts its pods. It does not block, and is
	// called at each poll until it reports true.
	Drain(ctx context.Context, node NodeSummary) (done bool, err error)
	// Restore undoes Avoid and Drain for a node that is to stay after all. It
	// does nothing to other nodes.
	Restore(ctx context.Context, node NodeSummary) error
}
