package emr

import (
	"context"
	"errors"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// Scaler returns the view of the node groups that is the same on every service.
// A MASTER group can neither grow nor shrink, and a CORE group only grows.
// No Subscription group shrinks. Removing a node releases its instance and
// ends its billing.
func (c *Client) Scaler() clusterkit.Scaler { return scaler{c} }

type scaler struct{ client *Client }

func (s scaler) Pools(ctx context.Context, clusterID string) ([]clusterkit.PoolSummary, error) {
	groups, err := s.client.ListNodeGroups(ctx, clusterID, ListNodeGroupsOptions{})
	return shape.Map(groups, func(g NodeGroupInfo) clusterkit.PoolSummary {
		least, most := g.Spec.AutoScalingPolicy.bounds()
		if g.ManagedBy != nil {
			least, most = g.ManagedBy.bounds()
		}
		return clusterkit.PoolSummary{
			ID: g.ID, Name: g.Spec.NodeGroupName,
			Size: *g.Spec.NodeCount, Min: least, Max: most, Autoscaling: g.Spec.AutoScalingPolicy.on() || g.ManagedBy != nil,
			CanGrow: g.Spec.NodeGroupType.grows(), CanShrink: g.Spec.shrinks(),
		}
	}), err
}

func (s scaler) Nodes(ctx context.Context, clusterID, poolID string) ([]clusterkit.NodeSummary, error) {
	if err := checkGroupIDs(clusterID, poolID); err != nil {
		return nil, err
	}
	nodes, err := s.client.readNodes(ctx, clusterID, ListNodesOptions{NodeGroupID: poolID})
	if err != nil {
		return nil, err
	}
	// An unknown group lists as empty too. Where there are nodes, the group only tells which are outdated.
	group, err := s.client.readGroup(ctx, clusterID, poolID)
	if err != nil && (len(nodes) == 0 || !unreadable(err) && !errors.Is(err, clusterkit.ErrNotFound)) {
		return nil, err
	}
	return group.live(clusterID).summaries(nodes), nil
}

func (g *liveGroup) summaries(nodes []wireNode) []clusterkit.NodeSummary {
	types := g.spec.InstanceTypes
	if g.onACK {
		types = nil
	}
	return shape.Map(nodes, func(n wireNode) clusterkit.NodeSummary { return n.summary(types) })
}

func (s scaler) Scale(ctx context.Context, clusterID, poolID string, size int, o clusterkit.ScaleOptions) (*clusterkit.Operation, error) {
	return s.client.ScaleNodeGroup(ctx, clusterID, poolID, size, o)
}

func (s scaler) RemoveNodes(ctx context.Context, clusterID, poolID string, nodeIDs []string, o clusterkit.RemoveOptions) (*clusterkit.Operation, error) {
	return s.client.RemoveNodes(ctx, clusterID, poolID, nodeIDs, o)
}
