package main

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/workflow"
)

// Fleet is the input of [UpgradeFleet].
type Fleet struct {
	Version string     `json:"version"`
	Waves   [][]string `json:"waves"` // cluster IDs
	// HeartbeatTimeout is how long a worker may be silent before another takes
	// over. The default, 5 minutes, outlasts a poll's retries and the pause after it.
	HeartbeatTimeout time.Duration `json:"heartbeatTimeout,omitzero"`
}

// UpgradeFleet upgrades the clusters of each wave side by side, and starts no
// wave after one in which a cluster failed.
func UpgradeFleet(ctx workflow.Context, fleet Fleet) error {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		ScheduleToCloseTimeout: 24 * time.Hour,
		HeartbeatTimeout:       cmp.Or(fleet.HeartbeatTimeout, 5*time.Minute),
	})
	var activities *Activities // only names the activity
	for n, wave := range fleet.Waves {
		upgrades := make([]workflow.Future, len(wave))
		for i, clusterID := range wave {
			upgrades[i] = workflow.ExecuteActivity(ctx, activities.UpgradeCluster, clusterID, fleet.Version)
		}
		// The rest of a failed wave finishes, so that no cluster is left between two steps.
		var failures []error
		for i, upgrade := range upgrades {
			if err := upgrade.Get(ctx, nil); err != nil {
				failures = append(failures, fmt.Errorf("wave %d, cluster %s: %w", n+1, wave[i], err))
			}
		}
		if err := cmp.Or(ctx.Err(), errors.Join(failures...)); err != nil {
			return err
		}
	}
	return nil
}
