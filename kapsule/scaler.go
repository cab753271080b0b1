package kapsule

import (
	"context"

	"github.com/scaleway/scaleway-sdk-go/api/k8s/v1"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// Scaler returns the view of the pools that is the same on every service.
// Removing a node destroys its machine and ends its billing.
func (c *Client) Scaler() clusterkit.Scaler { return scaler{c} }

type scaler struct{ client *Client }

func (s scaler) Pools(ctx context.Context, clusterID string) ([]clusterkit.PoolSummary, error) {
	pools, err := s.client.ListPools(ctx, clusterID, ListPoolsOptions{})
	return shape.Map(pools, func(p PoolInfo) clusterkit.PoolSummary {
		managed := p.Spec.NodeType != externalNodes
		return clusterkit.PoolSummary{
			ID: p.ID, Name: p.Spec.Name,
			Size: *p.Spec.Size, Min: *p.Spec.MinSize, Max: *p.Spec.MaxSize,
			Autoscaling: *p.Spec.Autoscaling, CanGrow: managed, CanShrink: managed,
		}
	}), err
}

func (s scaler) Nodes(ctx context.Context, clusterID, poolID string) ([]clusterkit.NodeSummary, error) {
	if err := s.client.barePair(&clusterID, "poolID", &poolID); err != nil {
		return nil, err
	}
	nodes, err := s.client.readNodes(ctx, clusterID, ListNodesOptions{PoolID: poolID})
	if err != nil {
		return nil, err
	}
	// Only the pool tells the type and the zone. An unknown pool lists as empty too.
	pool, err := s.client.readPool(ctx, clusterID, poolID)
	if err != nil && (len(nodes) == 0 || !unreadable(err)) {
		return nil, err
	}
	return shape.Map(nodes, func(n *k8s.Node) clusterkit.NodeSummary { return nodeSummary(new(shape.Value(pool)), n) }), nil
}

// nodeSummary never says Outdated: a node has no version or revision.
func nodeSummary(pool *k8s.Pool, w *k8s.Node) clusterkit.NodeSummary {
	return clusterkit.NodeSummary{
		ID: w.ID, Name: w.Name, State: string(w.Status),
		Ready: w.Status == k8s.NodeStatusReady, Failed: nodeFailed(w),
		ProviderID: w.ProviderID, PoolID: w.PoolID, MachineType: pool.NodeType, Zone: string(pool.Zone),
		Message: shape.Value(w.ErrorMessage), CreatedAt: shape.Value(w.CreatedAt),
	}
}

func (s scaler) Scale(ctx context.Context, clusterID, poolID string, size int, o clusterkit.ScaleOptions) (*clusterkit.Operation, error) {
	return s.client.ScalePool(ctx, clusterID, poolID, size, o)
}

func (s scaler) RemoveNodes(ctx context.Context, clusterID, poolID string, nodeIDs []string, o clusterkit.RemoveOptions) (*clusterkit.Operation, error) {
	return s.client.RemoveNodes(ctx, clusterID, poolID, nodeIDs, o)
}
