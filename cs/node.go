package cs

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
)

// NodeInfo is a node as the service reports it.
type NodeInfo struct {
	ID     string // the ECS instance's
	Name   string // in Kubernetes, such as "cn-hangzhou.192.168.0.36"
	PoolID string
	// State is the machine's, such as [NodeRunning].
	State string
	// NodeStatus is Kubernetes's: "Ready", "NotReady", "Unknown" or "Offline".
	NodeStatus string
	// Ready says that the machine runs and the node is Ready.
	Ready bool

	Message            string // the service's error message, if it has one
	InstanceName       string
	InstanceType       string
	InstanceChargeType string // "PostPaid" or "PrePaid"
	SpotStrategy       string
	ImageID            string
	Source             string // how it came into the pool, such as "ess"
	IPAddresses        []string
	CreatedAt          time.Time
	ExpiresAt          time.Time // of a subscription
}

// GetNode returns the node with this instance ID, or [clusterkit.ErrNotFound].
// An instance that has not registered with Kubernetes is not found.
func (c *Client) GetNode(ctx context.Context, clusterID, nodeID string) (*NodeInfo, error) {
	if err := check.IDs("clusterID", clusterID, "nodeID", nodeID); err != nil {
		return nil, err
	}
	nodes, err := c.readNodes(ctx, clusterID, ListNodesOptions{NodeIDs: []string{nodeID}})
	if err != nil {
		return nil, err
	}
	for _, n := range shape.Map(nodes, nodeInfo) {
		if n.ID == nodeID {
			return &n, nil
		}
	}
	return nil, apply.NotFound("node", nodeID)
}

// ListNodesOptions are filters.
type ListNodesOptions struct {
	PoolID  string   // only this pool's nodes
	NodeIDs []string // only these instances; nil means all
	State   string   // "running", "initial", "removing" or "failed"
}

// ListNodes returns every node of the cluster that passes the filters. An
// instance that has not registered with Kubernetes may be missing.
func (c *Client) ListNodes(ctx context.Context, clusterID string, o ListNodesOptions) ([]NodeInfo, error) {
	err := check.IDs("clusterID", clusterID)
	if err == nil && o.PoolID != "" {
		err = poolIDs(clusterID, &o.PoolID)
	}
	if err == nil && o.NodeIDs != nil {
		err = check.Args(func(v check.V) { v.NeedIDs("NodeIDs", o.NodeIDs) })
	}
	if err != nil {
		return nil, err
	}
	all, err := c.readNodes(ctx, clusterID, o)
	return shape.Map(all, nodeInfo), err
}

// AttachInstancesOptions are the options of AttachInstances.
type AttachInstancesOptions struct {
	// FormatDisk wipes each instance's last data disk for the container runtime.
	FormatDisk bool
	// Rename names the instances as the pool names its own.
	Rename bool
	// Password is the instances' new login password.
	Password clusterkit.Secret
}

// AttachInstances makes nodes of at most 100 ECS instances in the cluster's
// VPC, which wipes their system disks, and raises the pool's size by as many.
// One that is already in the pool is left alone. The operation works only while
// it is polled, and a token never sends the request: it holds no password.
func (c *Client) AttachInstances(ctx context.Context, clusterID, poolID string, instanceIDs []string, o AttachInstancesOptions) (*clusterkit.Operation, error) {
	if err := poolIDs(clusterID, &poolID); err != nil {
		return nil, err
	}
	return c.attachInstances().Start(ctx, c.engine, clusterID, poolID, attachArgs{Nodes: instanceIDs, Format: o.FormatDisk, Rename: o.Rename, Password: o.Password})
}

// RemoveNodes drains the given nodes, releases their instances, and lowers the
// pool's size by as many. That ends their billing, but ACK never releases a
// subscription instance, and may keep one that was attached. A node that is already gone is a
// success. The operation works only while it is polled.
func (c *Client) RemoveNodes(ctx context.Context, clusterID, poolID string, nodeIDs []string, o clusterkit.RemoveOptions) (*clusterkit.Operation, error) {
	if err := poolIDs(clusterID, &poolID); err != nil {
		return nil, err
	}
	return c.removeNodes().Start(ctx, c.engine, clusterID, poolID, removeArgs{Nodes: nodeIDs, SkipDrain: o.SkipDrain})
}

// DetachNodes is RemoveNodes that keeps the instances, which stay billed. The
// operation works only while it is polled.
func (c *Client) DetachNodes(ctx context.Context, clusterID, poolID string, nodeIDs []string, o clusterkit.RemoveOptions) (*clusterkit.Operation, error) {
	if err := poolIDs(clusterID, &poolID); err != nil {
		return nil, err
	}
	return c.removeNodes().Start(ctx, c.engine, clusterID, poolID, removeArgs{Nodes: nodeIDs, SkipDrain: o.SkipDrain, Keep: true})
}

// RepairNodesOptions are the options of RepairNodes.
type RepairNodesOptions struct {
	// Operations are the repairs to try. None means all that ACK has.
	Operations []RepairOperation
}

// RepairOperation is one of ACK's repairs.
type RepairOperation struct {
	ID   string   `json:"id" ack:"operation_id"`    // ACK's name for it
	Args []string `json:"args,omitzero" ack:"args"` // its arguments, if it takes any
}

// RepairNodes has ACK repair the given nodes, which may drain and restart them,
// and waits until they are Ready. Every call repairs again; after a crash, go
// on with the token. The operation works only while it is polled.
func (c *Client) RepairNodes(ctx context.Context, clusterID, poolID string, nodeIDs []string, o RepairNodesOptions) (*clusterkit.Operation, error) {
	if err := poolIDs(clusterID, &poolID); err != nil {
		return nil, err
	}
	return c.repairNodes().Start(ctx, c.engine, clusterID, poolID, repairArgs{Nodes: nodeIDs, Operations: o.Operations})
}

type wireNode struct {
	ID           string   `json:"instance_id"`
	Name         string   `json:"node_name"`
	PoolID       string   `json:"nodepool_id"`
	State        string   `json:"state"`
	NodeStatus   string   `json:"node_status"`
	Message      string   `json:"error_message"`
	InstanceName string   `json:"instance_name"`
	InstanceType string   `json:"instance_type"`
	ChargeType   string   `json:"instance_charge_type"`
	SpotStrategy string   `json:"spot_strategy"`
	ImageID      string   `json:"image_id"`
	Source       string   `json:"source"`
	IPAddresses  []string `json:"ip_address"`
	Created      string   `json:"creation_time"`
	Expires      string   `json:"expired_time"`
}

// nodeID falls back on the name, for a machine that is not an ECS instance.
func nodeID(n wireNode) string { return cmp.Or(n.ID, n.Name) }

func nodeName(n wireNode) string { return n.Name }

func (n wireNode) ready() bool { return n.State == "running" && n.NodeStatus == "Ready" }

func (n wireNode) failed() bool {
	return n.State == "failed" || n.State == "stopped" || n.NodeStatus == "Offline"
}

func (n wireNode) attached() bool { return strings.Contains(n.Source, "attach") }

func attachedIDs(nodes []wireNode) []string {
	return shape.Map(slices.DeleteFunc(slices.Clone(nodes), func(n wireNode) bool { return !n.attached() }), nodeID)
}

func (n wireNode) hasOldImage(w *wirePool) bool {
	return n.ImageID != "" && w.ImageID != "" && n.ImageID != w.ImageID
}

// outdated goes by the little that the node list tells. An attached instance
// was never made from the pool's template, and spot capacity may be made up with other instances.
func (n wireNode) outdated(w *wirePool) bool {
	if n.attached() || !w.ecs() || w.AutoMode.on() {
		return false
	}
	otherType := n.InstanceType != "" && len(w.InstanceTypes) > 0 && len(w.InstancePatterns) == 0 && !slices.Contains(w.InstanceTypes, n.InstanceType)
	otherBilling := n.ChargeType != "" && w.InstanceChargeType != "" && n.ChargeType != w.InstanceChargeType
	strayedSpot := strings.HasPrefix(n.SpotStrategy, "Spot") && w.SpotStrategy == "NoSpot"
	return otherType || otherBilling || strayedSpot || n.hasOldImage(w)
}

func (c *Client) nodeSummary(n wireNode, w *wirePool) clusterkit.NodeSummary {
	summary := clusterkit.NodeSummary{
		ID: nodeID(n), Name: n.Name, State: n.State, Ready: n.ready(),
		PoolID: w.ID, MachineType: n.InstanceType, Message: n.Message, CreatedAt: alibaba.Time(n.Created),
		Failed: n.failed(), Outdated: n.outdated(w),
	}
	if strings.HasPrefix(n.ID, "i-") { // as Alibaba's cloud controller names an ECS instance
		summary.ProviderID = c.api.Region() + "." + n.ID
	}
	return summary
}

func nodeInfo(n wireNode) NodeInfo {
	return NodeInfo{
		ID: nodeID(n), Name: n.Name, PoolID: n.PoolID, State: n.State, NodeStatus: n.NodeStatus, Ready: n.ready(),
		Message:      n.Message,
		InstanceName: n.InstanceName, InstanceType: n.InstanceType, InstanceChargeType: n.ChargeType, SpotStrategy: n.SpotStrategy,
		ImageID: n.ImageID, Source: n.Source, IPAddresses: n.IPAddresses,
		CreatedAt: alibaba.Time(n.Created), ExpiresAt: alibaba.Time(n.Expires),
	}
}

type wireNodes struct {
	Nodes []wireNode `json:"nodes"`
	Page  *paging    `json:"page"`
}

func (w *wireNodes) Whole() error {
	return wholePage(w.Nodes, w.Page, func(n *wireNode) error {
		if nodeID(*n) == "" {
			return transport.Lacks("a node's ID")
		}
		return nil
	})
}

func (c *Client) readNodes(ctx context.Context, clusterID string, o ListNodesOptions) ([]wireNode, error) {
	if len(o.NodeIDs) > pageSize { // too many for a URL
		wanted := shape.Index(o.NodeIDs, func(id string) string { return id })
		all, err := c.readNodes(ctx, clusterID, ListNodesOptions{PoolID: o.PoolID, State: o.State})
		return slices.DeleteFunc(all, func(n wireNode) bool { return wanted[n.ID] == "" }), err
	}
	return transport.ByNumber(nodeID, func(page int) ([]wireNode, int, error) {
		var reply wireNodes
		query := alibaba.Params{"nodepool_id": o.PoolID, "instanceIds": alibaba.Comma(o.NodeIDs), "state": o.State, "pageNumber": page, "pageSize": pageSize}
		err := c.get(ctx, "DescribeClusterNodes", transport.Path("clusters", clusterID, "nodes"), query, &reply)
		return reply.Nodes, shape.Value(reply.Page).Total, err
	})
}

func (c *Client) poolNodes(ctx context.Context, w *wirePool) ([]wireNode, error) {
	return c.readNodes(ctx, w.ClusterID, ListNodesOptions{PoolID: w.ID})
}

// absent returns the IDs that are not among the nodes.
func absent(ids []string, nodes []wireNode) []string {
	listed := shape.Index(nodes, nodeID)
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		_, there := listed[id]
		return there
	})
}
