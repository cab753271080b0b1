package cce

import (
	"context"
	"slices"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// ClusterUpgradeInfo says where a cluster can be upgraded to.
type ClusterUpgradeInfo struct {
	Version        string   // the cluster's, in full: "v1.31.10-r0"
	TargetVersions []string // those within one upgrade; there may be none
}

// UpgradePath says which versions a cluster of one version can be upgraded to.
type UpgradePath struct {
	Version         string   // such as "v1.31"
	PlatformVersion string   // CCE's revision of it, as in [ClusterInfo]
	TargetVersions  []string // those within one upgrade
}

// Version is a version of Kubernetes that CCE has.
type Version struct {
	Name string // such as "v1.31", or in full for a cluster's upgrade: "v1.31.10-r0"
}

// ListVersionsOptions are filters.
type ListVersionsOptions struct {
	// ClusterID keeps the versions to which one upgrade can bring this cluster.
	ClusterID string
}

// ListVersions returns the minor versions of the region's upgrade paths, newest
// first. CCE does not tell which of them a new cluster can have.
func (c *Client) ListVersions(ctx context.Context, o ListVersionsOptions) ([]Version, error) {
	var names []string
	if o.ClusterID != "" {
		info, err := c.GetClusterUpgrade(ctx, o.ClusterID)
		if err != nil {
			return nil, err
		}
		names = info.TargetVersions
	} else {
		paths, err := c.ListUpgradePaths(ctx)
		if err != nil {
			return nil, err
		}
		for _, p := range paths {
			names = append(names, shape.Map(append(p.TargetVersions, p.Version), minorOf)...)
		}
	}
	slices.SortFunc(names, func(a, b string) int { return engine.CompareVersions(b, a) })
	return shape.Map(slices.Compact(names), func(name string) Version { return Version{name} }), nil
}

// ListUpgradePaths returns the region's versions, each with the versions that it
// can be upgraded to.
func (c *Client) ListUpgradePaths(ctx context.Context) ([]UpgradePath, error) {
	w, err := call[wireUpgradePaths](ctx, c, get("ListClusterUpgradePaths", "/api/v3/clusterupgradepaths"))
	if err != nil {
		return nil, err
	}
	return shape.Map(w.Paths, func(p wireUpgradePath) UpgradePath { return UpgradePath(p) }), nil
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
// failure. A cluster that has the version is left alone.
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
