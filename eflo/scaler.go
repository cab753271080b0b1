package eflo

import (
	"context"
	"errors"
	"fmt"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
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
	if err != nil {
		return nil, err
	}
	// An unknown group lists as empty too. With nodes, the group only tells which are outdated.
	group, err := s.client.readGroup(ctx, clusterID, poolID)
	if err != nil && (len(nodes) == 0 || !unreadable(err) && !errors.Is(err, clusterkit.ErrNotFound)) {
		return nil, err
	}
	return shape.Map(nodes, func(n wireNode) clusterkit.NodeSummary { return n.summary(group.ImageID) }), nil
}

// summary has no ProviderID, which Lingjun does not tell.
func (w *wireNode) summary(groupImageID string) clusterkit.NodeSummary {
	return clusterkit.NodeSummary{
		ID: w.NodeID, Name: w.Hostname, State: w.OperatingState, Ready: w.condition() == ready, Failed: w.faulty(), Message: w.explanation(),
		PoolID: w.NodeGroupID, MachineType: w.MachineType, Zone: w.ZoneID, CreatedAt: alibaba.Time(w.CreateTime),
		Outdated: w.ImageID != "" && groupImageID != "" && w.ImageID != groupImageID,
	}
}

func (scaler) Scale(context.Context, string, string, int, clusterkit.ScaleOptions) (*clusterkit.Operation, error) {
	return nil, fmt.Errorf("%s: %w: a node group has no count; attach named nodes with AttachNodes, or detach them with RemoveNodes", service, errors.ErrUnsupported)
}

func (s scaler) RemoveNodes(ctx context.Context, clusterID, poolID string, nodeIDs []string, o clusterkit.RemoveOptions) (*clusterkit.Operation, error) {
	return s.client.RemoveNodes(ctx, clusterID, poolID, nodeIDs, o)
}
