package eflo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/transport"
)

// ReleaseNodeOptions are the options of ReleaseNode. There are none yet.
type ReleaseNodeOptions struct{}

// ReleaseNode gives a free pay-as-you-go node back, which ends its bill and
// destroys its disks. A node in a cluster is [clusterkit.ErrNotAllowed]: detach
// it first. A subscription or a hyper node is [errors.ErrUnsupported]. A node
// that is already gone is a success. The operation works only while it is polled.
func (c *Client) ReleaseNode(ctx context.Context, nodeID string, _ ReleaseNodeOptions) (*clusterkit.Operation, error) {
	return c.verbs.release.Start(ctx, "", nodeID, struct{}{})
}

const deleteNode = "DeleteNode"

func (c *Client) releaseJob(t engine.Target, _ struct{}) (engine.Job, error) {
	release := engine.Deleting(engine.Write{Name: deleteNode, Step: "release the node", ShowsWithin: taskShowsWithin, Send: func(ctx context.Context) (engine.Receipt, error) {
		return engine.Receipt{}, c.api.RPC(ctx, alibaba.RPC{Action: deleteNode, Kind: transport.Once, Form: alibaba.Params{"NodeId": t.ID}}, &ack{})
	}})
	return engine.Job{Observe: func(ctx context.Context, _ engine.Scope) (o engine.Observation, err error) {
		// Only the list tells how the node is paid for, and it is gone only if both reads say so.
		found, err := c.readOutsiders(ctx, []string{t.ID})
		if o.Idle = err == nil; len(found) == 0 {
			o.Admit = func(ctx context.Context) error { return c.refuseOtherNames(ctx, t.ID) }
			return o, err
		}
		n := &found[0]
		o.Word, o.Idle = n.OperatingState, n.OperatingState != NodeReleasing && n.OperatingState != "ReleaseLocking"
		if o.Idle {
			o.Writes, o.Admit = []engine.Write{release}, func(context.Context) error { return n.releasable() }
		}
		return o, nil
	}}, check.IDs("nodeID", t.ID)
}

// refuseOtherNames keeps a host name, a serial number or a hyper node's ID from
// passing for a node that is gone, while its bill goes on.
func (c *Client) refuseOtherNames(ctx context.Context, id string) error {
	nodes, err := c.readAccountNodes(ctx)
	if err != nil {
		return err
	}
	for _, n := range nodes {
		if strings.EqualFold(id, n.Sn) || strings.EqualFold(id, n.Hostname) || strings.EqualFold(id, n.NodeID) {
			return check.Invalid("nodeID", "is %s, which is not a node's ID; that node's is %s", id, n.NodeID)
		}
	}
	hyperNodes, err := c.readOutsideHyperNodes(ctx, []string{id})
	if len(hyperNodes) > 0 {
		return fmt.Errorf("%s: %w: %s is a hyper node, which ReleaseNode does not release", service, errors.ErrUnsupported, id)
	}
	if mayBeAbsent(err) {
		return nil
	}
	return engine.UnlessUnreadable(err)
}

// readAccountNodes returns the free nodes, and those of each cluster that the key may read.
func (c *Client) readAccountNodes(ctx context.Context) ([]wireNode, error) {
	free, err := c.watchFreeNodes(ctx)
	if err != nil {
		return nil, err
	}
	nodes := pick(free, slices.Sorted(maps.Keys(free)))
	clusters, err := c.readClusters(ctx, ListClustersOptions{})
	for _, cluster := range clusters {
		members, err := c.readNodes(ctx, cluster.ClusterID, ListNodesOptions{})
		if err := engine.UnlessUnreadable(err); err != nil {
			return nil, err
		}
		nodes = append(nodes, members...)
	}
	return nodes, engine.UnlessUnreadable(err)
}

func (w *wireNode) releasable() error {
	switch {
	case w.ClusterID != "":
		return engine.NotAllowed("node %s is in cluster %s; detach it with RemoveNodes first", w.NodeID, w.ClusterID)
	case w.isTray():
		return fmt.Errorf("%s: %w: node %s is part of the hyper node %s", service, errors.ErrUnsupported, w.NodeID, w.HyperNodeID)
	case chargeType(w.CommodityCode) == ChargePrepay:
		return fmt.Errorf("%s: %w: node %s is a subscription, which only Alibaba's billing service ends", service, errors.ErrUnsupported, w.NodeID)
	}
	return nil
}
