package emr

import (
	"cmp"
	"slices"

	"github.com/clusterkit/clusterkit/internal/check"
)

// AckConfig runs a group's nodes as pods in an ACK cluster. Whether a change
// restarts the pods is unconfirmed, so any change to a group that has nodes is
// disruptive. What a spec leaves unset keeps its value.
type AckConfig struct {
	// Required. AckInstanceID is the ID of the ACK cluster.
	AckInstanceID string `json:"ackInstanceId,omitzero"`
	// Required. Namespace holds the pods.
	Namespace string `json:"namespace,omitzero"`
	// Required. RequestCPU is a pod's CPU request, apparently in cores, and at most
	// LimitCPU.
	RequestCPU *float64 `json:"requestCpu,omitzero"`
	// Required. RequestMemory is a pod's memory request, apparently in GiB, and at most
	// LimitMemory.
	RequestMemory *float64 `json:"requestMemory,omitzero"`
	// Required. LimitCPU is a pod's CPU limit, in the unit of RequestCPU.
	LimitCPU *float64 `json:"limitCpu,omitzero"`
	// Required. LimitMemory is a pod's memory limit, in the unit of RequestMemory.
	LimitMemory *float64 `json:"limitMemory,omitzero"`
	// NodeSelectors are labels that a Kubernetes node must have, in any order.
	NodeSelectors []KeyValue `json:"nodeSelectors,omitzero"`
	// Tolerations are the pods', in any order.
	Tolerations []Toleration `json:"tolerations,omitzero"`
	// NodeAffinity is YAML text: what a pod's spec has below nodeAffinity.
	NodeAffinity *string `json:"nodeAffinity,omitzero"`
	// PodAffinity is YAML text: what a pod's spec has below podAffinity.
	PodAffinity *string `json:"podAffinity,omitzero"`
	// PodAntiAffinity is YAML text: what a pod's spec has below podAntiAffinity.
	PodAntiAffinity *string `json:"podAntiAffinity,omitzero"`
	// CustomLabels are the pods', in any order.
	CustomLabels []KeyValue `json:"customLabels,omitzero"`
	// CustomAnnotations are the pods', in any order.
	CustomAnnotations []KeyValue `json:"customAnnotations,omitzero"`
	// PVCs are claims made for each pod, in any order.
	PVCs []PVC `json:"pvcs,omitzero"`
	// Volumes are paths of the host, in any order.
	Volumes []Volume `json:"volumes,omitzero"`
	// VolumeMounts each name one of Volumes or PVCs, in any order.
	VolumeMounts []VolumeMount `json:"volumeMounts,omitzero"`
	// PreStartCommands run in this order before a pod starts its work.
	PreStartCommands []string `json:"preStartCommands,omitzero" terraform:"pre_start_command"`
	// MountHostCgroup is passed on as it is; Alibaba does not document it.
	MountHostCgroup *bool `json:"mountHostCgroup,omitzero"`
	// DataDiskSize is passed on as it is; Alibaba does not document it.
	DataDiskSize *int `json:"dataDiskSize,omitzero"`
	// DataDiskStorageClass is passed on as it is; Alibaba does not document it.
	DataDiskStorageClass string `json:"dataDiskStorageClass,omitzero"`
}

// KeyValue is a label, an annotation, a selector or a metric's tag.
type KeyValue struct {
	// Required. Key is the name of the label, annotation or tag.
	Key string `json:"key,omitzero"`
	// Value may be empty.
	Value string `json:"value,omitzero"`
}

// Toleration is a Kubernetes toleration.
type Toleration struct {
	// Key is the taint's; empty matches any.
	Key string `json:"key,omitzero"`
	// Value is the taint's, under "Equal".
	Value string `json:"value,omitzero"`
	// Operator is "Equal" (the default) or "Exists".
	Operator string `json:"operator,omitzero"`
	// Effect is "NoSchedule", "PreferNoSchedule" or "NoExecute"; empty matches any.
	Effect string `json:"effect,omitzero"`
}

// PVC is a persistent volume claim.
type PVC struct {
	// Required. Name is what a volume mount calls the claim.
	Name string `json:"name,omitzero"`
	// Required. Path is where the pod sees it.
	Path string `json:"path,omitzero"`
	// Required. DataDiskStorageClass is a storage class such as "alicloud-disk-essd".
	DataDiskStorageClass string `json:"dataDiskStorageClass,omitzero"`
	// Required. DataDiskSize is the size of the claim, apparently in GiB.
	DataDiskSize *int `json:"dataDiskSize,omitzero"`
}

// Volume is a path of the host.
type Volume struct {
	// Required. Name is what a volume mount calls the volume.
	Name string `json:"name,omitzero"`
	// Required. Path is the path on the host.
	Path string `json:"path,omitzero"`
	// Type is apparently that of a hostPath, such as "DirectoryOrCreate". It may be empty.
	Type string `json:"type,omitzero"`
}

// VolumeMount puts a volume or a claim into the pod.
type VolumeMount struct {
	// Required. Name is that of one of the volumes or PVCs.
	Name string `json:"name,omitzero"`
	// Required. Path is where the pod sees it.
	Path string `json:"path,omitzero"`
}

func (t Toleration) withDefaults() Toleration {
	t.Operator = cmp.Or(t.Operator, "Equal")
	return t
}

func (a *AckConfig) check(v check.V) {
	if a == nil {
		return
	}
	v.Required("ackInstanceId", a.AckInstanceID != "")
	v.ID("ackInstanceId", a.AckInstanceID)
	v.Required("namespace", a.Namespace != "")
	resource := func(name string, request, limit *float64) {
		v.Required("request"+name, request != nil)
		v.Required("limit"+name, limit != nil)
		check.AtLeast(v, "request"+name, request, 0)
		check.AtLeast(v, "limit"+name, limit, 0)
		check.Ordered(v, "request"+name, request, "limit"+name, limit)
	}
	resource("Cpu", a.RequestCPU, a.LimitCPU)
	resource("Memory", a.RequestMemory, a.LimitMemory)
	checkKeys(v, "nodeSelectors", a.NodeSelectors)
	checkKeys(v, "customLabels", a.CustomLabels)
	checkKeys(v, "customAnnotations", a.CustomAnnotations)
	for i, t := range a.Tolerations {
		v := v.Item("tolerations", i)
		if t == (Toleration{}) {
			v.Hardf("", `is empty, which cannot be sent; the operator "Exists" alone tolerates every taint`)
		}
		check.OneOf(v, "operator", t.Operator, "Equal", "Exists")
		check.OneOf(v, "effect", t.Effect, "NoSchedule", "PreferNoSchedule", "NoExecute")
	}
	a.checkStorage(v)
}

func (a *AckConfig) checkStorage(v check.V) {
	var names []string
	place := func(field string, i int, name, path string) check.V {
		v := v.Item(field, i)
		v.Required("name", name != "")
		v.Required("path", path != "")
		return v
	}
	for i, p := range a.PVCs {
		v := place("pvcs", i, p.Name, p.Path)
		v.Required("dataDiskStorageClass", p.DataDiskStorageClass != "")
		v.Required("dataDiskSize", p.DataDiskSize != nil)
		check.AtLeast(v, "dataDiskSize", p.DataDiskSize, 1)
		names = append(names, p.Name)
	}
	for i, volume := range a.Volumes {
		place("volumes", i, volume.Name, volume.Path)
		names = append(names, volume.Name)
	}
	slices.Sort(names)
	for i, m := range a.VolumeMounts {
		at := place("volumeMounts", i, m.Name, m.Path)
		if _, known := slices.BinarySearch(names, m.Name); !known && m.Name != "" && v.Whole() {
			at.Addf("name", "is %.80q; must be the name of one of volumes or pvcs", m.Name)
		}
	}
}

func checkKeys(v check.V, field string, pairs []KeyValue) {
	for i, pair := range pairs {
		v.Item(field, i).Required("key", pair.Key != "")
	}
}
