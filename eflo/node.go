package eflo

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
	"github.com/clusterkit/clusterkit/internal/wait"
)

// NodeInfo is a node as the service reports it. No one call reports all of it.
type NodeInfo struct {
	ID       string
	Hostname string // empty on a free node
	// State is Lingjun's word, such as [NodeUsing] or [NodeUnused].
	State string
	// Ready says that the node is in a cluster and can take work.
	Ready bool
	// Suspended says that the node is out of service for expiry or arrears.
	Suspended bool
	// PendingMaintenance is what the node waits to have approved through
	// [Client.ApproveMaintenance]. It is empty if it waits for nothing.
	PendingMaintenance Maintenance
	// ChargeType is how the node is paid for. Only the lists are known to tell it.
	ChargeType ChargeType

	ClusterID     string // empty on a free node
	NodeGroupID   string // likewise
	NodeGroupName string // likewise
	MachineType   string
	NodeType      string // such as "standard"; it is not the machine type
	ImageID       string // the node's own, which may not be its group's
	ImageName     string
	ZoneID        string
	HPNZone       string // the zone of the high-performance network
	HyperNodeID   string // the hyper node that it is part of, if any
	SerialNumber  string
	VPCID         string            // only from ListNodes
	VSwitchID     string            // likewise
	Networks      []NodeNetwork     // an address for each bond
	Disks         []NodeDisk        // cloud disks; only from GetNode
	Tags          map[string]string // only from the lists; less those that Alibaba adds

	FileSystemMountEnabled bool
	CreatedAt              time.Time // zero if it cannot be read
	ExpiresAt              time.Time // of a subscription
}

// NodeNetwork is the address of one of a node's bonds.
type NodeNetwork struct {
	BondName string // such as "bond0"
	IP       string `json:"Ip"`
	SubnetID string `json:"SubnetId"`
	VPDID    string `json:"VpdId"` // of the Lingjun network
}

// NodeDisk is a cloud disk of a node.
type NodeDisk struct {
	DiskID                     string
	Type                       string // "system" or "data"
	Category, PerformanceLevel string
	Size                       int // in GB
}

// wireNode spells each key exactly: any other case costs the decoder a second look.
type wireNode struct {
	RequestID   string `json:"RequestId"`
	NodeID      string `json:"NodeId"`
	TaskID      string `json:"TaskId"`
	ClusterID   string `json:"ClusterId"`
	NodeGroupID string `json:"NodeGroupId"`
	ImageID     string `json:"ImageId"`
	ZoneID      string `json:"ZoneId"`
	HPNZone     string `json:"HpnZone"`
	HyperNodeID string `json:"HyperNodeId"`
	VPCID       string `json:"VpcId"`
	VSwitchID   string `json:"VSwitchId"`

	Hostname, OperatingState, NodeGroupName, MachineType, NodeType string
	ImageName, Sn, CreateTime, ExpiredTime, CommodityCode          string
	FileSystemMountEnabled                                         bool

	Networks []NodeNetwork
	Disks    []NodeDisk
	Tags     []alibaba.Tag

	stuck bool // its attach or detach has failed, and its state does not say so
}

func (w wireNode) key() string   { return w.NodeID }
func (w *wireNode) Whole() error { return lacking("NodeId", cmp.Or(w.NodeID, w.RequestID)) }

// chargeType is empty where the reply has no commodity code, or one that is not known.
func chargeType(commodityCode string) ChargeType {
	switch {
	case strings.Contains(commodityCode, "_computinginstance_"):
		return ChargePostpay
	case strings.Contains(commodityCode, "_eflocomputing_"):
		return ChargePrepay
	}
	return ""
}

func (w wireNode) info() NodeInfo {
	info := NodeInfo{
		ID: w.NodeID, Hostname: w.Hostname, State: w.OperatingState, ChargeType: chargeType(w.CommodityCode),
		Ready: w.condition() == ready, Suspended: w.condition() == suspended, PendingMaintenance: w.pendingMaintenance(),
		ClusterID: w.ClusterID, NodeGroupID: w.NodeGroupID, NodeGroupName: w.NodeGroupName,
		MachineType: w.MachineType, ImageID: w.ImageID, ZoneID: w.ZoneID, HPNZone: w.HPNZone,
		HyperNodeID: w.HyperNodeID, SerialNumber: w.Sn, VPCID: w.VPCID, VSwitchID: w.VSwitchID,
		NodeType: w.NodeType, ImageName: w.ImageName, FileSystemMountEnabled: w.FileSystemMountEnabled,
		Networks: w.Networks, Disks: w.Disks,
		CreatedAt: alibaba.Time(w.CreateTime), ExpiresAt: alibaba.Time(w.ExpiredTime),
	}
	if len(w.Tags) > 0 {
		info.Tags = alibaba.UserTags(w.Tags)
	}
	return info
}

// GetNode returns the node, or [clusterkit.ErrNotFound]. With an empty
// clusterID it returns any node of the account, free or not.
func (c *Client) GetNode(ctx context.Context, clusterID, nodeID string) (*NodeInfo, error) {
	if err := check.IDs("clusterID", cmp.Or(clusterID, "any"), "nodeID", nodeID); err != nil {
		return nil, err
	}
	w, err := c.readNodeOf(ctx, clusterID, nodeID)
	if err != nil {
		return nil, err
	}
	return new(w.info()), nil
}

// ListNodesOptions are filters.
type ListNodesOptions struct {
	NodeGroupID string            // only this group's nodes
	State       string            // such as "Using"
	Tags        map[string]string // only nodes with these tags
}

// ListNodes returns every node of the cluster that passes the filters.
func (c *Client) ListNodes(ctx context.Context, clusterID string, o ListNodesOptions) ([]NodeInfo, error) {
	if err := check.IDs("clusterID", clusterID, "NodeGroupID", cmp.Or(o.NodeGroupID, "any")); err != nil {
		return nil, err
	}
	nodes, err := c.readNodes(ctx, clusterID, o)
	if err == nil && len(nodes) == 0 {
		_, err = c.readCluster(ctx, clusterID) // an unknown cluster may list as empty too
	}
	return shape.Map(nodes, wireNode.info), err
}

// ListFreeNodesOptions are filters.
type ListFreeNodesOptions struct {
	MachineType     string
	HPNZone         string // such as "B1"
	ResourceGroupID string
	State           string            // such as "Unused"
	Tags            map[string]string // only nodes with these tags
}

// ListFreeNodes returns the account's nodes that are in no cluster and pass
// the filters. They are billed all the same.
func (c *Client) ListFreeNodes(ctx context.Context, o ListFreeNodesOptions) ([]NodeInfo, error) {
	nodes, err := c.readFreeNodes(ctx, o)
	return shape.Map(nodes, wireNode.info), err
}

func (c *Client) readFreeNodes(ctx context.Context, o ListFreeNodesOptions) ([]wireNode, error) {
	return readPages[wireNode](ctx, c, "ListFreeNodes", alibaba.Params{
		"MachineType": o.MachineType, "HpnZone": o.HPNZone, "ResourceGroupId": o.ResourceGroupID, "OperatingStates.1": o.State,
	}, o.Tags)
}

func (c *Client) readNode(ctx context.Context, id string) (*wireNode, error) {
	var w wireNode
	err := c.read(ctx, "DescribeNode", alibaba.Params{"NodeId": id}, &w)
	if err == nil && w.NodeID == "" {
		err = engine.NotFound(nodeKind, id)
	}
	return &w, err
}

// readNodeOf is readNode for a node of the cluster, or with no clusterID of any.
func (c *Client) readNodeOf(ctx context.Context, clusterID, nodeID string) (*wireNode, error) {
	w, err := c.readNode(transport.About(ctx, clusterID, nodeID), nodeID)
	if err == nil && clusterID != "" && w.ClusterID != clusterID {
		err = engine.NotFound(nodeKind, nodeID+" in cluster "+clusterID)
	}
	return w, err
}

func (c *Client) readNodes(ctx context.Context, clusterID string, o ListNodesOptions) ([]wireNode, error) {
	nodes, err := readPages[wireNode](transport.About(ctx, clusterID, o.NodeGroupID), c, "ListClusterNodes",
		alibaba.Params{"ClusterId": clusterID, "NodeGroupId": o.NodeGroupID, "OperatingStates.1": o.State}, o.Tags)
	for i := range nodes {
		nodes[i].ClusterID = clusterID
	}
	return nodes, err
}

// watchNodes reads a group's nodes for a wait, or with no groupID the cluster's.
func (c *Client) watchNodes(ctx context.Context, clusterID, groupID string) ([]wireNode, error) {
	read := func(ctx context.Context, groupID string) ([]wireNode, error) {
		nodes, err := c.readNodes(ctx, clusterID, ListNodesOptions{NodeGroupID: groupID})
		return nodes, cmp.Or(err, c.markStuck(ctx, nodes))
	}
	return wait.Lookup[[]wireNode]{
		Topic: "nodes of " + clusterID,
		One:   func(ctx context.Context) ([]wireNode, error) { return read(ctx, groupID) },
		All: func(ctx context.Context) (map[string][]wireNode, error) {
			all, err := read(ctx, "")
			groups := byGroup(all)
			groups[""] = all
			return groups, err
		},
		AbsentIsEmpty: true,
	}.Read(ctx, groupID)
}

// markStuck finds the nodes that a failed attach or detach has left halfway.
func (c *Client) markStuck(ctx context.Context, nodes []wireNode) error {
	failed := map[string]bool{}
	for i := range nodes {
		n := &nodes[i]
		if !n.inTransit() {
			continue
		}
		if _, known := failed[n.TaskID]; !known {
			task, err := c.recallTask(ctx, n.TaskID)
			if err = engine.UnlessUnreadable(err); err != nil {
				return err
			}
			failed[n.TaskID] = task != nil && taskFailed(task.TaskState)
		}
		n.stuck = failed[n.TaskID]
	}
	return nil
}

func byGroup(nodes []wireNode) map[string][]wireNode {
	return shape.Group(nodes, func(n wireNode) string { return n.NodeGroupID })
}

func byID(nodes []wireNode) map[string]*wireNode {
	index := make(map[string]*wireNode, len(nodes))
	for i := range nodes {
		index[nodes[i].NodeID] = &nodes[i]
	}
	return index
}

func (c *Client) watchFreeNodes(ctx context.Context) ([]wireNode, error) {
	return wait.Cached(ctx, "free nodes", func(ctx context.Context) ([]wireNode, error) { return c.readFreeNodes(ctx, ListFreeNodesOptions{}) })
}

// readOutsiders reads nodes that are expected to be free. One that the service does not know is left out.
func (c *Client) readOutsiders(ctx context.Context, ids []string) ([]wireNode, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	list, err := c.watchFreeNodes(ctx)
	if err != nil {
		return nil, err
	}
	return completeList(ctx, list, ids, c.readNode)
}

// completeList picks the IDs from a list, and describes those that it lacks.
func completeList(ctx context.Context, list []wireNode, ids []string, describe func(context.Context, string) (*wireNode, error)) (found []wireNode, err error) {
	listed := byID(list)
	for _, id := range ids {
		n := listed[id]
		if n == nil {
			if n, err = describe(ctx, id); errors.Is(err, clusterkit.ErrNotFound) {
				continue
			} else if err != nil {
				return nil, err
			}
		}
		found = append(found, *n)
	}
	return found, nil
}
