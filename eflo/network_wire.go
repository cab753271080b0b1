package eflo

import "github.com/clusterkit/clusterkit/internal/shape"

type wireNetworks struct {
	VPCID           string       `json:"VpcId,omitzero"`
	VSwitchID       string       `json:"VSwitchId,omitzero"`
	VSwitchZoneID   string       `json:"VSwitchZoneId,omitzero"`
	SecurityGroupID string       `json:"SecurityGroupId,omitzero"`
	TailIPVersion   string       `json:"TailIpVersion,omitzero"`
	VPDInfo         wireVPD      `json:"VpdInfo,omitzero"`
	NewVPDInfo      wireNewVPD   `json:"NewVpdInfo,omitzero"`
	Policies        []wirePolicy `json:"IpAllocationPolicy,omitempty"`
}

type wireVPD struct {
	VPDID      string   `json:"VpdId,omitzero"`
	VPDSubnets []string `json:"VpdSubnets,omitempty"`
}

type wireNewVPD struct {
	CENID            string       `json:"CenId,omitzero"`
	CloudLinkID      string       `json:"CloudLinkId,omitzero"`
	CloudLinkCIDR    string       `json:"CloudLinkCidr,omitzero"`
	MonitorVPCID     string       `json:"MonitorVpcId,omitzero"`
	MonitorVSwitchID string       `json:"MonitorVswitchId,omitzero"`
	VPDCIDR          string       `json:"VpdCidr,omitzero"`
	VPDSubnets       []wireSubnet `json:"VpdSubnets,omitempty"`
}

type wireSubnet struct {
	SubnetCIDR string `json:"SubnetCidr,omitzero"`
	SubnetType string `json:",omitzero"`
	ZoneID     string `json:"ZoneId,omitzero"`
}

type wirePolicy struct {
	BondPolicy        wireBonds   `json:",omitzero"`
	MachineTypePolicy []wireBonds `json:",omitempty"`
	NodePolicy        []wireBonds `json:",omitempty"`
}

// wireBonds is any of the three kinds of policy.
type wireBonds struct {
	BondDefaultSubnet string     `json:",omitzero"`
	MachineType       string     `json:",omitzero"`
	NodeID            string     `json:"NodeId,omitzero"`
	Hostname          string     `json:",omitzero"`
	Bonds             []wireBond `json:",omitempty"`
}

type wireBond struct {
	Name   string `json:",omitzero"`
	Subnet string `json:",omitzero"`
}

func (n *Networks) wire(policies []wirePolicy) *wireNetworks {
	if n == nil {
		return nil
	}
	made := shape.Value(n.NewVPDInfo)
	return &wireNetworks{
		VPCID: n.VPCID, VSwitchID: n.VSwitchID, VSwitchZoneID: n.VSwitchZoneID, SecurityGroupID: n.SecurityGroupID,
		TailIPVersion: n.TailIPVersion, VPDInfo: wireVPD(shape.Value(n.VPDInfo)), Policies: policies,
		NewVPDInfo: wireNewVPD{
			CENID: made.CENID, CloudLinkID: made.CloudLinkID, CloudLinkCIDR: made.CloudLinkCIDR,
			MonitorVPCID: made.MonitorVPCID, MonitorVSwitchID: made.MonitorVSwitchID, VPDCIDR: made.VPDCIDR,
			VPDSubnets: shape.Map(made.VPDSubnets, func(s VPDSubnet) wireSubnet { return wireSubnet(s) }),
		},
	}
}

// wirePolicies returns the policies for a request that attaches some of a
// spec's nodes, without those of its other nodes. A node goes by its ID where
// that is known, since CreateCluster takes no hostname.
func wirePolicies(policies []IpAllocationPolicy, all, attached []Node) (wire []wirePolicy) {
	bonds := func(list []Bond) []wireBond { return shape.Map(list, func(b Bond) wireBond { return wireBond(b) }) }
	inSpec, inRequest := newRoster(all), newRoster(attached)
	for _, p := range policies {
		var w wirePolicy
		if b := p.BondPolicy; b != nil {
			w.BondPolicy = wireBonds{BondDefaultSubnet: b.BondDefaultSubnet, Bonds: bonds(b.Bonds)}
		}
		for _, m := range p.MachineTypePolicies {
			w.MachineTypePolicy = append(w.MachineTypePolicy, wireBonds{MachineType: m.MachineType, Bonds: bonds(m.Bonds)})
		}
		for _, n := range p.NodePolicies {
			if id := inRequest.find(n); id != "" {
				w.NodePolicy = append(w.NodePolicy, wireBonds{NodeID: id, Bonds: bonds(n.Bonds)})
			} else if inSpec.find(n) == "" {
				w.NodePolicy = append(w.NodePolicy, wireBonds{NodeID: n.NodeID, Hostname: n.Hostname, Bonds: bonds(n.Bonds)})
			}
		}
		if p.BondPolicy != nil || len(w.MachineTypePolicy)+len(w.NodePolicy) > 0 {
			wire = append(wire, w)
		}
	}
	return wire
}
