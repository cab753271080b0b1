package eflo

import (
	"cmp"
	"context"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// HyperNodeInfo is a hyper node: machines that share a GPU interconnect, and
// join and leave a cluster together. Each machine is listed as a node too, with
// [NodeInfo.HyperNodeID] set.
type HyperNodeInfo struct {
	ID       string
	Hostname string
	// State is Lingjun's word, such as [HyperNodeHealthyUsing].
	State string
	// Ready says that it is in a cluster, and all of it can take work.
	Ready bool

	ClusterID     string // empty on a free one
	NodeGroupID   string // likewise
	NodeGroupName string // likewise
	MachineType   string
	ZoneID        string
	HPNZone       string // the zone of the high-performance network
	ChargeType    ChargeType
	Tags          map[string]string // less those that Alibaba adds
	CreatedAt     time.Time         // zero if it cannot be read
	ExpiresAt     time.Time         // of a subscription
}

// HyperNode is a hyper node of the account, and how it is set up as it is attached.
type HyperNode struct {
	// Required. HyperNodeID is its ID. See [Client.ListFreeHyperNodes].
	HyperNodeID string `json:"hyperNodeId,omitzero"`
	// Hostname is its name.
	Hostname string `json:"hostname,omitzero"`
	// LoginPassword is its machines' password, by default the group's.
	LoginPassword clusterkit.Secret `json:"loginPassword,omitzero"`
	// VPCID is its machines' VPC.
	VPCID string `json:"vpcId,omitzero"`
	// VSwitchID is its machines' vSwitch.
	VSwitchID string `json:"vswitchId,omitzero"`
	// SecurityGroupID is its machines' security group.
	SecurityGroupID string `json:"securityGroupId,omitzero"`
	// DataDisks are cloud disks to make for it.
	DataDisks []DataDisk `json:"dataDisks,omitzero"`
}

// ListHyperNodesOptions are filters.
type ListHyperNodesOptions struct {
	NodeGroupID string // only this group's
}

// ListHyperNodes returns every hyper node of the cluster that passes the filters.
func (c *Client) ListHyperNodes(ctx context.Context, clusterID string, o ListHyperNodesOptions) ([]HyperNodeInfo, error) {
	if err := check.IDs("clusterID", clusterID, "NodeGroupID", cmp.Or(o.NodeGroupID, "any")); err != nil {
		return nil, err
	}
	list, err := c.readHyperNodes(ctx, clusterID, o.NodeGroupID)
	return shape.Map(list, wireNode.hyperNodeInfo), err
}

// ListFreeHyperNodesOptions are filters.
type ListFreeHyperNodesOptions struct {
	MachineType     string
	HPNZone         string // such as "B1"
	ResourceGroupID string
}

// ListFreeHyperNodes returns the account's hyper nodes that are in no cluster and pass the filters.
func (c *Client) ListFreeHyperNodes(ctx context.Context, o ListFreeHyperNodesOptions) ([]HyperNodeInfo, error) {
	list, err := c.readFreeHyperNodes(ctx, o)
	return shape.Map(list, wireNode.hyperNodeInfo), err
}

// AttachHyperNodes is [Client.AttachNodes] for hyper nodes.
func (c *Client) AttachHyperNodes(ctx context.Context, clusterID, groupID string, hyperNodes []HyperNode, o AttachNodesOptions) (*clusterkit.Operation, error) {
	nodes := shape.Map(hyperNodes, func(h HyperNode) Node {
		return Node{h.HyperNodeID, h.Hostname, h.LoginPassword, h.VPCID, h.VSwitchID, h.SecurityGroupID, h.DataDisks}
	})
	args := attachArgs{IDs: shape.Map(nodes, Node.id), Nodes: nodes, Options: o}
	err := c.engine.Enforce(check.Spec(&args, check.Create, func(a *attachArgs, v check.V) {
		v.NeedIDs("hyperNodes", a.IDs)
		for i, n := range a.Nodes {
			n.checkSetup(v.Item("hyperNodes", i))
		}
		a.Options.check(v, nil) // a policy names machines, not hyper nodes
	}))
	if err != nil {
		return nil, err
	}
	return c.verbs.attachHyperNodes.Start(ctx, clusterID, groupID, args)
}

// RemoveHyperNodes is [Client.RemoveNodes] for hyper nodes.
func (c *Client) RemoveHyperNodes(ctx context.Context, clusterID, groupID string, hyperNodeIDs []string, _ clusterkit.RemoveOptions) (*clusterkit.Operation, error) {
	return c.verbs.removeHyperNodes.Start(ctx, clusterID, groupID, nodeArgs{IDs: hyperNodeIDs})
}
