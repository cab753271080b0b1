package eflo

import (
	"cmp"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// NodeGroup is the spec of a node group, alone or inside a [Cluster]: a
// template for nodes that are attached later, and a set of nodes.
type NodeGroup struct {
	// ClusterID is required, but for Update. Inside a Cluster it stays empty.
	ClusterID string `json:"clusterId,omitzero"`
	// NodeGroupName is required, and names the group in its cluster. Update renames in place.
	NodeGroupName string `json:"nodeGroupName,omitzero"`
	// NodeGroupDescription cannot change.
	NodeGroupDescription string `json:"nodeGroupDescription,omitzero"`
	// AZ is the zone, such as "cn-wulanchabu-b". It or ZoneID is required, and it cannot change.
	AZ string `json:"az,omitzero"`
	// ZoneID is another name for AZ. If both are set they must agree.
	ZoneID string `json:"zoneId,omitzero"`
	// MachineType is a name from [Client.ListMachineTypes]. It is required, and cannot change.
	MachineType string `json:"machineType,omitzero"`
	// ImageID is required. A change reaches new nodes only; see [Client.ReimageNodes].
	ImageID string `json:"imageId,omitzero"`
	// UserData is a script for a node's first boot. Inside a Cluster it must be
	// Base64, of at most 16 KB; alone it is passed on as it is. A change reaches
	// new nodes only, and it cannot be cleared.
	UserData string `json:"userData,omitzero"`
	// KeyPairName is the login key. A change reaches new nodes only, and it cannot be cleared.
	KeyPairName string `json:"keyPairName,omitzero"`
	// LoginPassword is for new nodes. It is never reported, so only Update changes it.
	LoginPassword clusterkit.Secret `json:"loginPassword,omitzero"`
	// RAMRoleName is the nodes' role. It changes in place, and cannot be cleared.
	RAMRoleName string `json:"ramRoleName,omitzero"`
	// FileSystemMountEnabled lets the nodes mount file storage. It changes in place.
	FileSystemMountEnabled *bool `json:"fileSystemMountEnabled,omitzero"`
	// VirtualGPUEnabled turns on GPU virtualisation. It cannot change.
	VirtualGPUEnabled *bool `json:"virtualGpuEnabled,omitzero"`
	// SystemDisk boots the nodes from a cloud disk. It cannot change.
	SystemDisk *SystemDisk `json:"systemDisk,omitzero"`

	// Nodes are the members, a set by NodeID. Nil leaves them alone. Otherwise
	// the missing ones are attached and the others detached, which shrinks the
	// group even at an equal count. An empty list detaches them all.
	Nodes []Node `json:"nodes,omitzero"`
	// IpAllocationPolicies are sent with each attach, and never reported.
	IpAllocationPolicies []IpAllocationPolicy `json:"ipAllocationPolicies,omitzero"` //nolint:revive // Spelt as its type is.
	// VPDSubnets are IDs of Lingjun subnets, sent with each attach and never reported.
	VPDSubnets []string `json:"vpdSubnets,omitzero"`
	// VSwitchZoneID is the zone of the nodes' vSwitch, sent with each attach and never reported.
	VSwitchZoneID string `json:"vswitchZoneId,omitzero"`
	// IgnoreFailedNodeTasks lets an attach or a detach go on past a node that
	// fails; the operation still fails, and names it. The default is false.
	IgnoreFailedNodeTasks *bool `json:"ignoreFailedNodeTasks,omitzero"`
}

// Node is a machine of the account, and how it is set up as it is attached.
// Ensure changes none of it on a member, since that would wipe the node.
type Node struct {
	// NodeID is required, such as "e01-cn-zvp2tgykr08". See [Client.ListFreeNodes].
	NodeID string `json:"nodeId,omitzero"`
	// Hostname must be unique in the spec. Only [Client.ReimageNodes] changes it.
	Hostname string `json:"hostname,omitzero"`
	// LoginPassword is never reported. Only [Client.ReimageNodes] changes it.
	LoginPassword clusterkit.Secret `json:"loginPassword,omitzero"`
	// VPCID is the node's VPC.
	VPCID string `json:"vpcId,omitzero"`
	// VSwitchID is the node's vSwitch.
	VSwitchID string `json:"vswitchId,omitzero"`
	// SecurityGroupID is the node's security group. It is never compared.
	SecurityGroupID string `json:"securityGroupId,omitzero"`
	// DataDisks are cloud disks to make for the node. They are never compared.
	DataDisks []DataDisk `json:"dataDisks,omitzero"`
}

// SystemDisk is a cloud disk to boot from.
type SystemDisk struct {
	// Category is such as "cloud_essd".
	Category string `json:"category,omitzero"`
	// PerformanceLevel is such as "PL0" or "PL1".
	PerformanceLevel string `json:"performanceLevel,omitzero"`
	// Size is in GB.
	Size int `json:"size,omitzero"`
}

// DataDisk is a cloud disk of one node. What is unset takes the service's default.
type DataDisk struct {
	// Category is such as "cloud_essd".
	Category string `json:"category,omitzero"`
	// PerformanceLevel is such as "PL0" or "PL1".
	PerformanceLevel string `json:"performanceLevel,omitzero"`
	// Size is in GB.
	Size int `json:"size,omitzero"`
	// DeleteWithNode destroys the disk when the node is given up.
	DeleteWithNode *bool `json:"deleteWithNode,omitzero"`
	// BurstingEnabled lets the disk exceed its level for a while.
	BurstingEnabled *bool `json:"burstingEnabled,omitzero"`
	// ProvisionedIOPS is from 0 to 50,000.
	ProvisionedIOPS *int `json:"provisionedIops,omitzero"`
}

func (n Node) id() string       { return n.NodeID }
func (n Node) hostname() string { return n.Hostname }

func (g *NodeGroup) zone() string { return cmp.Or(g.AZ, g.ZoneID) }

// Validate reports every fault of a group that stands alone, with no network.
func (g NodeGroup) Validate() error { return check.Validate(&g, (*NodeGroup).check) }

func (g *NodeGroup) check(v check.V) {
	v.Required("clusterId", g.ClusterID != "")
	v.ID("clusterId", g.ClusterID)
	v.Required("nodeGroupName", g.NodeGroupName != "")
	g.checkTemplate(v)
	g.checkSettings(v)
	checkDistinct(v, "nodes", g.Nodes)
}

// checkTemplate asks for what CreateNodeGroup needs. A cluster's own create does without.
func (g *NodeGroup) checkTemplate(v check.V) {
	v.Required("az", g.zone() != "")
	v.Required("machineType", g.MachineType != "")
	v.Required("imageId", g.ImageID != "")
}

func (g *NodeGroup) checkSettings(v check.V) {
	if v.Creating() && g.ZoneID != "" && g.ZoneID != g.zone() {
		v.Addf("zoneId", "is %.80q, but az is %.80q; a group has one zone, so set one or make them agree", g.ZoneID, g.AZ)
	}
	check.AtLeast(v, "systemDisk.size", new(shape.Value(g.SystemDisk).Size), 0)
	checkNodes(v, g.Nodes)
	checkPolicies(v, g.IpAllocationPolicies, g.Nodes)
}

func checkNodes(v check.V, nodes []Node) {
	for i, n := range nodes {
		v := v.Item("nodes", i)
		v.NeedID("nodeId", n.NodeID)
		for j, d := range n.DataDisks {
			v := v.Item("dataDisks", j)
			check.AtLeast(v, "size", &d.Size, 0)
			check.Range(v, "provisionedIops", d.ProvisionedIOPS, 0, 50_000)
		}
	}
}

func checkDistinct(v check.V, field string, nodes []Node) {
	check.Unique(v.Hard(), field, "nodeId", nodes, Node.id)
	check.Unique(v, field, "hostname", nodes, Node.hostname)
}
