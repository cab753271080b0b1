package eflo

import (
	"context"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/pools"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// AttachNodesOptions say how nodes are set up as they are attached.
type AttachNodesOptions struct {
	// UserData is a script for the first boot, of at most 16 KB, as it is or in Base64.
	UserData string `json:"userData,omitzero"`
	// IpAllocationPolicies give the nodes' bonds their subnets.
	IpAllocationPolicies []IpAllocationPolicy `json:"ipAllocationPolicies,omitzero"` //nolint:revive // Spelt as its type is.
	// VPDSubnets are IDs of Lingjun subnets.
	VPDSubnets []string `json:"vpdSubnets,omitzero"`
	// VSwitchZoneID is the zone of the nodes' vSwitch.
	VSwitchZoneID string `json:"vswitchZoneId,omitzero"`
	// IgnoreFailedNodeTasks goes on past a node that fails. The operation still fails, and names it.
	IgnoreFailedNodeTasks bool `json:"ignoreFailedNodeTasks,omitzero"`
}

func (o *AttachNodesOptions) check(v check.V, nodes []Node) {
	checkUserData(v, o.UserData)
	checkPolicies(v, o.IpAllocationPolicies, nodes)
}

// AttachNodes installs the group's image on free nodes of the account, and
// adds them to the group. A node that is in the group already is left alone,
// and one of another group, machine type or zone is [clusterkit.ErrInvalid]. Each
// node needs a password, unless the group has one or a key pair. It can take
// hours. The operation works only while it is polled.
func (c *Client) AttachNodes(ctx context.Context, clusterID, groupID string, nodes []Node, o AttachNodesOptions) (*clusterkit.Operation, error) {
	args := attachArgs{IDs: shape.Map(nodes, Node.id), Nodes: nodes, Options: o}
	if err := c.engine.Enforce(check.Spec(&args, check.Create, (*attachArgs).check)); err != nil {
		return nil, err
	}
	return c.verbs.attach.Start(ctx, clusterID, groupID, args)
}

// RemoveNodes detaches the nodes from the group. They become free nodes, and
// their billing goes on. Lingjun has no drain, whatever SkipDrain says, and
// may wipe their disks. A node that is already free is a success. The
// operation works only while it is polled.
func (c *Client) RemoveNodes(ctx context.Context, clusterID, groupID string, nodeIDs []string, _ clusterkit.RemoveOptions) (*clusterkit.Operation, error) {
	return c.groups.Remove(ctx, clusterID, groupID, pools.Removal{Nodes: nodeIDs})
}

// MoveNodesOptions are the options of MoveNodes.
type MoveNodesOptions struct {
	// IgnoreFailedNodeTasks goes on past a node that fails. The operation still fails, and names it.
	IgnoreFailedNodeTasks bool
}

// MoveNodes moves nodes of the cluster into the given group of it, which may
// reinstall them. The groups must agree in machine type, RAM role, mount flag
// and kind of system disk. The operation works only while it is polled.
func (c *Client) MoveNodes(ctx context.Context, clusterID, groupID string, nodeIDs []string, o MoveNodesOptions) (*clusterkit.Operation, error) {
	return c.verbs.move.Start(ctx, clusterID, groupID, nodeArgs{IDs: nodeIDs, IgnoreFailed: o.IgnoreFailedNodeTasks})
}

// RebootNodesOptions are the options of RebootNodes.
type RebootNodesOptions struct {
	// IgnoreFailedNodeTasks goes on past a node that fails. The operation still fails.
	IgnoreFailedNodeTasks bool
}

// RebootNodes restarts nodes of the cluster, with no drain. Its ResourceID is
// the first of them. The operation works only while it is polled.
func (c *Client) RebootNodes(ctx context.Context, clusterID string, nodeIDs []string, o RebootNodesOptions) (*clusterkit.Operation, error) {
	return c.verbs.reboot.Start(ctx, clusterID, first(nodeIDs), nodeArgs{IDs: nodeIDs, IgnoreFailed: o.IgnoreFailedNodeTasks})
}

// StopNodesOptions are the options of StopNodes.
type StopNodesOptions struct {
	// IgnoreFailedNodeTasks goes on past a node that fails. The operation still fails, and names it.
	IgnoreFailedNodeTasks bool
}

// StopNodes powers nodes of the cluster off, with no drain. Lingjun has no
// call to start one. Its ResourceID is the first of them. The operation works
// only while it is polled.
func (c *Client) StopNodes(ctx context.Context, clusterID string, nodeIDs []string, o StopNodesOptions) (*clusterkit.Operation, error) {
	return c.verbs.stop.Start(ctx, clusterID, first(nodeIDs), nodeArgs{IDs: nodeIDs, IgnoreFailed: o.IgnoreFailedNodeTasks})
}

// Reimage is a node to reinstall.
type Reimage struct {
	// NodeID is required.
	NodeID string `json:"nodeId,omitzero"`
	// ImageID is required, even to install the same image again.
	ImageID string `json:"imageId,omitzero"`
	// Hostname stays as it is by default.
	Hostname string `json:"hostname,omitzero"`
	// LoginPassword is the new system's password.
	LoginPassword clusterkit.Secret `json:"loginPassword,omitzero"`
}

// ReimageNodesOptions are the options of ReimageNodes.
type ReimageNodesOptions struct {
	// UserData is a script for the first boot of all the nodes, of at most 16 KB, as it is or in Base64.
	UserData string
	// IgnoreFailedNodeTasks goes on past a node that fails. The operation still fails.
	IgnoreFailedNodeTasks bool
}

// ReimageNodes wipes nodes of the cluster and installs an image, whatever they
// have now. It is sent once, but calling it again wipes them again: after a
// crash, use Resume. Its ResourceID is the first of them. The operation works
// only while it is polled.
func (c *Client) ReimageNodes(ctx context.Context, clusterID string, nodes []Reimage, o ReimageNodesOptions) (*clusterkit.Operation, error) {
	args := reimageArgs{Nodes: nodes, Options: o}
	for _, n := range nodes {
		args.IDs, args.Images = append(args.IDs, n.NodeID), append(args.Images, n.ImageID)
	}
	if err := c.engine.Enforce(check.Spec(&args, check.Create, (*reimageArgs).check)); err != nil {
		return nil, err
	}
	return c.verbs.reimage.Start(ctx, clusterID, first(args.IDs), args)
}

func first[T any](items []T) (item T) {
	if len(items) > 0 {
		item = items[0]
	}
	return item
}
