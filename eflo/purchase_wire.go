package eflo

import (
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/engine"
)

type wirePurchase struct {
	Amount        int
	ChargeType    ChargeType
	Period        int `json:",omitzero"`
	AutoRenew     bool
	SavingsPlanID string   `json:"SavingsPlanId,omitzero"`
	Hostnames     []string `json:",omitempty"`
	LoginPassword string   `json:",omitzero"`
	VPCID         string   `json:"VpcId,omitzero"`
	VSwitchID     string   `json:"VSwitchId,omitzero"`
	NodeTag       []alibaba.Tag
}

func purchaseTag(mark string) alibaba.Tag { return alibaba.Tag{Key: PurchaseTag, Value: mark} }

func (a buyArgs) request(t engine.Target, mark string) alibaba.RPC {
	p := a.Purchase
	p.Period = max(p.Period, 1) // pay-as-you-go ignores it, but is only known to work with one
	group := wireRegrouping{NodeGroupID: t.ID, wirePurchase: &wirePurchase{
		Amount: p.Amount, ChargeType: p.ChargeType, Period: p.Period, AutoRenew: p.AutoRenew, SavingsPlanID: p.SavingsPlanID,
		Hostnames: p.Hostnames, LoginPassword: p.LoginPassword.Reveal(), VPCID: p.VPCID, VSwitchID: p.VSwitchID,
		NodeTag: append(alibaba.TagList(p.Tags), purchaseTag(mark)),
	}}
	return extension(t.Cluster, group, wirePolicies(a.Options.IpAllocationPolicies, nil, nil), a.Options, p.LoginPassword.Reveal())
}
