package emrtest

import (
	"slices"
	"time"

	"github.com/clusterkit/clusterkit/internal/fake"
)

// No state shows that a conversion or a disk's growth is under way.
const unseenWork = 100 * time.Second

type order struct {
	PaymentDuration, AutoRenewDuration         int    `json:",omitempty"`
	PaymentDurationUnit, AutoRenewDurationUnit string `json:",omitempty"`
	AutoRenew                                  bool
	AutoPayOrder                               *bool `json:",omitempty"`
}

func (o *order) reported() *order {
	if o == nil {
		return nil
	}
	copied := *o
	copied.AutoPayOrder = nil
	return &copied
}

type conversion struct {
	NodeGroupID                      string `json:"NodeGroupId"`
	PaymentType, PaymentDurationUnit string
	PaymentDuration                  int
}

func (c conversion) valid() bool {
	return c.PaymentType == subscription && c.PaymentDuration > 0 && c.PaymentDurationUnit != ""
}

type convertClusterParams struct {
	inCluster
	AutoPayOrder, AutoRenew bool
	NodeGroups              []conversion
}

// convertCluster takes an order that is not paid, and does nothing with it.
func (s *Server) convertCluster(_ *fake.Request, c *cluster, p convertClusterParams) fake.Reply {
	left := func(g *group) bool {
		listed := slices.ContainsFunc(p.NodeGroups, func(to conversion) bool { return to.NodeGroupID == g.Wire.NodeGroupID })
		return !listed && followsCluster(g.Wire.NodeGroupType) && g.Wire.PaymentType != subscription
	}
	switch {
	case c.Converting:
		return s.busy()
	case c.Wire.PaymentType == subscription:
		return s.denied("The cluster is a subscription already.")
	case slices.ContainsFunc(c.Groups, left), slices.ContainsFunc(p.NodeGroups, func(to conversion) bool { return !to.valid() || c.group(to.NodeGroupID) == nil }):
		return s.invalid("NodeGroups must convert every MASTER and CORE group, each for a duration.")
	case !p.AutoPayOrder:
		return s.ok(nil)
	}
	c.Converting = true
	s.world.After(unseenWork, func() {
		c.Converting, c.Wire.PaymentType = false, subscription
		for _, to := range p.NodeGroups {
			c.Wire.SubscriptionConfig = &order{PaymentDuration: to.PaymentDuration, PaymentDurationUnit: to.PaymentDurationUnit, AutoRenew: p.AutoRenew}
			if g := c.group(to.NodeGroupID); g != nil {
				g.convert(to, p.AutoRenew)
			}
		}
	})
	return s.ok(nil)
}

type convertGroupParams struct {
	inCluster
	AutoPayOrder, AutoRenew bool
	NodeGroup               conversion
}

func (p convertGroupParams) group() string { return p.NodeGroup.NodeGroupID }

func (s *Server) convertGroup(_ *fake.Request, _ *cluster, g *group, p convertGroupParams) fake.Reply {
	switch {
	case !p.NodeGroup.valid():
		return s.invalid("A group converts only to a subscription, for a duration.")
	case g.Wire.PaymentType == subscription:
		return s.denied("The group is a subscription already.")
	case p.AutoPayOrder:
		s.occupy(g, func() { g.convert(p.NodeGroup, p.AutoRenew) })
	}
	return s.ok(nil)
}

func (g *group) convert(to conversion, renew bool) {
	g.Wire.PaymentType = subscription
	g.subscribe(g.alive(), order{PaymentDuration: to.PaymentDuration, PaymentDurationUnit: to.PaymentDurationUnit, AutoRenew: renew})
}

func (s *Server) occupy(g *group, change func()) {
	g.Occupied = true
	s.world.After(unseenWork, func() {
		g.Occupied = false
		change()
	})
}

func followsCluster(groupType string) bool { return groupType == "MASTER" || groupType == "CORE" }
