package emrtest

import (
	"cmp"
	"slices"
	"time"

	"github.com/clusterkit/clusterkit/internal/fake"
)

type renewal struct {
	AutoRenew             bool
	AutoRenewDuration     int    `json:",omitempty"`
	AutoRenewDurationUnit string `json:",omitempty"`
}

func newRenewal(on bool, duration int, unit string) renewal {
	if !on {
		return renewal{}
	}
	return renewal{true, max(duration, 1), cmp.Or(unit, "Month")}
}

// subscribe starts the term of nodes, if their group is a subscription.
func (g *group) subscribe(nodes []*node, o order) {
	if g.Wire.PaymentType != subscription {
		return
	}
	months := max(o.PaymentDuration, 1)
	if o.PaymentDurationUnit == "Year" {
		months *= 12
	}
	for _, n := range nodes {
		n.ExpireTime = time.Now().AddDate(0, months, 0).UnixMilli()
		n.renewal = newRenewal(o.AutoRenew, o.AutoRenewDuration, o.AutoRenewDurationUnit)
	}
}

type autoRenewParams struct {
	inCluster
	ClusterAutoRenew, RenewAllInstances bool
	ClusterAutoRenewDuration            int
	ClusterAutoRenewDurationUnit        string
	AutoRenewInstances                  []struct {
		InstanceID string `json:"InstanceId"`
		renewal
	}
}

// setAutoRenew turns the cluster's own renewal off when the call leaves it out,
// as the documented default says.
func (s *Server) setAutoRenew(_ *fake.Request, c *cluster, p autoRenewParams) fake.Reply {
	bought := map[string]*node{}
	for _, g := range c.Groups {
		if g.Wire.PaymentType == subscription {
			for _, n := range g.alive() {
				bought[n.NodeID] = n
			}
		}
	}
	for _, instance := range p.AutoRenewInstances {
		if bought[instance.InstanceID] == nil {
			return s.invalid("%s is no subscription node of the cluster.", instance.InstanceID)
		}
	}
	switch {
	case len(bought) == 0:
		return s.denied("The cluster has no subscription.")
	case p.ClusterAutoRenewDuration > 9 && !slices.Contains([]int{12, 24, 36}, p.ClusterAutoRenewDuration):
		return s.invalid("The ClusterAutoRenewDuration is not valid.")
	}
	if o := c.Wire.SubscriptionConfig; o != nil {
		r := newRenewal(p.ClusterAutoRenew, p.ClusterAutoRenewDuration, p.ClusterAutoRenewDurationUnit)
		o.AutoRenew, o.AutoRenewDuration, o.AutoRenewDurationUnit = r.AutoRenew, r.AutoRenewDuration, r.AutoRenewDurationUnit
	}
	for _, instance := range p.AutoRenewInstances {
		bought[instance.InstanceID].renewal = newRenewal(instance.AutoRenew, instance.AutoRenewDuration, instance.AutoRenewDurationUnit)
	}
	if p.RenewAllInstances {
		for _, n := range bought {
			n.renewal = newRenewal(true, 1, "")
		}
	}
	return s.ok(fields{"Success": true})
}
