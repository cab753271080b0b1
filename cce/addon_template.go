package cce

import (
	"context"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
)

// AddonTemplateInfo is an add-on that can be installed.
type AddonTemplateInfo struct {
	Name        string
	Description string
	Required    bool // every cluster comes with it
	Versions    []AddonVersion
}

// AddonVersion is a version of an add-on's template.
type AddonVersion struct {
	Version string
	Stable  bool
	// ClusterVersions are regular expressions for the cluster versions that it suits.
	ClusterVersions []string
	// Input holds the default values: "basic", and "custom" and the flavors below "parameters".
	Input json.RawMessage
}

// ListAddonTemplatesOptions are filters.
type ListAddonTemplatesOptions struct {
	Name string // a template's whole name
}

// ListAddonTemplates returns the region's add-on templates that pass the filters.
func (c *Client) ListAddonTemplates(ctx context.Context, o ListAddonTemplatesOptions) ([]AddonTemplateInfo, error) {
	all, err := c.readTemplates(ctx, o.Name)
	return shape.Map(all, func(w *wireTemplate) AddonTemplateInfo {
		return AddonTemplateInfo{w.Metadata.Name, w.Spec.Description, w.Spec.Required, shape.Map(w.Spec.Versions, wireVersion.info)}
	}), err
}

type wireTemplate struct {
	Metadata wireMetadata `json:"metadata"`
	Spec     struct {
		Description string        `json:"description"`
		Required    bool          `json:"require"`
		Versions    []wireVersion `json:"versions"`
	} `json:"spec"`
}

func (w wireTemplate) whole() error { return transport.Need("metadata.name", w.Metadata.Name != "") }

type wireVersion struct {
	Version  string `json:"version"`
	Stable   bool   `json:"stable"`
	Input    object `json:"input"`
	Supports []struct {
		Type     string   `json:"clusterType"`
		Versions []string `json:"clusterVersion"`
	} `json:"supportVersions"`
}

func (w wireVersion) info() AddonVersion {
	info := AddonVersion{Version: w.Version, Stable: w.Stable}
	info.Input, _ = json.Marshal(w.Input) // it was decoded from JSON
	for _, s := range w.Supports {
		info.ClusterVersions = distinct(append(info.ClusterVersions, s.Versions...)...)
	}
	return info
}

func (w wireVersion) suits(cluster *wireCluster) bool {
	for _, s := range w.Supports {
		for _, pattern := range s.Versions {
			// A cluster reports "v1.31", and a pattern may ask for a patch number too.
			matched, _ := regexp.MatchString("^(?:"+pattern+")", cluster.Spec.Version+".0") // one that Go cannot read suits nothing
			if matched && passes(s.Type, cluster.Spec.Type) {
				return true
			}
		}
	}
	return false
}

// flavorNamed returns the version's flavor of that name, or nil.
func (w wireVersion) flavorNamed(name any) object {
	parameters := w.Input.child("parameters")
	for _, key := range slices.Sorted(maps.Keys(parameters)) {
		if name != nil && strings.HasPrefix(key, "flavor") && holds(parameters.child(key)["name"], name) {
			return parameters.child(key)
		}
	}
	return nil
}

// defaults are the version's values, with the flavor that given names, or else the first.
func (w wireVersion) defaults(given object) object {
	parameters := w.Input.child("parameters")
	flavor := w.flavorNamed(given.child("flavor")["name"])
	if flavor == nil {
		flavor = parameters.child("flavor1")
	}
	values := object{"basic": laidOver(nil, w.Input.child("basic"))} // CCE wants it even when empty
	for name, part := range map[string]object{"custom": parameters.child("custom"), "flavor": flavor} {
		if part != nil {
			values[name] = map[string]any(part)
		}
	}
	return values
}

func (c *Client) readTemplates(ctx context.Context, name string) ([]*wireTemplate, error) {
	all, err := list[wireTemplate](ctx, c, get("ListAddonTemplates", "/api/v3/addontemplates").with("addon_template_name", name))
	return slices.DeleteFunc(all, func(w *wireTemplate) bool { return !passes(name, w.Metadata.Name) }), err
}

// readVersion returns a template's version, or without one the latest that suits
// the cluster. One that is not listed has no defaults, and is left to the service to judge.
func (c *Client) readVersion(ctx context.Context, template, version string, cluster *wireCluster) (found wireVersion, err error) {
	templates, err := c.readTemplates(ctx, template)
	for _, t := range templates {
		for _, v := range t.Spec.Versions {
			latest := version == "" && cluster != nil && v.suits(cluster) && engine.CompareVersions(v.Version, found.Version) > 0
			if latest || v.Version == version {
				found = v
			}
		}
	}
	return found, err
}
