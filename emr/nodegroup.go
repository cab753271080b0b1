package emr

import (
	"context"
	"slices"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// NodeGroupInfo is a node group as the service reports it.
type NodeGroupInfo struct {
	ID string
	// State is [GroupRunning] when the group is idle. It can stay busy for a quarter
	// of an hour after new nodes run.
	State string
	// Spec is the group's spec, read back with its policy. Its NodeCount is the
	// nodes that exist, in any state. Ensuring it changes nothing.
	Spec NodeGroup

	// PolicyDisabled says that the group's policy is switched off. Spec then lacks its rules.
	PolicyDisabled bool
	// ManagedBy is the cluster's managed scaling policy, if that sets the group's size.
	ManagedBy *ManagedScalingPolicy

	RunningNodeCount int    // the service's own count, which lags during a resize
	ZoneID           string // such as "cn-hangzhou-i"
	Code, Message    string // why it is in its state, such as "OutOfStock"
}

func (g *liveGroup) info() NodeGroupInfo {
	return NodeGroupInfo{
		ID: g.id, State: g.state, Spec: *g.spec, PolicyDisabled: g.policyDisabled, ManagedBy: shape.Clone(g.managedBy()),
		RunningNodeCount: g.running, ZoneID: g.zone, Code: g.reason.Code, Message: g.reason.Message,
	}
}

// describeGroups adds the nodes and policies to groups of one cluster.
func (c *Client) describeGroups(ctx context.Context, clusterID string, groups ...wireGroup) ([]NodeGroupInfo, error) {
	var filter ListNodesOptions
	switch len(groups) {
	case 0:
		return nil, nil
	case 1:
		filter.NodeGroupID = groups[0].NodeGroupID
	}
	nodes, err := c.readNodes(ctx, clusterID, filter)
	if err != nil {
		return nil, err
	}
	var managed managedScaling
	if slices.ContainsFunc(groups, func(w wireGroup) bool { return w.autoscales() }) {
		if managed, err = c.readManaged(ctx, clusterID); err != nil {
			return nil, err
		}
	}
	byGroup, infos := shape.Group(nodes, wireNode.group), make([]NodeGroupInfo, len(groups))
	for i, w := range groups {
		live := w.live(clusterID)
		live.setNodes(byGroup[live.id])
		live.managed = managed
		if err := c.readPolicy(ctx, live); err != nil {
			return nil, err
		}
		infos[i] = live.info()
	}
	return infos, nil
}

func (c *Client) describeGroup(ctx context.Context, clusterID string, w wireGroup) (*NodeGroupInfo, error) {
	infos, err := c.describeGroups(ctx, clusterID, w)
	if err != nil {
		return nil, err
	}
	return &infos[0], nil
}

func checkGroupIDs(clusterID, nodeGroupID string) error {
	return check.IDs("clusterID", clusterID, "nodeGroupID", nodeGroupID)
}

// GetNodeGroup returns the group, or [clusterkit.ErrNotFound].
func (c *Client) GetNodeGroup(ctx context.Context, clusterID, nodeGroupID string) (*NodeGroupInfo, error) {
	if err := checkGroupIDs(clusterID, nodeGroupID); err != nil {
		return nil, err
	}
	w, err := c.readGroup(ctx, clusterID, nodeGroupID)
	if err != nil {
		return nil, err
	}
	return c.describeGroup(ctx, clusterID, w)
}

// FindNodeGroup returns the group with exactly this name. None is
// [clusterkit.ErrNotFound], and two are [clusterkit.ErrAmbiguous].
func (c *Client) FindNodeGroup(ctx context.Context, clusterID, name string) (*NodeGroupInfo, error) {
	if err := check.IDs("clusterID", clusterID); err != nil {
		return nil, err
	}
	w, err := c.readGroupNamed(ctx, clusterID, name)
	if err != nil {
		return nil, err
	}
	return c.describeGroup(ctx, clusterID, w)
}

// ListNodeGroupsOptions are filters.
type ListNodeGroupsOptions struct {
	Name  string        // the whole name
	State string        // such as "RUNNING"
	Type  NodeGroupType // such as [GroupTask]
}

// ListNodeGroups returns every group of the cluster that passes the filters.
// It takes a request for each group's policy.
func (c *Client) ListNodeGroups(ctx context.Context, clusterID string, o ListNodeGroupsOptions) ([]NodeGroupInfo, error) {
	if err := check.IDs("clusterID", clusterID); err != nil {
		return nil, err
	}
	all, err := c.readAllGroups(ctx, clusterID)
	if err != nil {
		return nil, err
	}
	return c.describeGroups(ctx, clusterID, slices.DeleteFunc(all, func(w wireGroup) bool {
		return o.Name != "" && w.NodeGroupName != o.Name || o.State != "" && w.NodeGroupState != o.State || o.Type != "" && w.NodeGroupType != o.Type
	})...)
}

// PlanNodeGroup says what EnsureNodeGroup would do. It only reads.
func (c *Client) PlanNodeGroup(ctx context.Context, spec NodeGroup) (clusterkit.Plan, error) {
	return c.groups().Plan(ctx, spec)
}

// CreateNodeGroup makes a group, adds its nodes and then sets its policy, or
// fails with [clusterkit.ErrExists]. The operation works only while it is polled.
func (c *Client) CreateNodeGroup(ctx context.Context, spec NodeGroup) (*clusterkit.Operation, error) {
	return c.groups().Create(ctx, spec)
}

// UpdateNodeGroup changes the fields that spec sets, the name included. The
// operation works only while it is polled.
func (c *Client) UpdateNodeGroup(ctx context.Context, clusterID, nodeGroupID string, spec NodeGroup, o clusterkit.ApplyOptions) (*clusterkit.Operation, error) {
	if err := checkGroupIDs(clusterID, nodeGroupID); err != nil {
		return nil, err
	}
	return c.groups().Update(ctx, clusterID, nodeGroupID, spec, o)
}

// EnsureNodeGroup creates the group or brings it into line with spec. The
// operation works only while it is polled; after a crash, call it again.
func (c *Client) EnsureNodeGroup(ctx context.Context, spec NodeGroup, o clusterkit.ApplyOptions) (*clusterkit.Operation, error) {
	return c.groups().Ensure(ctx, spec, o)
}

// ScaleNodeGroup brings the group to size nodes, at most 500 at a time. Stopped
// nodes go first, and then the newest. New Subscription nodes are bought and
// paid for on the cluster's terms. A way in which the group cannot go is
// [errors.ErrUnsupported]. The operation works only while it is polled.
func (c *Client) ScaleNodeGroup(ctx context.Context, clusterID, nodeGroupID string, size int, o clusterkit.ScaleOptions) (*clusterkit.Operation, error) {
	if err := checkGroupIDs(clusterID, nodeGroupID); err != nil {
		return nil, err
	}
	return c.scaleGroup().Start(ctx, c.engine, clusterID, nodeGroupID, apply.NewScaleArgs(size, o))
}

// GrowDataDisksOptions are the options of GrowDataDisks. There are none yet.
type GrowDataDisksOptions struct{}

// GrowDataDisks raises every data disk of the group to size GiB, and is done
// when the group reports that size. A smaller size, or local disks, are
// [errors.ErrUnsupported]. The operation works only while it is polled.
func (c *Client) GrowDataDisks(ctx context.Context, clusterID, nodeGroupID string, size int, _ GrowDataDisksOptions) (*clusterkit.Operation, error) {
	if err := checkGroupIDs(clusterID, nodeGroupID); err != nil {
		return nil, err
	}
	return c.growDisks().Start(ctx, c.engine, clusterID, nodeGroupID, diskArgs{Size: size})
}

// DeleteNodeGroupOptions are the options of DeleteNodeGroup. There are none yet.
type DeleteNodeGroupOptions struct{}

// DeleteNodeGroup removes the group's policy, releases its nodes and deletes
// it. One that has nodes and cannot shrink is [errors.ErrUnsupported], and
// one that is already gone is a success. The operation works only while it is polled.
func (c *Client) DeleteNodeGroup(ctx context.Context, clusterID, nodeGroupID string, _ DeleteNodeGroupOptions) (*clusterkit.Operation, error) {
	if err := checkGroupIDs(clusterID, nodeGroupID); err != nil {
		return nil, err
	}
	return c.deleteGroup().Start(ctx, c.engine, clusterID, nodeGroupID, struct{}{})
}
