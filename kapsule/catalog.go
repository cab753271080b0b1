package kapsule

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/scaleway/scaleway-sdk-go/api/k8s/v1"

	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
)

// Version is a release of Kubernetes, and what a spec may ask of it.
type Version struct {
	Name             string // such as "1.35.3"
	CNIs             []CNI
	FeatureGates     []string
	AdmissionPlugins []string
	KubeletArgs      map[string]string // each argument's type, such as "uint16"
	DeprecatedAt     time.Time         // zero if not announced
	EndOfLifeAt      time.Time         // zero if not announced
}

// ListVersionsOptions are filters.
type ListVersionsOptions struct {
	// ClusterID keeps the versions to which this cluster can be upgraded.
	ClusterID string
}

// ListVersions returns the versions on offer, newest first. Scaleway lists one
// patch for each minor, so a running cluster's version may be missing.
func (c *Client) ListVersions(ctx context.Context, o ListVersionsOptions) ([]Version, error) {
	all, err := c.readVersions(ctx, o.ClusterID)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(all, func(a, b *k8s.Version) int { return engine.CompareVersions(b.Name, a.Name) })
	return shape.Map(all, func(w *k8s.Version) Version {
		return Version{
			Name:             w.Name,
			CNIs:             shape.Map(w.AvailableCnis, func(cni k8s.CNI) CNI { return CNI(cni) }),
			FeatureGates:     w.AvailableFeatureGates,
			AdmissionPlugins: w.AvailableAdmissionPlugins,
			KubeletArgs:      w.AvailableKubeletArgs,
			DeprecatedAt:     shape.Value(w.DeprecatedAt),
			EndOfLifeAt:      shape.Value(w.EndOfLifeAt),
		}
	}), nil
}

func (c *Client) readVersions(ctx context.Context, clusterID string) ([]*k8s.Version, error) {
	if clusterID == "" {
		r, err := call(ctx, c, transport.Read, "ListVersions", c.k8s.ListVersions, &k8s.ListVersionsRequest{},
			func(r *k8s.ListVersionsResponse) error { return wholeList("versions", r.Versions, nil) })
		return shape.Value(r).Versions, err
	}
	if err := c.bare("ClusterID", &clusterID); err != nil {
		return nil, err
	}
	r, err := call(ctx, c, transport.Read, "ListClusterAvailableVersions", c.k8s.ListClusterAvailableVersions,
		&k8s.ListClusterAvailableVersionsRequest{ClusterID: clusterID},
		func(r *k8s.ListClusterAvailableVersionsResponse) error { return wholeList("versions", r.Versions, nil) })
	return shape.Value(r).Versions, err
}

// resolveVersion turns x.y into its newest patch, as the API takes only x.y.z.
func (c *Client) resolveVersion(ctx context.Context, version string) (string, error) {
	if version != engine.MinorOf(version) {
		return version, nil
	}
	offered, err := c.ListVersions(ctx, ListVersionsOptions{})
	if err != nil {
		return "", err
	}
	found, err := findVersion(offered, version, "Scaleway offers")
	return found.Name, err
}

// findVersion returns the first version that matches x.y or x.y.z.
func findVersion(offered []Version, version, offers string) (Version, error) {
	if i := slices.IndexFunc(offered, func(v Version) bool { return v.Name == version || engine.MinorOf(v.Name) == version }); i >= 0 {
		return offered[i], nil
	}
	names := shape.Map(offered, func(v Version) string { return v.Name })
	return Version{}, check.Invalid("version", "is %q; %s %s", version, offers, cmp.Or(strings.Join(names, ", "), "none"))
}

// ClusterTypeInfo is an offer of control plane.
type ClusterTypeInfo struct {
	Name         ClusterType
	Availability string // "available", "scarce" or "shortage"
	MaxNodes     int
	Dedicated    bool
	Commitment   time.Duration // the least time for which it is billed
}

// ListClusterTypesOptions are filters.
type ListClusterTypesOptions struct {
	// ClusterID keeps the types to which this cluster can change.
	ClusterID string
}

// ListClusterTypes returns the types on offer.
func (c *Client) ListClusterTypes(ctx context.Context, o ListClusterTypesOptions) ([]ClusterTypeInfo, error) {
	all, err := c.readClusterTypes(ctx, o.ClusterID)
	if err != nil {
		return nil, err
	}
	return shape.Map(all, func(w *k8s.ClusterType) ClusterTypeInfo {
		return ClusterTypeInfo{
			Name:         ClusterType(w.Name),
			Availability: string(w.Availability),
			MaxNodes:     int(w.MaxNodes),
			Dedicated:    w.Dedicated,
			Commitment:   shape.Value(w.CommitmentDelay.ToTimeDuration()),
		}
	}), nil
}

func (c *Client) readClusterTypes(ctx context.Context, clusterID string) ([]*k8s.ClusterType, error) {
	if clusterID == "" {
		return transport.ByNumber(func(w *k8s.ClusterType) string { return w.Name }, func(page int) ([]*k8s.ClusterType, int, error) {
			req := &k8s.ListClusterTypesRequest{}
			req.Page, req.PageSize = paging(page)
			r, err := call(ctx, c, transport.Read, "ListClusterTypes", c.k8s.ListClusterTypes, req,
				func(r *k8s.ListClusterTypesResponse) error { return wholeList("cluster_types", r.ClusterTypes, nil) })
			return shape.Value(r).ClusterTypes, int(shape.Value(r).TotalCount), err
		})
	}
	if err := c.bare("ClusterID", &clusterID); err != nil {
		return nil, err
	}
	r, err := call(ctx, c, transport.Read, "ListClusterAvailableTypes", c.k8s.ListClusterAvailableTypes,
		&k8s.ListClusterAvailableTypesRequest{ClusterID: clusterID},
		func(r *k8s.ListClusterAvailableTypesResponse) error {
			return wholeList("cluster_types", r.ClusterTypes, nil)
		})
	return shape.Value(r).ClusterTypes, err
}
