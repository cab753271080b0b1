package emr

import (
	"context"
	"errors"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
)

func (c *Client) deleteClusterJob(t engine.Target, _ struct{}) (engine.Job, error) {
	const action = "DeleteCluster"
	send := func(ctx context.Context) (engine.Receipt, error) {
		var reply started
		err := c.api.RPC(ctx, alibaba.RPC{Action: action, Kind: transport.Repeatable, Query: alibaba.Params{"ClusterId": t.ID}}, &reply)
		if doubtful(err) { // a second attempt may be refused because the first worked
			if now, readErr := c.readEvenGone(ctx, t.ID); readErr == nil && (now.gone() || now.ClusterState == ClusterTerminating) {
				err = nil
			}
		}
		return engine.Receipt{Task: reply.OperationID, State: engine.State{Word: ClusterTerminating}}, err
	}
	return c.clusters().Removal(func(_ context.Context, _ engine.Scope, live *liveCluster, o *engine.Observation) error {
		if o.Word = live.wire.ClusterState; o.Word != ClusterTerminating {
			o.Idle, o.Writes = true, []engine.Write{{Name: action, Step: "delete the cluster", Send: send}}
			o.Admit = func(ctx context.Context) error { return c.checkDeletable(ctx, live.wire) }
		}
		return nil
	}), nil
}

// checkDeletable refuses what the service would, or would leave half done.
func (c *Client) checkDeletable(ctx context.Context, w wireCluster) error {
	const wayOut = "which this API cannot release; turn their renewal off with SetAutoRenew and let them expire, or convert and release them in ECS"
	if shape.Value(w.DeletionProtection) {
		return engine.NotAllowed("cluster %s has deletionProtection; turn that off with UpdateCluster first", w.ClusterID)
	}
	if w.PaymentType == Subscription {
		return impossible("cluster %s has %s nodes, %s", w.ClusterID, Subscription, wayOut)
	}
	groups, err := c.readGroups(ctx, w.ClusterID, alibaba.Params{})
	for _, g := range groups {
		if g.PaymentType == Subscription && g.RunningNodeCount > 0 {
			return impossible("group %q of cluster %s has %s nodes, %s", g.NodeGroupName, w.ClusterID, Subscription, wayOut)
		}
	}
	if errors.Is(err, clusterkit.ErrNotFound) { // it has just gone, as the deletion will find
		return nil
	}
	return err
}
