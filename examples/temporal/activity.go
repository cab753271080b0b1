package main

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/kapsule"
)

// Activities are the steps that talk to the cloud.
type Activities struct{ Cloud *kapsule.Client }

// UpgradeCluster raises a cluster and its pools to version, by one minor at most.
// An attempt goes on from the token that the last one saved.
func (a *Activities) UpgradeCluster(ctx context.Context, clusterID, version string) error {
	journal := clusterkit.Journal{Save: saveToken}
	if activity.HasHeartbeatDetails(ctx) {
		if err := activity.GetHeartbeatDetails(ctx, &journal.Token); err != nil {
			return err
		}
	}
	op := journal.Start(ctx, func(ctx context.Context) (*clusterkit.Operation, error) {
		return a.Cloud.UpgradeCluster(ctx, clusterID, version, kapsule.UpgradeClusterOptions{UpgradePools: true})
	})

	// Not Wait, as Temporal must hear from the worker while nothing changes.
	status, err := op.Status(), op.Err()
	for !status.Done {
		if err != nil {
			activity.GetLogger(ctx).Warn("The poll failed", "cluster", clusterID, "error", err)
		}
		if err := saveToken(ctx, journal.Token); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(status.RetryAfter):
		}
		status, err = op.Poll(ctx)
	}
	if err != nil {
		return temporal.NewNonRetryableApplicationError(err.Error(), clusterkit.Reason(err), nil)
	}
	return nil
}

// saveToken returns once the server has stored the token. It fails if another
// attempt has taken over, so a worker that was given up sends no unsafe write.
//
// activity.RecordHeartbeat would not do: it buffers, and reports no error. Nor
// may it be used beside this, as its late heartbeat would replace a newer token.
func saveToken(ctx context.Context, token string) error {
	return activity.GetClient(ctx).RecordActivityHeartbeat(ctx, activity.GetInfo(ctx).TaskToken, token)
}
