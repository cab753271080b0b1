package cce

import (
	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// NodeAttach is the spec of a node on a server that exists. Attaching it wipes
// the server's system and data disks. So does changing any field but the name,
// which resets the node and is disruptive. A reset installs the node from the
// spec and from what CCE reports, so labels, taints, tags, scripts and a private
// image that the spec leaves out are lost.
type NodeAttach struct {
	// Required. ClusterID is the cluster that the server joins. Update needs none.
	ClusterID string `json:"clusterId,omitzero"`
	// Region, if set, must be the client's.
	Region string `json:"region,omitzero"`
	// Required. ServerID is the ECS server, and cannot change. It must be running in the
	// cluster's VPC, with 2 vCPUs, 4 GiB and one network interface, in no other cluster.
	ServerID string `json:"serverId,omitzero"`
	// Name has up to 56 of a-z, 0-9, '-' and '.', and defaults to the server's. It changes in place.
	Name string `json:"name,omitzero"`
	// Required. OS is the system to install. CCE may install another version of it, so
	// Ensure does not reset a node for the version alone; Update does.
	OS string `json:"os,omitzero"`
	// ImageID is a private image to install.
	ImageID string `json:"imageId,omitzero"`
	// SystemDiskKMSKeyID encrypts the system disk with this key.
	SystemDiskKMSKeyID string `json:"systemDiskKmsKeyId,omitzero"`
	// KeyPair names the SSH key pair. It or Password is required.
	KeyPair string `json:"keyPair,omitzero"`
	// Password is root's: 8 to 26 characters of three kinds, or a SHA-512-crypt hash in
	// Base64. Only the hash is sent.
	Password clusterkit.Secret `json:"password,omitzero"`
	// Runtime is "containerd" (the usual default) or "docker".
	Runtime string `json:"runtime,omitzero"`
	// RuntimeClass is "runc" (the default), or "kata" or "kuasar-vmm" for sandboxed pods.
	RuntimeClass string `json:"runtimeClass,omitzero"`
	// DockerBaseSize is a container's disk space in GiB, from 10 to 500; 0 is the default.
	DockerBaseSize *int `json:"dockerBaseSize,omitzero"`
	// Storage lays the disks out; by default CCE takes the first data disk.
	Storage *Storage `json:"storage,omitzero"`
	// LVMConfig is the older way to lay them out, and excludes Storage.
	LVMConfig string `json:"lvmConfig,omitzero"`
	// Labels are at most 20 Kubernetes labels.
	Labels map[string]string `json:"labels,omitzero"`
	// Taints are at most 20 Kubernetes taints.
	Taints []Taint `json:"taints,omitzero"`
	// Tags are the server's; most regions take 8.
	Tags map[string]string `json:"tags,omitzero"`
	// MaxPods is from 16 to 256. The default depends on the flavor.
	MaxPods *int `json:"maxPods,omitzero"`
	// NICMultiQueue sets the queues of a bare-metal node's interfaces, such as `[{"queue":4}]`.
	NICMultiQueue string `json:"nicMultiQueue,omitzero"`
	// NICThreshold is the low and high share of interfaces bound in advance, such as "0.3:0.6".
	NICThreshold string `json:"nicThreshold,omitzero"`
	// Preinstall runs before the node is installed. It is plain text, or that in
	// Base64; both scripts together have at most 10,240 characters once encoded.
	Preinstall string `json:"preinstall,omitzero"`
	// Postinstall runs after the node is installed, and is otherwise as Preinstall.
	Postinstall string `json:"postinstall,omitzero"`
	// InitializedConditions are at most two conditions that the node must have before it takes pods.
	InitializedConditions []string `json:"initializedConditions,omitzero"`
	// HostnameConfig says what the node is called in Kubernetes. It cannot change.
	HostnameConfig *HostnameConfig `json:"hostnameConfig,omitzero"`
}

// Validate reports every fault of the spec at once, with no network.
func (a NodeAttach) Validate() error { return check.Validate(&a, (*NodeAttach).check) }

func (a *NodeAttach) check(v check.V) {
	v.Required("clusterId", a.ClusterID != "")
	v.ID("clusterId", a.ClusterID)
	v.Required("serverId", a.ServerID != "")
	v.ID("serverId", a.ServerID)
	checkNodeName(v, a.Name)
	if v.Creating() {
		v.Required("os", a.OS != "")
	}
	a.asPool().checkInstallation(v)
	v.Exclusive(map[string]bool{"storage": a.Storage != nil, "lvmConfig": a.LVMConfig != ""})
	checkLimits(v, a.RuntimeClass, a.MaxPods, a.DockerBaseSize)
	checkScripts(v, a.Preinstall, a.Postinstall)
}

// asPool returns a pool that installs its nodes alike, to share its rules.
func (a *NodeAttach) asPool() *NodePool {
	return &NodePool{
		OS: a.OS, KeyPair: a.KeyPair, Password: a.Password, Runtime: a.Runtime, RuntimeClass: a.RuntimeClass, Storage: a.Storage,
		Labels: a.Labels, Taints: a.Taints, Tags: a.Tags, InitializedConditions: a.InitializedConditions, HostnameConfig: a.HostnameConfig,
	}
}

func (a *NodeAttach) checkResetLogin() error {
	if a.KeyPair == "" && a.Password.IsZero() {
		return check.Invalid("keyPair", "is required for a reset, unless password is set: CCE does not report the node's password")
	}
	return nil
}

// mergeAttaches is the node after a reset: of two fields that exclude each other, want's wins.
func mergeAttaches(have, want *NodeAttach) *NodeAttach {
	merged := shape.Overlay(have, want)
	if !want.Password.IsZero() {
		merged.KeyPair = want.KeyPair
	}
	if want.LVMConfig != "" {
		merged.Storage = want.Storage
	}
	return merged
}
