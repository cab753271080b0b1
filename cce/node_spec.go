package cce

import (
	"net/netip"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// Node is the spec of a node outside any pool, on a server that CCE buys. Only
// its name can change; the other fields mean what they do in [NodePool].
type Node struct {
	// Required. ClusterID is the node's cluster. Update needs none.
	ClusterID string `json:"clusterId,omitzero"`
	// Region, if set, must be the client's.
	Region string `json:"region,omitzero"`
	// Name has up to 56 of a-z, 0-9, '-' and '.'; changing it renames the server
	// too. CCE makes one up by default, but only a named node can be found again
	// after a lost reply.
	Name string `json:"name,omitzero"`
	// Required. FlavorID is the machine type, such as "c7.xlarge.2".
	FlavorID string `json:"flavorId,omitzero"`
	// Required. AvailabilityZone is the server's zone, such as "cn-north-4a".
	AvailabilityZone string `json:"availabilityZone,omitzero"`
	// OS is the system to install, which CCE chooses by default.
	OS string `json:"os,omitzero"`
	// Runtime is "containerd" (the usual default) or "docker".
	Runtime string `json:"runtime,omitzero"`
	// RuntimeClass is "runc" (the default), or "kata" or "kuasar-vmm" for sandboxed pods.
	RuntimeClass string `json:"runtimeClass,omitzero"`
	// KeyPair names the SSH key pair. It or Password is required.
	KeyPair string `json:"keyPair,omitzero"`
	// Password is root's, in plain text or as a SHA-512-crypt hash in Base64. Only the
	// hash is sent.
	Password clusterkit.Secret `json:"password,omitzero"`

	// Required. RootVolume is the system disk.
	RootVolume *Volume `json:"rootVolume,omitzero"`
	// DataVolumes are at most 16. One is required unless the flavor has local
	// disks or Storage uses the system disk.
	DataVolumes []Volume `json:"dataVolumes,omitzero"`
	// Storage lays the disks out; by default CCE takes the first data disk.
	Storage *Storage `json:"storage,omitzero"`

	// SubnetID is the server's subnet, by default the cluster's.
	SubnetID string `json:"subnetId,omitzero"`
	// FixedIP is the private address; by default any that is free.
	FixedIP string `json:"fixedIp,omitzero"`
	// ExtensionNICs are further network interfaces.
	ExtensionNICs []NodeExtensionNIC `json:"extensionNics,omitzero"`
	// EIPID binds an EIP that exists. It excludes the next four, which buy a new one.
	EIPID string `json:"eipId,omitzero" terraform:"eip_ids"`
	// IPType is the kind of a new EIP, such as "5_bgp". A new EIP needs it.
	IPType string `json:"iptype,omitzero"`
	// BandwidthSize is in Mbit/s, and is required for a new EIP.
	BandwidthSize *int `json:"bandwidthSize,omitzero"`
	// BandwidthChargeMode is "bandwidth" or "traffic".
	BandwidthChargeMode string `json:"bandwidthChargeMode,omitzero"`
	// ShareType is "PER", for bandwidth that is not shared.
	ShareType string `json:"sharetype,omitzero"`
	// ECSGroupID is the server's anti-affinity group.
	ECSGroupID string `json:"ecsGroupId,omitzero"`
	// DedicatedHostID puts the server on a dedicated host.
	DedicatedHostID string `json:"dedicatedHostId,omitzero"`

	// Labels are at most 20 Kubernetes labels.
	Labels map[string]string `json:"labels,omitzero"`
	// Taints are at most 20 Kubernetes taints.
	Taints []Taint `json:"taints,omitzero"`
	// Tags are the server's; most regions take 8.
	Tags map[string]string `json:"tags,omitzero"`
	// ExtendParams are scripts, limits and the like.
	ExtendParams *NodeExtendParams `json:"extendParams,omitzero" terraform:"extend_param,max_pods=maxPods,preinstall=preinstall,postinstall=postinstall"`
	// InitializedConditions are at most two conditions that the node must have before it takes pods.
	InitializedConditions []string `json:"initializedConditions,omitzero"`
	// HostnameConfig says what the node is called in Kubernetes.
	HostnameConfig *HostnameConfig `json:"hostnameConfig,omitzero"`
	// EnterpriseProjectID is the enterprise project that the server is billed to, by
	// default the cluster's.
	EnterpriseProjectID string `json:"enterpriseProjectId,omitzero"`
	// Partition is the edge partition of a distributed cluster.
	Partition string `json:"partition,omitzero"`

	// ChargingMode is "postPaid" (the default) or "prePaid".
	ChargingMode ChargingMode `json:"chargingMode,omitzero"`
	// PeriodUnit is "month" or "year", and is required for [PrePaid].
	PeriodUnit string `json:"periodUnit,omitzero"`
	// Period is 1 to 9 months or 1 to 3 years, and is required for [PrePaid].
	Period *int `json:"period,omitzero"`
	// AutoRenew renews a prepaid period. The default is false.
	AutoRenew *bool `json:"autoRenew,omitzero"`
}

// NodeExtensionNIC is a further network interface of a node.
type NodeExtensionNIC struct {
	// Required. SubnetID is the interface's subnet.
	SubnetID string `json:"subnetId,omitzero"`
}

// Validate reports every fault of the spec at once, with no network.
func (n Node) Validate() error { return check.Validate(&n, (*Node).check) }

func (n *Node) check(v check.V) {
	checkNodeName(v, n.Name)
	n.asPool().checkMachine(v)
	if v.Creating() {
		v.Required("availabilityZone", n.AvailabilityZone != "")
	}
	checkAddress(v, "fixedIp", n.FixedIP)
	for i, nic := range n.ExtensionNICs {
		v.Item("extensionNics", i).Required("subnetId", nic.SubnetID != "")
	}
	if n.newEIP() != nil && n.EIPID != "" {
		v.Addf("eipId", "is set together with the settings of a new EIP; set only one of them")
	} else {
		n.newEIP().check(v, n.ChargingMode)
	}
}

func checkAddress(v check.V, field, text string) {
	if _, err := netip.ParseAddr(text); text != "" && err != nil {
		v.Addf(field, "is %.80q; must be an IP address", text)
	}
}

// newEIP is nil unless the node buys one.
func (n *Node) newEIP() *PublicIP {
	return shape.NonZero(PublicIP{n.IPType, n.BandwidthSize, n.BandwidthChargeMode, n.ShareType})
}

// asPool returns the pool that would make such a node, to share its rules and its wire form.
func (n *Node) asPool() *NodePool {
	return &NodePool{
		ClusterID: n.ClusterID, FlavorID: n.FlavorID, AvailabilityZone: n.AvailabilityZone, OS: n.OS, Runtime: n.Runtime, RuntimeClass: n.RuntimeClass,
		KeyPair: n.KeyPair, Password: n.Password, RootVolume: n.RootVolume, DataVolumes: n.DataVolumes, Storage: n.Storage,
		SubnetID: n.SubnetID, Labels: n.Labels, Taints: n.Taints, Tags: n.Tags,
		ExtendParams: n.ExtendParams, InitializedConditions: n.InitializedConditions, HostnameConfig: n.HostnameConfig,
		EnterpriseProjectID: n.EnterpriseProjectID, Partition: n.Partition,
		ChargingMode: n.ChargingMode, PeriodUnit: n.PeriodUnit, Period: n.Period, AutoRenew: n.AutoRenew,
	}
}
