package cce

import (
	"context"
	"slices"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// AddonInfo is an installed add-on as the service reports it.
type AddonInfo struct {
	ID string
	// State is CCE's status, such as "running", "available" (some replicas run),
	// "abnormal" or "upgradeFailed".
	State string
	// Spec is the add-on's spec, read back with all its values as JSON. Ensuring it changes nothing.
	Spec Addon

	Message        string   // why it is in this state, if the service says
	TargetVersions []string // to which it can be upgraded
	CreatedAt      time.Time
	UpdatedAt      time.Time
}

func addonInfo(clusterID string) func(*wireAddon) AddonInfo {
	return func(w *wireAddon) AddonInfo {
		return AddonInfo{
			ID: w.Metadata.UID, State: w.Status.Status, Spec: *w.spec(clusterID),
			Message: w.progress().Message, TargetVersions: w.Status.TargetVersions,
			CreatedAt: parseTime(w.Metadata.Created), UpdatedAt: parseTime(w.Metadata.Updated),
		}
	}
}

// GetAddon returns the add-on, or [clusterkit.ErrNotFound].
func (c *Client) GetAddon(ctx context.Context, clusterID, addonID string) (*AddonInfo, error) {
	if err := check.IDs("clusterID", clusterID, "addonID", addonID); err != nil {
		return nil, err
	}
	w, err := c.readAddon(ctx, clusterID, addonID)
	if err == nil && !w.in(clusterID) {
		err = engine.NotFound(addonKind, addonID)
	}
	return infoOf(addonInfo(clusterID))(w, err)
}

// FindAddon returns the add-on of this template. None is
// [clusterkit.ErrNotFound], and two are [clusterkit.ErrAmbiguous].
func (c *Client) FindAddon(ctx context.Context, clusterID, templateName string) (*AddonInfo, error) {
	if err := check.IDs("clusterID", clusterID); err != nil {
		return nil, err
	}
	return infoOf(addonInfo(clusterID))(c.findAddon(ctx, clusterID, templateName))
}

// ListAddonsOptions are filters.
type ListAddonsOptions struct {
	State string // such as "running"
}

// ListAddons returns every add-on of the cluster that passes the filters.
func (c *Client) ListAddons(ctx context.Context, clusterID string, o ListAddonsOptions) ([]AddonInfo, error) {
	if err := check.IDs("clusterID", clusterID); err != nil {
		return nil, err
	}
	all, err := c.readAddons(ctx, clusterID)
	all = slices.DeleteFunc(all, func(w *wireAddon) bool { return !passes(o.State, w.Status.Status) })
	return shape.Map(all, addonInfo(clusterID)), err
}

// PlanAddon says what EnsureAddon would do. It only reads.
func (c *Client) PlanAddon(ctx context.Context, spec Addon) (clusterkit.Plan, error) {
	return c.addons(nil).Plan(ctx, spec)
}

// CreateAddon installs an add-on, or fails with [clusterkit.ErrExists]. It stays
// "abnormal" until the cluster has nodes to run it, and after 30 minutes of that
// the wait fails. The operation works only while it is polled.
func (c *Client) CreateAddon(ctx context.Context, spec Addon) (*clusterkit.Operation, error) {
	return c.addons(nil).Create(ctx, spec)
}

// UpdateAddon changes the version and the values that spec sets, and keeps the
// others. The operation works only while it is polled.
func (c *Client) UpdateAddon(ctx context.Context, clusterID, addonID string, spec Addon, o clusterkit.ApplyOptions) (*clusterkit.Operation, error) {
	if err := check.IDs("clusterID", clusterID, "addonID", addonID); err != nil {
		return nil, err
	}
	return c.addons(nil).Update(ctx, clusterID, addonID, spec, o)
}

// EnsureAddon installs the add-on, or adopts the one that is installed, such as
// "coredns", and brings it into line with spec. The operation works only while
// it is polled; after a crash, call it again.
func (c *Client) EnsureAddon(ctx context.Context, spec Addon, o clusterkit.ApplyOptions) (*clusterkit.Operation, error) {
	return c.addons(nil).Ensure(ctx, spec, o)
}

// DeleteAddonOptions are the options of DeleteAddon. There are none yet.
type DeleteAddonOptions struct{}

// DeleteAddon uninstalls the add-on. One that is already gone is a success. The
// operation works only while it is polled.
func (c *Client) DeleteAddon(ctx context.Context, clusterID, addonID string, _ DeleteAddonOptions) (*clusterkit.Operation, error) {
	return c.verbs.deleteAddon.Start(ctx, clusterID, addonID, struct{}{})
}
