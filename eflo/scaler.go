package eflo

import (
	"context"
	"errors"
	"fmt"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// Scaler returns the view of the node groups that is the same on every
// service. A group has no count, so Scale is [errors.ErrUnsupported]. Removing
// a node detaches it with no drain, and its billing goes on.
func (c *Client) Scaler() clusterkit.Scaler { return scaler{c} }

type scaler struct{ client *Client }

func (s scaler) Pools(ctx context.Context, clusterID string) ([]clusterkit.PoolSummary, error) {
	groups, err := s.client.ListNodeGroups(ctx, clusterID, ListNodeGroupsOptions{})
	return shape.Map(groups, func(g NodeGroupInfo) clusterkit.PoolSummary {
		return clusterkit.PoolSummary{ID: g.ID, Name: g.Spec.NodeGroupName, Size: g.NodeCount}
	}), err
}

func (s scaler) Nodes(ctx context.Context, clusterID, poolID string) ([]clusterkit.NodeSummary, error) {
	if err := check.IDs("clusterID", clusterID, "poolID", poolID); err != nil {
		return nil, err
	}
	nodes, err := s.client.readNodes(ctx, clusterID, ListNodesOptions{NodeGroupID: poolID})
	if err == nil && len(nodes) == 0 { // an unknown group lists as empty too
		_, err = s.client.readGroup(ctx, clusterID, poolID)
	}
	return shape.Map(nodes, func(n wireNode) clusterkit.NodeSummary {
		return clusterkit.NodeSummary{ID: n.NodeID, Name: n.Hostname, State: n.OperatingState, Ready: n.OperatingState == nodeInUse}
	}), err
}

func (scaler) Scale(context.Context, string, string, int, clusterkit.ScaleOptions) (*clusterkit.Operation, error) {
	return nil, fmt.Errorf("%s: %w: a node group has no count; attach named nodes with AttachNodes, or detach them with RemoveNodes", service, errors.ErrUnsupported)
}

func (s scaler) RemoveNodes(ctx context.Context, clusterID, poolID string, nodeIDs []string, o clusterkit.RemoveOptions) (*clusterkit.Operation, error) {
	return s.client.RemoveNodes(ctx, clusterID, poolID, nodeIDs, o)
}
