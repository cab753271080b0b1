package eflo

import (
	"context"
	"errors"
	"fmt"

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
// it first. A subscription is [errors.ErrUnsupported]. A node that is already
// gone is a success. The operation works only while it is polled.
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
