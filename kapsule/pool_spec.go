package kapsule

import (
	"math"

	"github.com/clusterkit/clusterkit/internal/check"
)

// Pool is the spec of a node pool.
type Pool struct {
	// ClusterID is required, but for Update.
	ClusterID string `json:"clusterId,omitzero"`
	// Name is required, and unique in the cluster. It cannot change.
	Name string `json:"name,omitzero"`
	// NodeType is the instance type, such as "PRO2-S", in either spelling. It is
	// required, and cannot change.
	NodeType string `json:"nodeType,omitzero"`
	// Size is the desired count of nodes, and is required. Lowering it shrinks.
	// While autoscaling is on it counts only at creation.
	Size *int `json:"size,omitzero"`
	// MinSize is the autoscaler's lower bound, 0 by default. It changes in place.
	MinSize *int `json:"minSize,omitzero"`
	// MaxSize is the autoscaler's upper bound, Size by default. With autoscaling
	// on, a value below the present size shrinks.
	MaxSize *int `json:"maxSize,omitzero"`
	// Autoscaling gives the size to the autoscaler. The default is false.
	Autoscaling *bool `json:"autoscaling,omitzero"`
	// Autohealing replaces nodes that stay unhealthy. The default is false.
	Autohealing *bool `json:"autohealing,omitzero"`
	// Tags change in place. "k=v" also labels the nodes, and
	// "taint=k=v:Effect" taints them, which is disruptive for a new NoExecute.
	Tags []string `json:"tags,omitzero"`
	// KubeletArgs are among those of the [Version]. Only new nodes are sure to get a change.
	KubeletArgs map[string]string `json:"kubeletArgs,omitzero"`
	// Labels are the nodes' Kubernetes labels. They change in place.
	Labels map[string]string `json:"labels,omitzero"`
	// Taints change in place. A new NoExecute taint evicts pods, and is disruptive.
	Taints []Taint `json:"taints,omitzero"`
	// StartupTaints are put on a node as it joins, so a change reaches new nodes only.
	StartupTaints []Taint `json:"startupTaints,omitzero"`
	// UpgradePolicy paces the replacement of nodes. It changes in place.
	UpgradePolicy *PoolUpgradePolicy `json:"upgradePolicy,omitzero"`
	// ContainerRuntime is "containerd", the default. It cannot change.
	ContainerRuntime string `json:"containerRuntime,omitzero"`
	// RootVolumeType defaults by node type, and cannot change.
	RootVolumeType VolumeType `json:"rootVolumeType,omitzero"`
	// RootVolumeSizeInGB is in units of 10^9 bytes, from 20 to 10,000. It
	// defaults by node type, and cannot change.
	RootVolumeSizeInGB *int `json:"rootVolumeSizeInGb,omitzero"`
	// Zone, such as "fr-par-2", defaults to the profile's or the region's first. It cannot change.
	Zone string `json:"zone,omitzero"`
	// Region, if set, must be the client's.
	Region string `json:"region,omitzero"`
	// PlacementGroupID names a group of at most 20 nodes. It cannot change.
	PlacementGroupID string `json:"placementGroupId,omitzero"`
	// SecurityGroupID defaults to the zone's Kapsule group. It changes in place.
	SecurityGroupID string `json:"securityGroupId,omitzero"`
	// PublicIPDisabled needs a Public Gateway on the network. The default is
	// false, and it cannot change.
	PublicIPDisabled *bool `json:"publicIpDisabled,omitzero"`
	// WaitForPoolReady is accepted so that Pulumi's specs decode, and does
	// nothing: the caller chooses whether to wait for the operation.
	WaitForPoolReady *bool `json:"waitForPoolReady,omitzero"`
}

// PoolUpgradePolicy says how many nodes an upgrade replaces at a time.
type PoolUpgradePolicy struct {
	// MaxUnavailable is how many nodes may be down at once. The default is 1.
	MaxUnavailable *int `json:"maxUnavailable,omitzero"`
	// MaxSurge is how many nodes may be added meanwhile. The default is 0.
	MaxSurge *int `json:"maxSurge,omitzero"`
}

// Taint is a Kubernetes taint.
type Taint struct {
	// Key is required.
	Key string `json:"key,omitzero"`
	// Value may be empty.
	Value string `json:"value,omitzero"`
	// Effect is "NoSchedule" (the default), "PreferNoSchedule" or "NoExecute".
	Effect string `json:"effect,omitzero"`
}

// VolumeType is a kind of root volume. Other values than these pass.
type VolumeType string

// The kinds of root volume: a local SSD, or block storage of 5,000 or 15,000 IOPS.
const (
	VolumeLocalSSD VolumeType = "l_ssd"
	VolumeSBS5K    VolumeType = "sbs_5k"
	VolumeSBS15K   VolumeType = "sbs_15k"
)

// Validate reports every fault of the spec at once, with no network.
func (p Pool) Validate() error { return check.Validate(&p, (*Pool).check) }

func (p *Pool) check(v check.V) {
	v.Required("clusterId", p.ClusterID != "")
	v.ID("clusterId", bareID(p.ClusterID))
	v.Required("name", p.Name != "")
	v.Required("nodeType", p.NodeType != "")
	if v.Creating() {
		v.Required("size", p.Size != nil)
	}
	// Hard, since the wire is unsigned and -1 would become four billion.
	count := func(field string, n *int) { check.Range(v.Hard(), field, n, 0, math.MaxInt32) }
	count("size", p.Size)
	count("minSize", p.MinSize)
	count("maxSize", p.MaxSize)
	if u := p.UpgradePolicy; u != nil {
		count("upgradePolicy.maxUnavailable", u.MaxUnavailable)
		count("upgradePolicy.maxSurge", u.MaxSurge)
	}
	check.Ordered(v, "minSize", p.MinSize, "maxSize", p.MaxSize)
	check.Range(v, "rootVolumeSizeInGb", p.RootVolumeSizeInGB, 20, 10_000)
	v.ID("placementGroupId", bareID(p.PlacementGroupID))
	v.ID("securityGroupId", bareID(p.SecurityGroupID))
	for i, t := range p.Taints {
		v.Item("taints", i).Taint(t.Key, t.Effect)
	}
	for i, t := range p.StartupTaints {
		v.Item("startupTaints", i).Taint(t.Key, t.Effect)
	}
}
