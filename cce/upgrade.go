package cce

import (
	"context"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// ClusterUpgradeInfo says where a cluster can be upgraded to.
type ClusterUpgradeInfo struct {
	Version        string   // the cluster's, in full: "v1.31.10-r0"
	TargetVersions []string // those within one upgrade; there may be none
}

// GetClusterUpgrade returns the cluster's exact version and those it can go to.
func (c *Client) GetClusterUpgrade(ctx context.Context, clusterID string) (*ClusterUpgradeInfo, error) {
	if err := check.IDs("clusterID", clusterID); err != nil {
		return nil, err
	}
	return c.readUpgradeInfo(ctx, clusterID)
}

// UpgradeCluster upgrades the masters and then the nodes, whose components
// restart. It opens a workflow, or adopts the one that is open for this version,
// and takes it through the pre-check, the snapshot, the upgrade and the
// post-check. A failed pre-check is a [clusterkit.OperationError] that lists its
// items; mend them and call again without the token, which remembers the
// failure. A node that is not ready afterwards fails the wait. A cluster that has
// the version is left alone.
//
// The call itself is the consent: it needs no AllowDisruption, and of o only
// Resume counts. The operation works only while it is polled; after a crash,
// call it again.
func (c *Client) UpgradeCluster(ctx context.Context, spec ClusterUpgrade, o clusterkit.ApplyOptions) (*clusterkit.Operation, error) {
	rules := inRegion(c, (*ClusterUpgrade).check, func(u *ClusterUpgrade) string { return u.Region })
	if err := c.engine.Enforce(check.Spec(&spec, check.Create, rules)); err != nil {
		return nil, err
	}
	work, err := c.upgradeWork(new(shape.Clone(spec)))
	if err != nil {
		return nil, err
	}
	return c.engine.Start(ctx, work, o.Resume)
}
