package kapsule

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/scaleway/scaleway-sdk-go/api/ipam/v1"
	"github.com/scaleway/scaleway-sdk-go/api/k8s/v1"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/pools"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
)

// NodeInfo is a node as the service reports it.
type NodeInfo struct {
	ID, Name, PoolID string
	// State is Scaleway's status, such as [NodeReady] or [NodeCreationError].
	State string
	// Ready says that the node can take work.
	Ready bool

	Message    string            // the service's error message, if it has one
	ProviderID string            // "scaleway://instance/<zone>/<id>"; empty while creating
	PublicIP   string            // IPv4; empty while creating, or with public IPs disabled
	PublicIPv6 string            // seldom set
	PrivateIPs []netip.Addr      // IPv4 first; only with [ListNodesOptions.PrivateIPs]
	Conditions map[string]string // such as "Ready": "True"
	CreatedAt  time.Time
}

//nolint:staticcheck // The SDK deprecates the addresses and conditions, and has nothing in their place.
func nodeInfo(w *k8s.Node) NodeInfo {
	text := func(ip *net.IP) string {
		if len(shape.Value(ip)) == 0 { // the SDK reads "" as a pointer to no address
			return ""
		}
		return ip.String()
	}
	return NodeInfo{
		ID: w.ID, Name: w.Name, PoolID: w.PoolID, State: string(w.Status), Ready: w.Status == k8s.NodeStatusReady,
		Message:    shape.Value(w.ErrorMessage),
		ProviderID: w.ProviderID,
		PublicIP:   text(w.PublicIPV4),
		PublicIPv6: text(w.PublicIPV6),
		Conditions: w.Conditions,
		CreatedAt:  shape.Value(w.CreatedAt),
	}
}

// GetNode returns the node, or [clusterkit.ErrNotFound].
func (c *Client) GetNode(ctx context.Context, clusterID, nodeID string) (*NodeInfo, error) {
	if err := c.barePair(&clusterID, "nodeID", &nodeID); err != nil {
		return nil, err
	}
	w, err := c.readNode(ctx, clusterID, nodeID)
	if err != nil {
		return nil, err
	}
	return new(nodeInfo(w)), nil
}

// ListNodesOptions are filters, and what else to read.
type ListNodesOptions struct {
	PoolID string // only this pool's nodes
	Name   string // a part of the name
	State  string // such as "ready"
	// PrivateIPs reads each node's private addresses from IPAM. That takes a
	// request a node, and a permission of its own.
	PrivateIPs bool
}

// ListNodes returns every node of the cluster that passes the filters.
func (c *Client) ListNodes(ctx context.Context, clusterID string, o ListNodesOptions) ([]NodeInfo, error) {
	err := c.bare("clusterID", &clusterID)
	if err == nil && o.PoolID != "" {
		err = c.bare("PoolID", &o.PoolID)
	}
	if err != nil {
		return nil, err
	}
	all, err := c.readNodes(ctx, clusterID, o)
	nodes := shape.Map(all, nodeInfo)
	if err != nil || !o.PrivateIPs {
		return nodes, err
	}
	cluster, err := c.readCluster(ctx, clusterID)
	for i := 0; err == nil && i < len(nodes); i++ {
		nodes[i].PrivateIPs, err = c.readPrivateIPs(ctx, cluster.ProjectID, nodes[i].Name)
	}
	if err != nil {
		return nil, err
	}
	return nodes, nil
}

// RebootNodeOptions are the options of RebootNode. There are none yet.
type RebootNodeOptions struct{}

// RebootNode drains the node and restarts it. The operation works only while
// it is polled.
func (c *Client) RebootNode(ctx context.Context, clusterID, nodeID string, _ RebootNodeOptions) (*clusterkit.Operation, error) {
	if err := c.barePair(&clusterID, "nodeID", &nodeID); err != nil {
		return nil, err
	}
	return c.verbs.reboot.Start(ctx, clusterID, nodeID, struct{}{})
}

// ReplaceNodeOptions are the options of ReplaceNode. There are none yet.
type ReplaceNodeOptions struct{}

// ReplaceNode drains the node, destroys its machine and waits for the pool to
// be whole again. The new node may have another ID. The operation works only
// while it is polled.
func (c *Client) ReplaceNode(ctx context.Context, clusterID, nodeID string, _ ReplaceNodeOptions) (*clusterkit.Operation, error) {
	if err := c.barePair(&clusterID, "nodeID", &nodeID); err != nil {
		return nil, err
	}
	return c.verbs.replace.Start(ctx, clusterID, nodeID, struct{}{})
}

// RemoveNodes destroys the given nodes, which ends their billing, and lowers
// the pool's size by as many. Scaleway drains them whatever SkipDrain says.
// A node that is already gone is a success. The operation works only
// while it is polled.
func (c *Client) RemoveNodes(ctx context.Context, clusterID, poolID string, nodeIDs []string, o clusterkit.RemoveOptions) (*clusterkit.Operation, error) {
	return c.pools.Remove(ctx, clusterID, poolID, pools.Removal{Nodes: nodeIDs, SkipDrain: o.SkipDrain})
}

func wholeNode(w *k8s.Node) error {
	return transport.Need("the node's id or status", w.ID != "" && w.Status != "")
}

func nodeID(w *k8s.Node) string { return w.ID }

func (c *Client) readNode(ctx context.Context, clusterID, id string) (*k8s.Node, error) {
	w, err := call(transport.About(ctx, clusterID, id), c, transport.Read, "GetNode", c.k8s.GetNode, &k8s.GetNodeRequest{NodeID: id}, wholeNode)
	if err == nil && w.ClusterID != "" && w.ClusterID != clusterID {
		return nil, &engine.ElsewhereError{Kind: nodeKind, ID: id, ClusterID: w.ClusterID}
	}
	return w, err
}

func (c *Client) readNodes(ctx context.Context, clusterID string, o ListNodesOptions) ([]*k8s.Node, error) {
	ctx = transport.About(ctx, clusterID, o.PoolID)
	req := &k8s.ListNodesRequest{ClusterID: clusterID, PoolID: shape.NonZero(o.PoolID), Name: shape.NonZero(o.Name), Status: k8s.NodeStatus(o.State)}
	return transport.ByNumber(nodeID, func(page int) ([]*k8s.Node, int, error) {
		req.Page, req.PageSize = paging(page)
		r, err := fastRead(ctx, c, "ListNodes", c.k8s.ListNodes, req,
			func(r *k8s.ListNodesResponse) error { return wholeList("nodes", r.Nodes, wholeNode) })
		return shape.Value(r).Nodes, int(shape.Value(r).TotalCount), err
	})
}

func (c *Client) readNodesByPool(ctx context.Context, clusterID string) (map[string][]*k8s.Node, error) {
	all, err := c.readNodes(ctx, clusterID, ListNodesOptions{})
	return shape.Group(all, func(w *k8s.Node) string { return w.PoolID }), err
}

func (c *Client) readPrivateIPs(ctx context.Context, projectID, nodeName string) ([]netip.Addr, error) {
	req := &ipam.ListIPsRequest{ProjectID: &projectID, ResourceName: &nodeName}
	all, err := transport.ByNumber(func(w *ipam.IP) string { return w.ID }, func(page int) ([]*ipam.IP, int, error) {
		req.Page, req.PageSize = paging(page)
		r, err := call(ctx, c, transport.Read, "ListIPs", c.ipam.ListIPs, req,
			func(r *ipam.ListIPsResponse) error { return wholeList("ips", r.IPs, nil) })
		return shape.Value(r).IPs, int(shape.Value(r).TotalCount), err
	})
	var addrs []netip.Addr
	for _, w := range all {
		// The filter matches any part of a name.
		if addr, ok := netip.AddrFromSlice(w.Address.IP); ok && shape.Value(shape.Value(w.Resource).Name) == nodeName {
			addrs = append(addrs, addr.Unmap())
		}
	}
	slices.SortFunc(addrs, netip.Addr.Compare)
	return addrs, err
}
