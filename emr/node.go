package emr

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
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

// summary takes a node as outdated when its type has left the group's list,
// which is all that a node tells of the template that it was made from.
func (w wireNode) summary(instanceTypes []string) clusterkit.NodeSummary {
	n := clusterkit.NodeSummary{
		ID: w.NodeID, Name: w.NodeName, State: w.NodeState, Ready: w.NodeState == NodeRunning, Failed: w.NodeState == NodeStopped,
		PoolID: w.NodeGroupID, MachineType: w.InstanceType, Zone: w.ZoneID, CreatedAt: w.CreateTime.time(),
		Outdated: w.InstanceType != "" && len(instanceTypes) > 0 && !slices.Contains(instanceTypes, w.InstanceType),
	}
	if w.MaintenanceStatus == "ON" {
		n.Message = "in maintenance mode"
	}
	return n
}

// GetNode returns the node. One that does not exist or is terminated is
// [clusterkit.ErrNotFound].
func (c *Client) GetNode(ctx context.Context, clusterID, nodeID string) (*NodeInfo, error) {
	if err := check.IDs("clusterID", clusterID, "nodeID", nodeID); err != nil {
		return nil, err
	}
	all, err := list[wireNode](ctx, c, "ListNodes", clusterID, alibaba.Params{"NodeIds": only(nodeID)})
	if err != nil {
		return nil, err
	}
	for _, w := range all {
		if w.NodeID == nodeID && w.NodeState != NodeTerminated {
			return new(w.info()), nil
		}
	}
	return nil, apply.NotFound("node", nodeID)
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
	all, err := c.readNodes(ctx, clusterID, o)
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
	return c.removeNodes().Start(ctx, c.engine, clusterID, nodeGroupID, removeArgs{Nodes: nodeIDs})
}

type removeArgs struct {
	Nodes []string `json:"nodes"`
}

func (c *Client) removeNodes() apply.Verb[removeArgs] {
	return apply.Verb[removeArgs]{Kind: groupKind, Name: "removeNodes", Job: func(_ apply.Target, a removeArgs) (apply.Job, error) {
		kind := c.groups()
		// It asks nothing of the nodes' states: those that go are often the broken ones.
		kind.Verify = nil
		kind.State = func(ctx context.Context, run *apply.Run, live *liveGroup) (apply.State, error) {
			state, err := c.groupState(ctx, run, live)
			state.Settled = live.state == GroupRunning
			return state, err
		}
		job := kind.Toward(func(ctx context.Context, run *apply.Run, live *liveGroup) (*apply.Step, error) {
			return c.nextRemoval(ctx, run, live, a.Nodes)
		})
		return job, check.Args(func(v check.V) { v.NeedIDs("nodeIDs", a.Nodes) })
	}}
}

func (c *Client) nextRemoval(ctx context.Context, run *apply.Run, live *liveGroup, ids []string) (*apply.Step, error) {
	if !live.spec.shrinks() {
		return nil, cannotShrink(live)
	}
	members := shape.Index(live.nodes, wireNode.key)
	absent := func(id string) bool { return live.nodesRead && members[id].NodeID == "" }
	if !run.Wrote() && slices.ContainsFunc(ids, absent) {
		all, err := c.readNodes(ctx, live.spec.ClusterID, ListNodesOptions{})
		if err != nil {
			return nil, err
		}
		inCluster := shape.Index(all, wireNode.key)
		for _, id := range ids {
			if n, there := inCluster[id]; there && n.NodeGroupID != live.id {
				return nil, check.Invalid("nodeIDs", "holds %s, which is a node of another group", id)
			}
		}
	}
	// The batches are cut from the whole list, so that each keeps its name.
	for i, batch := range slices.Collect(slices.Chunk(ids, largestDelta)) {
		if left := slices.DeleteFunc(slices.Clone(batch), absent); len(left) > 0 {
			return &apply.Step{Name: fmt.Sprint(decreaseNodes, " batch ", i+1), Send: func(ctx context.Context) (apply.Receipt, error) {
				return c.sendRemoval(ctx, live, left)
			}}, nil
		}
	}
	return nil, nil
}
