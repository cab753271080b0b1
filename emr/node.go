package emr

import (
	"context"
	"slices"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/pools"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
)

// NodeInfo is a node as the service reports it.
type NodeInfo struct {
	// ID is also that of the ECS instance.
	ID, Name, NodeGroupID string
	State                 string // such as [NodeRunning]
	Ready                 bool   // the node runs; ListComponentInstances tells whether its services do

	NodeGroupType     NodeGroupType
	InstanceType      string // such as "ecs.g7.xlarge"
	ZoneID            string // such as "cn-hangzhou-i"
	PrivateIP         string
	PublicIP          string // empty without [NodeGroup.WithPublicIP]
	MaintenanceStatus string // "ON" in maintenance mode; otherwise "OFF" or empty
	AutoRenew         bool   // of a Subscription node
	AutoRenewMonths   int    // how long each renewal is for; zero without AutoRenew
	CreatedAt         time.Time
	ExpiresAt         time.Time // the end of a Subscription node's term
}

type wireNode struct {
	NodeID, NodeName, NodeGroupID, NodeState                     string
	InstanceType, ZoneID, PrivateIP, PublicIP, MaintenanceStatus string
	NodeGroupType                                                NodeGroupType
	AutoRenew                                                    bool
	AutoRenewDuration                                            int
	AutoRenewDurationUnit                                        string
	CreateTime, ExpireTime                                       millis
}

// key is the name of a node that has no instance yet, which must still be counted.
func (w wireNode) key() string {
	switch {
	case w.NodeState == "" || w.NodeGroupID == "":
		return ""
	case w.NodeID == "":
		return w.NodeName
	}
	return w.NodeID
}

func (w wireNode) group() string { return w.NodeGroupID }

func (w wireNode) info() NodeInfo {
	return NodeInfo{
		ID: w.NodeID, Name: w.NodeName, NodeGroupID: w.NodeGroupID, State: w.NodeState, Ready: w.NodeState == NodeRunning,
		NodeGroupType: w.NodeGroupType, InstanceType: w.InstanceType, ZoneID: w.ZoneID,
		PrivateIP: w.PrivateIP, PublicIP: w.PublicIP, MaintenanceStatus: w.MaintenanceStatus, AutoRenew: w.AutoRenew,
		AutoRenewMonths: w.renewal().months, CreatedAt: w.CreateTime.time(), ExpiresAt: w.ExpireTime.time(),
	}
}

// GetNode returns the node. One that does not exist or is terminated is
// [clusterkit.ErrNotFound].
func (c *Client) GetNode(ctx context.Context, clusterID, nodeID string) (*NodeInfo, error) {
	if err := check.IDs("clusterID", clusterID, "nodeID", nodeID); err != nil {
		return nil, err
	}
	all, err := list[wireNode](transport.About(ctx, clusterID, nodeID), c, "ListNodes", clusterID, alibaba.Params{"NodeIds": only(nodeID)})
	if err != nil {
		return nil, err
	}
	for _, w := range all {
		if w.NodeID == nodeID && w.NodeState != NodeTerminated {
			return new(w.info()), nil
		}
	}
	return nil, engine.NotFound("node", nodeID)
}

// ListNodesOptions are filters.
type ListNodesOptions struct {
	NodeGroupID string // only this group's nodes
	Name        string // the whole name
	State       string // such as "Running"; "Terminated" nodes are listed only when asked for
}

// ListNodes returns every node of the cluster that passes the filters.
func (c *Client) ListNodes(ctx context.Context, clusterID string, o ListNodesOptions) ([]NodeInfo, error) {
	if err := check.Args(func(v check.V) { v.NeedID("clusterID", clusterID); v.ID("NodeGroupID", o.NodeGroupID) }); err != nil {
		return nil, err
	}
	all, err := c.readNodes(transport.About(ctx, clusterID, ""), clusterID, o)
	return shape.Map(all, wireNode.info), err
}

func (c *Client) readNodes(ctx context.Context, clusterID string, o ListNodesOptions) ([]wireNode, error) {
	filters := alibaba.Params{"NodeGroupIds": only(o.NodeGroupID), "NodeNames": only(o.Name), "NodeStates": only(o.State)}
	all, err := list[wireNode](ctx, c, "ListNodes", clusterID, filters)
	return slices.DeleteFunc(all, func(w wireNode) bool {
		return w.NodeState == NodeTerminated && o.State != NodeTerminated || o.NodeGroupID != "" && w.NodeGroupID != o.NodeGroupID
	}), err
}

func (c *Client) readNodesByGroup(ctx context.Context, clusterID string) (map[string][]wireNode, error) {
	all, err := c.readNodes(ctx, clusterID, ListNodesOptions{})
	return shape.Group(all, wireNode.group), err
}

// RemoveNodes releases the given nodes of a pay-as-you-go TASK or GATEWAY group,
// which ends their billing and lowers the group's size. The group's GracefulShutdown
// decides whether they finish their work first, whatever SkipDrain says. A node
// that is already gone is a success. The operation works only while it is polled.
func (c *Client) RemoveNodes(ctx context.Context, clusterID, nodeGroupID string, nodeIDs []string, _ clusterkit.RemoveOptions) (*clusterkit.Operation, error) {
	if err := checkGroupIDs(clusterID, nodeGroupID); err != nil {
		return nil, err
	}
	return c.groups.Remove(ctx, clusterID, nodeGroupID, pools.Removal{Nodes: nodeIDs})
}
