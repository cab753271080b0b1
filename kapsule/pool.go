package kapsule

import (
	"context"
	"time"

	"github.com/scaleway/scaleway-sdk-go/api/k8s/v1"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// PoolInfo is a pool as the service reports it.
type PoolInfo struct {
	ID string
	// State is Scaleway's status, such as [PoolScaling]. A pool can be
	// ready while a node is still leaving.
	State string
	// Spec is the pool's spec, read back. Ensuring it changes nothing. It lacks
	// UserData, which takes a request for each key.
	Spec Pool

	Version   string // of Kubernetes; a new pool takes the cluster's
	SRN       string // the Scaleway Resource Name
	Message   string // the service's error message, if it has one
	CreatedAt time.Time
	UpdatedAt time.Time
}

func poolInfo(w *k8s.Pool) PoolInfo {
	return PoolInfo{
		ID: w.ID, State: string(w.Status), Spec: *poolSpec(w),
		Version:   w.Version,
		SRN:       w.Srn,
		Message:   shape.Value(w.ErrorMessage),
		CreatedAt: shape.Value(w.CreatedAt),
		UpdatedAt: shape.Value(w.UpdatedAt),
	}
}

// GetPool returns the pool, or [clusterkit.ErrNotFound].
func (c *Client) GetPool(ctx context.Context, clusterID, poolID string) (*PoolInfo, error) {
	if err := c.barePair(&clusterID, "poolID", &poolID); err != nil {
		return nil, err
	}
	w, err := c.readPool(ctx, clusterID, poolID)
	if err != nil {
		return nil, err
	}
	return new(poolInfo(w)), nil
}

// FindPool returns the pool that goes by this name, which after a rollout is its
// newest successor. None is [clusterkit.ErrNotFound], and two are
// [clusterkit.ErrAmbiguous].
func (c *Client) FindPool(ctx context.Context, clusterID, name string) (*PoolInfo, error) {
	live, err := c.pools.Find(ctx, clusterID, name)
	if err != nil {
		return nil, err
	}
	info := poolInfo(live.Pool)
	info.Spec.Name = name
	return &info, nil
}

// ListPoolsOptions are filters.
type ListPoolsOptions struct {
	Name  string // a part of the name
	State string // such as "ready"
}

// ListPools returns every pool of the cluster that passes the filters.
func (c *Client) ListPools(ctx context.Context, clusterID string, o ListPoolsOptions) ([]PoolInfo, error) {
	if err := c.bare("clusterID", &clusterID); err != nil {
		return nil, err
	}
	all, err := c.readPools(ctx, clusterID, o)
	return shape.Map(all, poolInfo), err
}

// PlanPool says what EnsurePool would do. It only reads.
func (c *Client) PlanPool(ctx context.Context, spec Pool) (clusterkit.Plan, error) {
	return c.pools.Plan(ctx, spec)
}

// CreatePool makes a pool, or fails with [clusterkit.ErrExists]. The operation
// works only while it is polled.
func (c *Client) CreatePool(ctx context.Context, spec Pool) (*clusterkit.Operation, error) {
	return c.pools.Create(ctx, spec)
}

// UpdatePool changes the fields that spec sets. The operation works only while
// it is polled.
func (c *Client) UpdatePool(ctx context.Context, clusterID, poolID string, spec Pool, o clusterkit.ApplyOptions) (*clusterkit.Operation, error) {
	if err := c.barePair(&clusterID, "poolID", &poolID); err != nil {
		return nil, err
	}
	return c.pools.Update(ctx, clusterID, poolID, spec, o)
}

// EnsurePool creates the pool or brings it into line with spec, by a rollout if
// that is needed and allowed. The operation works only while it is polled; after
// a crash, call it again.
func (c *Client) EnsurePool(ctx context.Context, spec Pool, o clusterkit.ApplyOptions) (*clusterkit.Operation, error) {
	return c.pools.Ensure(ctx, spec, o)
}

// ScalePool brings the pool to size nodes; Scaleway picks those that go. A
// cluster that is not dedicated must keep one node somewhere. The operation
// works only while it is polled.
func (c *Client) ScalePool(ctx context.Context, clusterID, poolID string, size int, o clusterkit.ScaleOptions) (*clusterkit.Operation, error) {
	return c.pools.Scale(ctx, clusterID, poolID, size, o)
}

// UpgradePoolOptions are the options of UpgradePool. There are none yet; the
// pool's UpgradePolicy sets the pace.
type UpgradePoolOptions struct{}

// UpgradePool replaces the pool's nodes with ones of the cluster's version,
// which version must be unless it is empty. The operation works only while it
// is polled.
func (c *Client) UpgradePool(ctx context.Context, clusterID, poolID, version string, _ UpgradePoolOptions) (*clusterkit.Operation, error) {
	if err := c.barePair(&clusterID, "poolID", &poolID); err != nil {
		return nil, err
	}
	return c.verbs.upgradePool.Start(ctx, clusterID, poolID, upgradeArgs{Version: version})
}

// DeletePoolOptions are the options of DeletePool. There are none yet.
type DeletePoolOptions struct{}

// DeletePool deletes the pool and its nodes. Deleting a cluster's last pool
// shuts its control plane down. A pool that is already gone is a success. The
// operation works only while it is polled.
func (c *Client) DeletePool(ctx context.Context, clusterID, poolID string, _ DeletePoolOptions) (*clusterkit.Operation, error) {
	if err := c.barePair(&clusterID, "poolID", &poolID); err != nil {
		return nil, err
	}
	return c.verbs.deletePool.Start(ctx, clusterID, poolID, struct{}{})
}
