package cs

import (
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// Addon is the spec of a component that ACK installs in a cluster. A cluster
// has at most one of each name.
type Addon struct {
	// Required. Name is such as "coredns". It is the add-on's ID too.
	Name string `json:"name,omitzero" ack:"name"`
	// Version defaults to ACK's choice. It changes in place.
	Version string `json:"version,omitzero" ack:"version"`
	// Config is the add-on's settings, as the text of a JSON object. It is laid
	// over the present settings, so a key that is left out stays as it is.
	Config string `json:"config,omitzero" ack:"config"`
	// Disabled, among a cluster's Addons, leaves out one that ACK would install by default.
	Disabled *bool `json:"disabled,omitzero" ack:"disabled"`
	// ClusterID is required, but for Update and inside a cluster or a topology.
	ClusterID string `json:"clusterId,omitzero"`
	// CleanupCloudResources is accepted so that Terraform's specs decode, and
	// does nothing: DeleteAddon obeys only its own options.
	CleanupCloudResources *bool `json:"cleanupCloudResources,omitzero"`
}

// Validate reports every fault of the spec at once, with no network.
func (a Addon) Validate() error { return check.Validate(&a, (*Addon).check) }

func (a *Addon) check(v check.V) {
	v.Required("clusterId", a.ClusterID != "")
	v.ID("clusterId", a.ClusterID)
	v.Required("name", a.Name != "")
	v.ID("name", a.Name)
	if a.Config != "" && parseObject(a.Config) == nil {
		v.Hardf("config", "must be the text of a JSON object")
	}
	if shape.Value(a.Disabled) {
		v.Hardf("disabled", "is true, which only a new cluster's addons can say; DeleteAddon removes one")
	}
}
