package cce

import (
	"encoding/json"

	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// Addon is the spec of an add-on. A cluster has at most one of each template.
type Addon struct {
	// Required. ClusterID is the add-on's cluster. Update and a topology need none.
	ClusterID string `json:"clusterId,omitzero"`
	// Region, if set, must be the client's.
	Region string `json:"region,omitzero"`
	// Required. TemplateName says which add-on it is, such as "autoscaler". It cannot
	// change.
	TemplateName string `json:"templateName,omitzero"`
	// Version is the template's version, by default the latest that suits the cluster. It
	// changes in place, and the add-on keeps its values.
	Version string `json:"version,omitzero"`
	// Values are the add-on's settings. They change in place.
	Values *AddonValues `json:"values,omitzero"`
}

// AddonValues are laid over the template's defaults, or over the values that an
// installed add-on has: a key that is left out stays as it is. Each of the three
// parts is given as a map or as a JSON object, not both. A map's text becomes a
// number or a boolean where the value that it replaces is one.
type AddonValues struct {
	// Basic holds where the images are, and the like. It seldom needs setting.
	Basic map[string]string `json:"basic,omitzero"`
	// BasicJSON is Basic as JSON.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	BasicJSON json.RawMessage `json:"basicJson,omitzero"`
	// Custom holds the add-on's own settings.
	Custom map[string]string `json:"custom,omitzero"`
	// CustomJSON is Custom as JSON.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	CustomJSON json.RawMessage `json:"customJson,omitzero"`
	// Flavor holds replicas and resources. A "name" picks the template's flavor of that
	// name.
	Flavor map[string]string `json:"flavor,omitzero"`
	// FlavorJSON is Flavor as JSON.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	FlavorJSON json.RawMessage `json:"flavorJson,omitzero"`
}

// Validate reports every fault of the spec at once, with no network.
func (a Addon) Validate() error { return check.Validate(&a, (*Addon).check) }

func (a *Addon) check(v check.V) {
	v.Required("clusterId", a.ClusterID != "")
	v.ID("clusterId", a.ClusterID)
	v.Required("templateName", a.TemplateName != "")
	a.Values.check(v.At("values"))
}

type valuePart struct {
	name string
	flat map[string]string
	json json.RawMessage
}

func (a *AddonValues) parts() []valuePart {
	v := shape.Value(a)
	return []valuePart{{"basic", v.Basic, v.BasicJSON}, {"custom", v.Custom, v.CustomJSON}, {"flavor", v.Flavor, v.FlavorJSON}}
}

func (a *AddonValues) check(v check.V) {
	for _, part := range a.parts() {
		v.Hard().Exclusive(map[string]bool{part.name: len(part.flat) > 0, part.name + "Json": part.json != nil})
		if _, isObject := decodeFree(part.json).(map[string]any); json.Valid(part.json) && !isObject {
			v.Hardf(part.name+"Json", "must hold a JSON object")
		}
	}
}

// object returns the parts that are set, by name.
func (a *AddonValues) object() object {
	values := object{}
	for _, part := range a.parts() {
		if part.json != nil {
			values[part.name] = decodeFree(part.json)
		} else if len(part.flat) > 0 {
			texts := make(map[string]any, len(part.flat))
			for key, text := range part.flat {
				texts[key] = flatText(text)
			}
			values[part.name] = texts
		}
	}
	return values
}

// mergeAddons is the add-on after a change. Its values are read back as JSON,
// which must not be held against a spec that gives maps.
func mergeAddons(have, want *Addon) *Addon {
	merged := shape.Overlay(have, want)
	merged.Values = want.Values
	return merged
}
