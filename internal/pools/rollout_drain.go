package pools

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// explainer is a Drainer that can say why a node is not drained yet.
type explainer interface {
	Waiting(node clusterkit.NodeSummary) string
}

// restore undoes, once, what a rollout in the other direction did to the
// survivor's nodes.
func (r *rollout[S, L]) restore(ctx context.Context, v survey) error {
	if drainer := r.options.Rollout.Drainer; drainer != nil && !r.vars.Restored && v.survivor != nil {
		for _, n := range v.survivor.nodes {
			if err := drainer.Restore(ctx, n.Summary()); err != nil {
				return err
			}
		}
	}
	r.vars.Restored = true
	return nil
}

// drain empties the batch, and makes its removal the next step once that is done.
func (r *rollout[S, L]) drain(ctx context.Context, v survey, from member, batch []Node) (engine.Progress, error) {
	if err := r.avoid(ctx, v); err != nil {
		return drainerTrouble("keep new pods off the nodes of "+from.Name, err)
	}
	held, err := r.drainAll(ctx, batch)
	switch {
	case err != nil:
		return drainerTrouble(held, err)
	case held != "":
		return engine.Progress{Step: held}, nil
	}
	r.vars.Step = step{Do: remove, ID: from.ID, Name: from.Name, Nodes: shape.Map(batch, nodeID)}
	return engine.Progress{}, nil
}

func (r *rollout[S, L]) avoid(ctx context.Context, v survey) error {
	if drainer := r.options.Rollout.Drainer; drainer != nil && !r.vars.Avoided {
		for _, m := range v.outgoing {
			for _, n := range m.nodes {
				if err := drainer.Avoid(ctx, n.Summary()); err != nil {
					return err
				}
			}
		}
		r.vars.Avoided = true
	}
	return nil
}

// drainAll says which node holds the removal up, or returns "" if none does.
func (r *rollout[S, L]) drainAll(ctx context.Context, nodes []Node) (held string, err error) {
	drainer := r.options.Rollout.Drainer
	if drainer == nil {
		return "", nil
	}
	for _, n := range nodes {
		done, err := drainer.Drain(ctx, n.Summary())
		if done && err == nil {
			continue
		}
		what := "drain node " + n.ID
		if n.Name != "" && n.Name != n.ID {
			what += " (" + n.Name + ")"
		}
		if err != nil {
			return what, err
		}
		if e, ok := drainer.(explainer); ok && e.Waiting(n.Summary()) != "" {
			what += ": " + e.Waiting(n.Summary())
		}
		held = cmp.Or(held, what)
	}
	return held, nil
}

// drainerTrouble pauses the rollout, or reports that it could not look.
func drainerTrouble(step string, err error) (engine.Progress, error) {
	progress := engine.Progress{Step: step}
	if errors.Is(err, clusterkit.ErrPaused) {
		progress.Paused, progress.Message = true, err.Error()
		return progress, nil
	}
	return progress, fmt.Errorf("%s: %w", step, err)
}
