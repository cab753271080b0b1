package cs

import (
	"context"
	"slices"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// AddonInfo is an installed add-on as the service reports it.
type AddonInfo struct {
	ID string // the same as its name
	// State is ACK's word, such as [AddonActive].
	State string
	// Spec is the add-on's spec, read back. Ensuring it changes nothing.
	// ListAddons leaves out its Config.
	Spec Addon
}

func addonInfo(w *wireAddon) AddonInfo { return AddonInfo{ID: w.Name, State: w.State, Spec: w.Addon} }

// GetAddon returns the add-on, or [clusterkit.ErrNotFound] if it is not installed.
func (c *Client) GetAddon(ctx context.Context, clusterID, name string) (*AddonInfo, error) {
	if err := check.IDs("clusterID", clusterID, "name", name); err != nil {
		return nil, err
	}
	w, err := c.readAddon(ctx, clusterID, name)
	if err != nil {
		return nil, err
	}
	return new(addonInfo(w)), nil
}

// FindAddon is GetAddon, as an add-on's name is its ID.
func (c *Client) FindAddon(ctx context.Context, clusterID, name string) (*AddonInfo, error) {
	return c.GetAddon(ctx, clusterID, name)
}

// ListAddonsOptions are filters.
type ListAddonsOptions struct {
	State string // such as [AddonActive]
}

// ListAddons returns every installed add-on of the cluster that passes the filters.
func (c *Client) ListAddons(ctx context.Context, clusterID string, o ListAddonsOptions) ([]AddonInfo, error) {
	if err := check.IDs("clusterID", clusterID); err != nil {
		return nil, err
	}
	all, err := c.readAddons(ctx, clusterID)
	return shape.Map(slices.DeleteFunc(all, func(w *wireAddon) bool { return o.State != "" && w.State != o.State }), addonInfo), err
}

// PlanAddon says what EnsureAddon would do. It only reads.
func (c *Client) PlanAddon(ctx context.Context, spec Addon) (clusterkit.Plan, error) {
	return c.addons().Plan(ctx, spec)
}

// CreateAddon installs an add-on, or fails with [clusterkit.ErrExists]. The
// operation works only while it is polled.
func (c *Client) CreateAddon(ctx context.Context, spec Addon) (*clusterkit.Operation, error) {
	return c.addons().Create(ctx, spec)
}

// UpdateAddon changes the version and the settings that spec sets, and keeps
// the others. The operation works only while it is polled.
func (c *Client) UpdateAddon(ctx context.Context, clusterID, name string, spec Addon, o clusterkit.ApplyOptions) (*clusterkit.Operation, error) {
	if err := check.IDs("clusterID", clusterID, "name", name); err != nil {
		return nil, err
	}
	return c.addons().Update(ctx, clusterID, name, spec, o)
}

// EnsureAddon installs the add-on, or brings the one that is installed into line
// with spec. The operation works only while it is polled; after a crash, call it again.
func (c *Client) EnsureAddon(ctx context.Context, spec Addon, o clusterkit.ApplyOptions) (*clusterkit.Operation, error) {
	return c.addons().Ensure(ctx, spec, o)
}

// DeleteAddonOptions are the options of DeleteAddon.
type DeleteAddonOptions struct {
	// CleanupCloudResources also deletes what the add-on made in the cloud.
	CleanupCloudResources bool
}

// DeleteAddon uninstalls the add-on. One that is already gone is a success, and
// one that ACK requires is [clusterkit.ErrNotAllowed]. The operation works only
// while it is polled.
func (c *Client) DeleteAddon(ctx context.Context, clusterID, name string, o DeleteAddonOptions) (*clusterkit.Operation, error) {
	if err := check.IDs("clusterID", clusterID, "name", name); err != nil {
		return nil, err
	}
	return c.verbs.deleteAddon.Start(ctx, clusterID, name, deleteAddonArgs{CleanUp: o.CleanupCloudResources})
}
