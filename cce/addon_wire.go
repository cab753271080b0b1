package cce

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"

	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/transport"
)

const (
	addonsPath  = "/api/v3/addons"
	updateAddon = "UpdateAddonInstance"
)

type wireAddon struct {
	wireType
	Metadata wireMetadata `json:"metadata"`
	Spec     struct {
		ClusterID string `json:"clusterID"`
		Template  string `json:"addonTemplateName"`
		Version   string `json:"version,omitzero"`
		Values    object `json:"values"`
	} `json:"spec"`
	Status struct {
		Status         string      `json:"status"`
		Reason         string      `json:"Reason"`
		Message        string      `json:"message"`
		TargetVersions []string    `json:"targetVersions"`
		Current        wireVersion `json:"currentVersion"`
	} `json:"status,omitzero"`
}

func (w wireAddon) whole() error {
	if w.Spec.Template == "" {
		return transport.Lacks("spec.addonTemplateName")
	}
	return w.Metadata.whole()
}

func (w *wireAddon) spec(clusterID string) *Addon {
	v := w.Spec.Values
	return &Addon{
		ClusterID: clusterID, TemplateName: w.Spec.Template, Version: w.Spec.Version,
		Values: &AddonValues{BasicJSON: v.child("basic").encode(), CustomJSON: v.child("custom").encode(), FlavorJSON: v.child("flavor").encode()},
	}
}

// An add-on that was deleted can linger with this status.
func (w *wireAddon) gone() bool { return w.Status.Status == "deleteSuccess" }

func (c *Client) readAddon(ctx context.Context, clusterID, id string) (*wireAddon, error) {
	w, err := call[wireAddon](transport.About(ctx, clusterID, id), c, get("ShowAddonInstance", addonsPath+transport.Path(id)).with("cluster_id", clusterID))
	if err == nil && w.gone() {
		return nil, engine.NotFound(addonKind, id)
	}
	return w, err
}

// in is needed since an add-on's path does not hold its cluster.
func (w *wireAddon) in(clusterID string) bool { return passes(w.Spec.ClusterID, clusterID) }

func (c *Client) readAddons(ctx context.Context, clusterID string) ([]*wireAddon, error) {
	all, err := list[wireAddon](transport.About(ctx, clusterID, ""), c, get("ListAddonInstances", addonsPath).with("cluster_id", clusterID))
	return slices.DeleteFunc(all, (*wireAddon).gone), err
}

func addonNamed(all []*wireAddon, template string) (*wireAddon, error) {
	return engine.Named(addonKind, template, all, func(w *wireAddon) (string, string) { return w.Metadata.UID, w.Spec.Template })
}

func addonBody(clusterID, template, version string, values object, annotation, action string) wireAddon {
	body := wireAddon{wireType: typed("Addon"), Metadata: wireMetadata{Annotations: map[string]string{annotation: action}}}
	body.Spec.ClusterID, body.Spec.Template, body.Spec.Version, body.Spec.Values = clusterID, template, version, values
	return body
}

func (c *Client) postAddon(ctx context.Context, s engine.Scope, want *Addon, _ string) (engine.Receipt, error) {
	cluster, err := c.openCluster(ctx, s.Cluster)
	if err != nil {
		return engine.Receipt{}, err
	}
	version, err := c.readVersion(ctx, want.TemplateName, want.Version, cluster)
	if err != nil {
		return engine.Receipt{}, err
	}
	given := want.Values.object()
	body := addonBody(want.ClusterID, want.TemplateName, cmp.Or(want.Version, version.Version), laidOver(version.defaults(given), given), "addon.install/type", "install")
	return c.start(ctx, once("CreateAddonInstance", http.MethodPost, addonsPath, body))
}

// valuesAt returns all that the add-on is to have at a version, since a value
// that is not sent returns to the template's default.
func (c *Client) valuesAt(ctx context.Context, live *wireAddon, version string, given *AddonValues) (object, error) {
	values, set := live.Spec.Values, given.object()
	name := set.child("flavor")["name"]
	otherFlavor := name != nil && !holds(values.child("flavor")["name"], name)
	if version == live.Spec.Version && !otherFlavor {
		return laidOver(values, set), nil
	}
	next, err := c.readVersion(ctx, live.Spec.Template, version, nil)
	if err != nil {
		return nil, err
	}
	values = laidOver(nil, values)
	if named := next.flavorNamed(name); otherFlavor && named != nil { // a name alone would change no replica
		values["flavor"] = map[string]any(named)
	}
	if version != live.Spec.Version {
		// The old version's own basic values, such as its image's tag, must not outlive it.
		old, coming := live.Status.Current.Input.child("basic"), next.Input.child("basic")
		maps.DeleteFunc(values.child("basic"), func(key string, value any) bool { return coming[key] != nil && holds(old[key], value) })
		values = laidOver(next.defaults(values), values)
	}
	return laidOver(values, set), nil
}

func (c *Client) putAddon(ctx context.Context, s engine.Scope, want *Addon, live *wireAddon) (engine.Receipt, error) {
	if _, err := c.openCluster(ctx, s.Cluster); err != nil {
		return engine.Receipt{}, err
	}
	version := cmp.Or(want.Version, live.Spec.Version)
	values, err := c.valuesAt(ctx, live, version, want.Values)
	if err != nil {
		return engine.Receipt{}, err
	}
	body := addonBody(s.Cluster, live.Spec.Template, version, values, "addon.upgrade/type", "upgrade")
	_, err = call[wireAddon](ctx, c, repeatable(updateAddon, http.MethodPut, addonsPath+transport.Path(live.Metadata.UID), body).hiding(values.secrets()...))
	return engine.Receipt{}, err
}
