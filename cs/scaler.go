package cs

import (
	"context"
	"errors"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// Scaler returns the view of the pools that is the same on every service.
// Removing a node releases its instance and ends its billing, unless it is a
// subscription. A pool that is autoscaled, or not of ECS instances, can neither
// grow nor shrink through Scale.
func (c *Client) Scaler() clusterkit.Scaler { return scaler{c} }

type scaler struct{ client *Client }

func (s scaler) Pools(ctx context.Context, clusterID string) ([]clusterkit.PoolSummary, error) {
	if err := check.IDs("clusterID", clusterID); err != nil {
		return nil, err
	}
	pools, err := s.client.readPools(ctx, clusterID, "")
	return shape.Map(pools, func(w *wirePool) clusterkit.PoolSummary {
		bounds, sizable := shape.Value(w.ScalingConfig), w.ecs() && !w.autoscaled()
		return clusterkit.PoolSummary{
			ID: w.ID, Name: w.NodePoolName,
			Size: w.size(), Min: shape.Value(bounds.MinSize), Max: shape.Value(bounds.MaxSize),
			Autoscaling: w.autoscaled(), CanGrow: sizable, CanShrink: sizable,
		}
	}), err
}

func (s scaler) Nodes(ctx context.Context, clusterID, poolID string) ([]clusterkit.NodeSummary, error) {
	if err := poolIDs(clusterID, &poolID); err != nil {
		return nil, err
	}
	w, err := s.client.readPool(ctx, clusterID, poolID)
	if unavailableToCaller(err) && !errors.Is(err, clusterkit.ErrNotFound) { // the nodes tell most by themselves
		w, err = &wirePool{NodePool: NodePool{ClusterID: clusterID}, ID: poolID}, nil
	}
	if err != nil {
		return nil, err
	}
	nodes, err := s.client.poolNodes(ctx, w)
	if err != nil {
		return nil, err
	}
	var vswitches []wireVSwitch
	if len(nodes) > 0 {
		vswitches = s.client.vpc.zones(ctx, w.VSwitchIDs)
	}
	return shape.Map(nodes, func(n wireNode) clusterkit.NodeSummary {
		summary := s.client.nodeSummary(n, w)
		summary.Zone = zoneOf(n.IPAddresses, vswitches)
		return summary
	}), nil
}

func (s scaler) Scale(ctx context.Context, clusterID, poolID string, size int, o clusterkit.ScaleOptions) (*clusterkit.Operation, error) {
	return s.client.ScaleNodePool(ctx, clusterID, poolID, size, o)
}

func (s scaler) RemoveNodes(ctx context.Context, clusterID, poolID string, nodeIDs []string, o clusterkit.RemoveOptions) (*clusterkit.Operation, error) {
	return s.client.RemoveNodes(ctx, clusterID, poolID, nodeIDs, o)
}
