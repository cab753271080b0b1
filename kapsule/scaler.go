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
		managed := p.Spec.NodeType != "external"
		return clusterkit.PoolSummary{
			ID: p.ID, Name: p.Spec.Name,
			Size: *p.Spec.Size, Min: *p.Spec.MinSize, Max: *p.Spec.MaxSize,
			Autoscaling: *p.Spec.Autoscaling, CanGrow: managed, CanShrink: managed,
		}
	}), err
}

func (s scaler) Nodes(ctx context.Context, clusterID, poolID string) ([]clusterkit.NodeSummary, error) {
	if err := s.client.bare("poolID", &poolID); err != nil {
		return nil, err
	}
	nodes, err := s.client.ListNodes(ctx, clusterID, ListNodesOptions{PoolID: poolID})
	if err == nil && len(nodes) == 0 { // an unknown pool lists as empty too
		_, err = s.client.GetPool(ctx, clusterID, poolID)
	}
	return shape.Map(nodes, func(n NodeInfo) clusterkit.NodeSummary {
		return clusterkit.NodeSummary{ID: n.ID, Name: n.Name, State: n.State, Ready: n.State == string(k8s.NodeStatusReady)}
	}), err
}

func (s scaler) Scale(ctx context.Context, clusterID, poolID string, size int, o clusterkit.ScaleOptions) (*clusterkit.Operation, error) {
	return s.client.ScalePool(ctx, clusterID, poolID, size, o)
}

func (s scaler) RemoveNodes(ctx context.Context, clusterID, poolID string, nodeIDs []string, o clusterkit.RemoveOptions) (*clusterkit.Operation, error) {
	return s.client.RemoveNodes(ctx, clusterID, poolID, nodeIDs, o)
}
