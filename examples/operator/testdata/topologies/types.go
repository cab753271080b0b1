// Package topologies has a custom resource with every service's topology.
//
// +groupName=test.example.com
// +versionName=v1
package topologies

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/clusterkit/clusterkit/cce"
	"github.com/clusterkit/clusterkit/cs"
	"github.com/clusterkit/clusterkit/eflo"
	"github.com/clusterkit/clusterkit/emr"
	"github.com/clusterkit/clusterkit/kapsule"
)

// +kubebuilder:object:root=true
type Fleet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec Spec `json:"spec"`
}

type Spec struct {
	Kapsule kapsule.Topology `json:"kapsule,omitzero"`
	CS      cs.Topology      `json:"cs,omitzero"`
	CCE     cce.Topology     `json:"cce,omitzero"`
	EMR     emr.Topology     `json:"emr,omitzero"`
	Eflo    eflo.Topology    `json:"eflo,omitzero"`
}
