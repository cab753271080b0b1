package cce

import (
	"context"
	"slices"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// Scaler returns the view of the pools that is the same on every service.
// Removing a node destroys its server and ends its billing.
func (c *Client) Scaler() clusterkit.Scaler { return scaler{c} }

type scaler struct{ client *Client }

func (s scaler) Pools(ctx context.Context, clusterID string) ([]clusterkit.PoolSummary, error) {
	if err := check.IDs("clusterID", clusterID); err != nil {
		return nil, err
	}
	pools, err := s.client.readPools(ctx, clusterID)
	return shape.Map(pools, func(w *wirePool) clusterkit.PoolSummary {
		a := w.Spec.Autoscaling
		return clusterkit.PoolSummary{
			ID: w.Metadata.UID, Name: w.Metadata.Name, Size: w.Spec.Count, Min: a.Min, Max: a.Max,
			Autoscaling: a.Enable, CanGrow: w.obstacle() == nil, CanShrink: !w.prepaid(),
		}
	}), err
}

func (s scaler) Nodes(ctx context.Context, clusterID, poolID string) ([]clusterkit.NodeSummary, error) {
	if err := check.IDs("clusterID", clusterID, "poolID", poolID); err != nil {
		return nil, err
	}
	nodes, err := s.client.readNodes(ctx, clusterID)
	nodes = slices.DeleteFunc(nodes, func(w *wireNode) bool { return w.poolID() != poolID })
	if err != nil {
		return nil, err
	}
	template := &wireMachine{}
	switch pool, err := s.client.readPool(ctx, clusterID, poolID); {
	case err == nil:
		template = pool.Spec.Template
	case len(nodes) == 0 || unlessDenied(err) != nil: // an unknown pool has no nodes either
		return nil, err
	}
	return shape.Map(nodes, func(w *wireNode) clusterkit.NodeSummary { return w.summary(template) }), nil
}

func (s scaler) Scale(ctx context.Context, clusterID, poolID string, size int, o clusterkit.ScaleOptions) (*clusterkit.Operation, error) {
	return s.client.ScaleNodePool(ctx, clusterID, poolID, size, o)
}

func (s scaler) RemoveNodes(ctx context.Context, clusterID, poolID string, nodeIDs []string, o clusterkit.RemoveOptions) (*clusterkit.Operation, error) {
	return s.client.RemoveNodes(ctx, clusterID, poolID, nodeIDs, o)
}
