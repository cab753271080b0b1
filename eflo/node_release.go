package eflo

import (
	"context"
	"errors"
	"fmt"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/transport"
)

// ReleaseNodeOptions are the options of ReleaseNode. There are none yet.
type ReleaseNodeOptions struct{}

// ReleaseNode gives a free pay-as-you-go node back, which ends its bill and
// destroys its disks. A node in a cluster is [clusterkit.ErrNotAllowed]: detach
// it first. A subscription is [errors.ErrUnsupported]. A node that is already
// gone is a success. The operation works only while it is polled.
func (c *Client) ReleaseNode(ctx context.Context, nodeID string, _ ReleaseNodeOptions) (*clusterkit.Operation, error) {
	return c.releaseNode().Start(ctx, c.engine, "", nodeID, struct{}{})
}

const deleteNode = "DeleteNode"

func (c *Client) releaseNode() apply.Verb[struct{}] {
	return apply.Verb[struct{}]{Kind: nodeKind, Name: "release", Job: func(t apply.Target, _ struct{}) (apply.Job, error) {
		return apply.Job{Look: func(ctx context.Context, _ *apply.Run) (apply.State, *apply.Step, error) {
			// Only the list tells how the node is paid for, and it is gone only if both reads say so.
			found, err := c.readOutsiders(ctx, []string{t.ID})
			if err != nil || len(found) == 0 {
				return apply.State{Settled: err == nil}, nil, err
			}
			n := &found[0]
			state := apply.State{Word: n.OperatingState}
			if n.OperatingState == NodeReleasing || n.OperatingState == "ReleaseLocking" {
				return state, nil, nil
			}
			state.Settled = true
			return state, apply.GoneIsDone(&apply.Step{Name: deleteNode, Patience: taskPatience, Send: func(ctx context.Context) (apply.Receipt, error) {
				return apply.Receipt{}, c.api.RPC(ctx, alibaba.RPC{Action: deleteNode, Kind: transport.Once, Form: alibaba.Params{"NodeId": t.ID}}, &ack{})
			}}), n.releasable()
		}}, check.IDs("nodeID", t.ID)
	}}
}

func (w *wireNode) releasable() error {
	switch {
	case w.ClusterID != "":
		return apply.NotAllowed("node %s is in cluster %s; detach it with RemoveNodes first", w.NodeID, w.ClusterID)
	case w.isTray():
		return fmt.Errorf("%s: %w: node %s is part of the hyper node %s", service, errors.ErrUnsupported, w.NodeID, w.HyperNodeID)
	case chargeType(w.CommodityCode) == ChargePrepay:
		return fmt.Errorf("%s: %w: node %s is a subscription, which only Alibaba's billing service ends", service, errors.ErrUnsupported, w.NodeID)
	}
	return nil
}
