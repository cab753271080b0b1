package kapsule

import (
	"context"
	"time"

	"github.com/scaleway/scaleway-sdk-go/api/k8s/v1"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/topology"
)

// ClusterInfo is a cluster as the service reports it.
type ClusterInfo struct {
	ID string
	// State is Scaleway's status, such as [ClusterReady] or [ClusterPoolRequired].
	State string
	// Spec is the cluster's spec, read back. Ensuring it changes nothing.
	Spec Cluster

	Owner            string // the mark of a [Topology], if it has one
	OrganizationID   string
	SRN              string    // the Scaleway Resource Name
	APIServerURL     string    // https://<id>.api.k8s.<region>.scw.cloud:6443
	WildcardDNS      string    // resolves to the ready nodes
	IAMNodesGroupID  string    // the nodes' IAM group; empty at first
	UpgradeAvailable bool      // a later version is on offer
	CommitmentEndsAt time.Time // until then a dedicated type can only grow
	CreatedAt        time.Time
	UpdatedAt        time.Time
}

func clusterInfo(w *k8s.Cluster) ClusterInfo {
	return ClusterInfo{
		ID: w.ID, State: string(w.Status), Spec: *clusterSpec(w),
		Owner:            tagValue(w.Tags, topology.OwnerKey),
		SRN:              w.Srn,
		OrganizationID:   w.OrganizationID,
		APIServerURL:     w.ClusterURL,
		WildcardDNS:      w.DNSWildcard,
		IAMNodesGroupID:  w.IamNodesGroupID,
		UpgradeAvailable: w.UpgradeAvailable,
		CommitmentEndsAt: shape.Value(w.CommitmentEndsAt),
		CreatedAt:        shape.Value(w.CreatedAt),
		UpdatedAt:        shape.Value(w.UpdatedAt),
	}
}

// GetCluster returns the cluster, or [clusterkit.ErrNotFound].
func (c *Client) GetCluster(ctx context.Context, clusterID string) (*ClusterInfo, error) {
	if err := c.bare("clusterID", &clusterID); err != nil {
		return nil, err
	}
	w, err := c.readCluster(ctx, clusterID)
	if err != nil {
		return nil, err
	}
	return new(clusterInfo(w)), nil
}

// FindCluster returns the project's cluster with exactly this name. None is
// [clusterkit.ErrNotFound], and two are [clusterkit.ErrAmbiguous].
func (c *Client) FindCluster(ctx context.Context, name string) (*ClusterInfo, error) {
	w, err := c.readClusterNamed(ctx, "", name)
	if err != nil {
		return nil, err
	}
	return new(clusterInfo(w)), nil
}

// ListClustersOptions are filters. The zero value lists the client's project.
type ListClustersOptions struct {
	ProjectID string      // another project than the client's
	Name      string      // a part of the name
	State     string      // such as "ready"
	Type      ClusterType // such as [TypeKapsule]
}

// ListClusters returns every cluster that passes the filters.
func (c *Client) ListClusters(ctx context.Context, o ListClustersOptions) ([]ClusterInfo, error) {
	all, err := c.readClusters(ctx, o)
	return shape.Map(all, clusterInfo), err
}

// PlanCluster says what EnsureCluster would do. It only reads.
func (c *Client) PlanCluster(ctx context.Context, spec Cluster) (clusterkit.Plan, error) {
	return c.clusters(shape.Value(spec.UpgradePools)).Plan(ctx, spec)
}

// CreateCluster makes a cluster without pools, or fails with
// [clusterkit.ErrExists]. The operation works only while it is polled.
func (c *Client) CreateCluster(ctx context.Context, spec Cluster) (*clusterkit.Operation, error) {
	return c.clusters(false).Create(ctx, spec)
}

// UpdateCluster changes the fields that spec sets, the name included. The
// operation works only while it is polled.
func (c *Client) UpdateCluster(ctx context.Context, clusterID string, spec Cluster, o clusterkit.ApplyOptions) (*clusterkit.Operation, error) {
	if err := c.bare("clusterID", &clusterID); err != nil {
		return nil, err
	}
	return c.clusters(shape.Value(spec.UpgradePools)).Update(ctx, "", clusterID, spec, o)
}

// EnsureCluster creates the cluster or brings it into line with spec. The
// operation works only while it is polled; after a crash, call it again.
func (c *Client) EnsureCluster(ctx context.Context, spec Cluster, o clusterkit.ApplyOptions) (*clusterkit.Operation, error) {
	return c.clusters(shape.Value(spec.UpgradePools)).Ensure(ctx, spec, o)
}

// UpgradeClusterOptions are the options of UpgradeCluster.
type UpgradeClusterOptions struct {
	// UpgradePools replaces the nodes of every pool too, and waits for them.
	UpgradePools bool
}

// UpgradeCluster raises the control plane to version, "1.35.3" or "1.35", by
// one minor at most. The operation works only while it is polled.
func (c *Client) UpgradeCluster(ctx context.Context, clusterID, version string, o UpgradeClusterOptions) (*clusterkit.Operation, error) {
	if err := c.bare("clusterID", &clusterID); err != nil {
		return nil, err
	}
	return c.verbs.upgradeCluster.Start(ctx, "", clusterID, upgradeArgs{Version: version, Pools: o.UpgradePools})
}

// SetClusterType moves the cluster to one of the types that ListClusterTypes
// gives for it. A larger type commits for 30 days, and the control plane can be
// unreachable for two minutes. The operation works only while it is polled.
func (c *Client) SetClusterType(ctx context.Context, clusterID string, t ClusterType) (*clusterkit.Operation, error) {
	if err := c.bare("clusterID", &clusterID); err != nil {
		return nil, err
	}
	return c.verbs.setType.Start(ctx, "", clusterID, typeArgs{Type: t})
}

// ResetAdminToken makes every kubeconfig fetched so far stop working. The
// operation works only while it is polled.
func (c *Client) ResetAdminToken(ctx context.Context, clusterID string) (*clusterkit.Operation, error) {
	if err := c.bare("clusterID", &clusterID); err != nil {
		return nil, err
	}
	return c.verbs.resetAdminToken.Start(ctx, "", clusterID, struct{}{})
}

// DeleteClusterOptions are the options of DeleteCluster. The zero value keeps
// volumes, load balancers and the network.
type DeleteClusterOptions struct {
	// DeleteAdditionalResources also destroys the cluster's volumes, retained
	// ones too, its load balancers, and its Private Network if that is then empty.
	DeleteAdditionalResources bool
}

// DeleteCluster deletes the cluster with its pools and nodes. One that is
// already gone is a success. The operation works only while it is polled.
func (c *Client) DeleteCluster(ctx context.Context, clusterID string, o DeleteClusterOptions) (*clusterkit.Operation, error) {
	if err := c.bare("clusterID", &clusterID); err != nil {
		return nil, err
	}
	return c.verbs.deleteCluster.Start(ctx, "", clusterID, deleteArgs{Additional: o.DeleteAdditionalResources})
}
