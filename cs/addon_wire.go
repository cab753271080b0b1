package cs

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/transport"
)

type wireAddon struct {
	Addon
	State string `ack:"state"`
}

func (w *wireAddon) Whole() error {
	if w.Name == "" || w.State == "" {
		return transport.Lacks("the add-on's name or state")
	}
	return nil
}

func (c *Client) readAddon(ctx context.Context, clusterID, name string) (*wireAddon, error) {
	w := &wireAddon{}
	if err := c.get(ctx, "GetClusterAddonInstance", transport.Path("clusters", clusterID, "addon_instances", name), nil, w); err != nil {
		return nil, err
	}
	w.ClusterID = clusterID
	return w, nil
}

// readAddonNamed tells an add-on that is missing from a cluster that is.
func (c *Client) readAddonNamed(ctx context.Context, clusterID, name string) (*wireAddon, error) {
	w, err := c.readAddon(ctx, clusterID, name)
	if refusal, ok := errors.AsType[*clusterkit.APIError](err); ok && refusal.Code == "AddonNotFound" {
		return apply.Named[*wireAddon](addonKind, name, nil, nil)
	}
	return w, err
}

type wireAddons struct{ Addons []wireAddon }

func (w *wireAddons) Whole() error { return wholePage(w.Addons, nil, (*wireAddon).Whole) }

// addonOffer is an add-on as ACK offers it to a cluster.
type addonOffer struct {
	Version string
	Actions []string `json:"supported_actions"`
}

func (o *addonOffer) Whole() error {
	if o.Version == "" {
		return transport.Lacks("the add-on's version")
	}
	return nil
}

func (c *Client) readAddonOffer(ctx context.Context, clusterID, name, version string) (offer addonOffer, err error) {
	err = c.get(ctx, "DescribeAddon", transport.Path("addons", name), alibaba.Params{"cluster_id": clusterID, "version": version}, &offer)
	return offer, err
}

func componentsPath(clusterID string, below ...string) string {
	return transport.Path("clusters", clusterID, "components") + transport.Path(below...)
}

func (c *Client) postAddon(ctx context.Context, _ *apply.Run, spec *Addon) (apply.Receipt, error) {
	body := Addon{Name: spec.Name, Version: spec.Version, Config: spec.Config}
	if body.Version == "" { // an install needs one
		offer, err := c.readAddonOffer(ctx, spec.ClusterID, spec.Name, "")
		if err != nil {
			return apply.Receipt{}, err
		}
		body.Version = offer.Version
	}
	receipt, err := c.start(ctx, alibaba.ROA{
		Action: "InstallClusterAddons", Method: http.MethodPost, Path: componentsPath(spec.ClusterID, "install"), Body: []Addon{body}, Secrets: configSecrets(body.Config),
	})
	receipt.ID = spec.Name
	return receipt, err
}

// configSecrets keeps a configuration, which may hold keys, out of errors.
func configSecrets(config string) []string {
	if len(parseObject(config)) == 0 {
		return nil
	}
	return []string{config}
}

// postAddonUpgrade sends the whole configuration, as it may replace the old.
func (c *Client) postAddonUpgrade(ctx context.Context, w *wireAddon, want *Addon) (apply.Receipt, error) {
	type item struct {
		Name   string `ack:"component_name"`
		Next   string `ack:"next_version"`
		Config string `ack:"config"`
		Policy string `ack:"policy"`
	}
	config := mergeConfigs(w.Config, want.Config)
	return c.start(ctx, alibaba.ROA{
		Action: upgradeAddon, Method: http.MethodPost, Path: componentsPath(w.ClusterID, "upgrade"),
		Body: []item{{w.Name, want.Version, config, "overwrite"}}, Secrets: configSecrets(config),
	})
}

func (c *Client) postAddonConfig(ctx context.Context, w *wireAddon, want *Addon) (apply.Receipt, error) {
	body := Addon{Config: mergeConfigs(w.Config, want.Config)}
	return c.start(ctx, alibaba.ROA{
		Action: configureAddon, Method: http.MethodPost, Path: componentsPath(w.ClusterID, w.Name, "config"), Kind: transport.Repeatable,
		Body: body, Secrets: configSecrets(body.Config),
	})
}

func (c *Client) postAddonRemoval(ctx context.Context, w *wireAddon, cleanUp bool) (apply.Receipt, error) {
	offer, err := c.readAddonOffer(ctx, w.ClusterID, w.Name, w.Version)
	if err := optional(err); err != nil {
		return apply.Receipt{}, err
	}
	if len(offer.Actions) > 0 && !slices.Contains(offer.Actions, "Uninstall") {
		return apply.Receipt{}, apply.NotAllowed("addon %s: ACK does not let it be uninstalled", w.Name)
	}
	type item struct {
		Name    string `ack:"name"`
		CleanUp *bool  `ack:"cleanup_cloud_resources"`
	}
	return c.start(ctx, alibaba.ROA{Action: uninstallAddon, Method: http.MethodPost, Path: componentsPath(w.ClusterID, "uninstall"), Body: []item{{w.Name, &cleanUp}}})
}
