package eflo

import (
	"cmp"
	"strings"

	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// Networks are a cluster's networks. None of it can change.
type Networks struct {
	// VPCID is the VPC of the cluster's management network.
	VPCID string `json:"vpcId,omitzero"`
	// VSwitchID is a vSwitch of that VPC.
	VSwitchID string `json:"vswitchId,omitzero"`
	// VSwitchZoneID is that vSwitch's zone. It is never reported.
	VSwitchZoneID string `json:"vswitchZoneId,omitzero"`
	// SecurityGroupID is a security group of that VPC.
	SecurityGroupID string `json:"securityGroupId,omitzero"`
	// TailIPVersion is the computing network's IP version, such as "IPv4", in any case.
	TailIPVersion string `json:"tailIpVersion,omitzero"`
	// VPDInfo names a Lingjun network (VPD) that exists.
	VPDInfo *VPDInfo `json:"vpdInfo,omitzero"`
	// NewVPDInfo makes a Lingjun network with the cluster. It is never reported.
	NewVPDInfo *NewVPDInfo `json:"newVpdInfo,omitzero"`
	// IpAllocationPolicies give addresses to the nodes of the cluster's inline
	// groups, unless a group has its own. They are never reported.
	IpAllocationPolicies []IpAllocationPolicy `json:"ipAllocationPolicies,omitzero" terraform:"ip_allocation_policy"` //nolint:revive // Spelt as its type is.
}

// VPDInfo is a Lingjun network that exists.
type VPDInfo struct {
	// VPDID is the network's ID, such as "vpd-vfuz6ejv". A Lite cluster may take a VPC's ID here.
	VPDID string `json:"vpdId,omitzero"`
	// VPDSubnets are the IDs of the subnets to use. They are never reported.
	VPDSubnets []string `json:"vpdSubnets,omitzero"`
}

// NewVPDInfo is a Lingjun network to make.
type NewVPDInfo struct {
	// CENID is the Cloud Enterprise Network that joins it to the VPC.
	CENID string `json:"cenId,omitzero"`
	// CloudLinkID is the Cloud Link that does so.
	CloudLinkID string `json:"cloudLinkId,omitzero"`
	// CloudLinkCIDR is the Cloud Link's address range.
	CloudLinkCIDR string `json:"cloudLinkCidr,omitzero"`
	// MonitorVPCID is the VPC for monitoring.
	MonitorVPCID string `json:"monitorVpcId,omitzero"`
	// MonitorVSwitchID is the vSwitch for monitoring.
	MonitorVSwitchID string `json:"monitorVswitchId,omitzero"`
	// VPDCIDR is the network's address range, such as "10.64.0.0/16".
	VPDCIDR string `json:"vpdCidr,omitzero"`
	// VPDSubnets are the subnets to make.
	VPDSubnets []VPDSubnet `json:"vpdSubnets,omitzero"`
}

// VPDSubnet is a subnet to make.
type VPDSubnet struct {
	// SubnetCIDR is its address range.
	SubnetCIDR string `json:"subnetCidr,omitzero"`
	// SubnetType is passed on as it is; Alibaba lists no values.
	SubnetType string `json:"subnetType,omitzero"`
	// ZoneID is its zone.
	ZoneID string `json:"zoneId,omitzero"`
}

// IpAllocationPolicy says from which subnet each bond of a node gets its
// address, as the node is attached. Alibaba asks for one of the three kinds in
// each entry. The outcome shows only in [NodeInfo.Networks].
type IpAllocationPolicy struct { //nolint:revive // Spelt as Alibaba spells it.
	// BondPolicy is for every node.
	BondPolicy *BondPolicy `json:"bondPolicy,omitzero"`
	// MachineTypePolicies are for the nodes of one machine type each.
	MachineTypePolicies []MachineTypePolicy `json:"machineTypePolicies,omitzero" terraform:"machine_type_policy"`
	// NodePolicies are for one node each, and are sent when it is attached.
	NodePolicies []NodePolicy `json:"nodePolicies,omitzero" terraform:"node_policy"`
}

// BondPolicy gives the subnets of every node's bonds.
type BondPolicy struct {
	// BondDefaultSubnet serves the bonds that are not named: a subnet's ID or address range.
	BondDefaultSubnet string `json:"bondDefaultSubnet,omitzero"`
	// Bonds have subnets of their own.
	Bonds []Bond `json:"bonds,omitzero"`
}

// MachineTypePolicy gives the subnets of one machine type's bonds.
type MachineTypePolicy struct {
	// MachineType is a name from [Client.ListMachineTypes].
	MachineType string `json:"machineType,omitzero"`
	// Bonds are that type's bonds, each with its subnet.
	Bonds []Bond `json:"bonds,omitzero"`
}

// NodePolicy gives the subnets of one node's bonds.
type NodePolicy struct {
	// NodeID names the node.
	NodeID string `json:"nodeId,omitzero"`
	// Hostname names it instead, as for a node that is being bought.
	Hostname string `json:"hostname,omitzero"`
	// Bonds are the node's bonds, each with its subnet.
	Bonds []Bond `json:"bonds,omitzero"`
}

// Bond is a bonded network interface and its subnet.
type Bond struct {
	// Name is such as "bond0".
	Name string `json:"name,omitzero"`
	// Subnet is a subnet's ID or address range.
	Subnet string `json:"subnet,omitzero"`
}

func (n *Networks) check(v check.V, nodes []Node) {
	if w := n.NewVPDInfo; w != nil {
		v := v.At("newVpdInfo")
		v.CIDR("cloudLinkCidr", w.CloudLinkCIDR)
		v.CIDR("vpdCidr", w.VPDCIDR)
		for i, s := range w.VPDSubnets {
			v.Item("vpdSubnets", i).CIDR("subnetCidr", s.SubnetCIDR)
		}
	}
	checkPolicies(v, n.IpAllocationPolicies, nodes)
}

// checkPolicies checks the policies of a spec or call that attaches the nodes.
func checkPolicies(v check.V, policies []IpAllocationPolicy, nodes []Node) {
	if len(policies) == 0 {
		return
	}
	known := newRoster(nodes)
	for i, p := range policies {
		v := v.Item("ipAllocationPolicies", i)
		if b := p.BondPolicy; b != nil {
			checkSubnet(v, "bondPolicy.bondDefaultSubnet", b.BondDefaultSubnet)
			checkBonds(v.At("bondPolicy"), b.Bonds)
		}
		for j, m := range p.MachineTypePolicies {
			checkBonds(v.Item("machineTypePolicies", j), m.Bonds)
		}
		for j, n := range p.NodePolicies {
			v := v.Item("nodePolicies", j)
			checkBonds(v, n.Bonds)
			if v.Creating() && len(nodes) > 0 && known.find(n) == "" {
				v.Addf("nodeId", "names the node %.80q; must name one of those that are attached with it", cmp.Or(n.NodeID, n.Hostname))
			}
		}
	}
}

func checkBonds(v check.V, bonds []Bond) {
	for i, b := range bonds {
		checkSubnet(v.Item("bonds", i), "subnet", b.Subnet)
	}
}

// checkSubnet passes an ID, which has neither dots nor slashes.
func checkSubnet(v check.V, field, subnet string) {
	if strings.ContainsAny(subnet, "./") {
		v.CIDR(field, subnet)
	}
}

// roster finds the node that a policy names.
type roster struct{ byID, byHostname map[string]Node }

func newRoster(nodes []Node) roster {
	return roster{shape.Index(nodes, Node.id), shape.Index(nodes, Node.hostname)}
}

// find returns the node's ID, or "" if it is not on the roster.
func (r roster) find(p NodePolicy) string {
	if p.NodeID != "" || p.Hostname == "" {
		return r.byID[p.NodeID].NodeID
	}
	return r.byHostname[p.Hostname].NodeID
}
