package emr

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// PaymentType is how a cluster or a group is billed.
type PaymentType string

// The ways to pay. Nothing converts back from Subscription.
const (
	PayAsYouGo   PaymentType = "PayAsYouGo"
	Subscription PaymentType = "Subscription"
)

// SubscriptionConfig is the order by which Subscription nodes are bought. It is
// used for each purchase, and never compared or read back.
type SubscriptionConfig struct {
	// PaymentDuration is required: 1 to 9, 12, 24, 36, 48 or 60.
	PaymentDuration *int `json:"paymentDuration,omitzero"`
	// PaymentDurationUnit is required: "Month", or "Year", which is unconfirmed.
	PaymentDurationUnit string `json:"paymentDurationUnit,omitzero"`
	// AutoRenew renews the nodes when their term ends. The default is false.
	AutoRenew *bool `json:"autoRenew,omitzero"`
	// AutoRenewDuration takes the values of PaymentDuration, and counts only with AutoRenew.
	AutoRenewDuration *int `json:"autoRenewDuration,omitzero"`
	// AutoRenewDurationUnit takes the values of PaymentDurationUnit.
	AutoRenewDurationUnit string `json:"autoRenewDurationUnit,omitzero"`
	// AutoPayOrder charges the account at once, and is true by default. With
	// false, the work waits until someone pays the order.
	AutoPayOrder *bool `json:"autoPayOrder,omitzero"`
}

func (s *SubscriptionConfig) check(v check.V) {
	if s == nil {
		return
	}
	term := func(field string, n *int, unit string) {
		if n != nil && (*n < 1 || *n > 9) && !slices.Contains([]int{12, 24, 36, 48, 60}, *n) {
			v.Addf(field, "is %d; must be from 1 to 9, or 12, 24, 36, 48 or 60", *n)
		}
		check.OneOf(v, field+"Unit", unit, "Month", "Year")
	}
	term("paymentDuration", s.PaymentDuration, s.PaymentDurationUnit)
	term("autoRenewDuration", s.AutoRenewDuration, s.AutoRenewDurationUnit)
	// An order is never merged with another, so even a partial spec gives it whole.
	if s.PaymentDuration == nil {
		v.Addf("paymentDuration", "is required")
	}
	if s.PaymentDurationUnit == "" {
		v.Addf("paymentDurationUnit", "is required")
	}
	if s.AutoRenewDuration != nil && s.AutoRenew == nil {
		v.Addf("autoRenewDuration", "is %d, but counts only with autoRenew; set that too", *s.AutoRenewDuration)
	}
}

// paid returns the order with AutoPayOrder set, since the service's default
// leaves it unpaid.
func (s *SubscriptionConfig) paid() *SubscriptionConfig {
	if s == nil {
		return nil
	}
	return shape.Overlay(&SubscriptionConfig{AutoPayOrder: new(true)}, s)
}

// orderFor returns the group's own order, or else the one that the service
// holds for its cluster, which may be empty.
func (c *Client) orderFor(ctx context.Context, clusterID string, own *SubscriptionConfig) (*SubscriptionConfig, error) {
	if own != nil {
		return own.paid(), nil
	}
	cluster, err := c.readCluster(ctx, clusterID)
	if err != nil {
		return nil, err
	}
	order := shape.Value(cluster.SubscriptionConfig)
	if shape.Value(order.PaymentDuration) == 0 {
		order = SubscriptionConfig{}
	}
	order.AutoPayOrder = new(true)
	return &order, nil
}

// termFor is orderFor where the service has no term to fall back on.
func (c *Client) termFor(ctx context.Context, clusterID string, own *SubscriptionConfig) (*SubscriptionConfig, error) {
	order, err := c.orderFor(ctx, clusterID, own)
	if err == nil && order.PaymentDuration == nil {
		err = check.Invalid("subscriptionConfig", "is required with %s, as the cluster has none", Subscription)
	}
	return order, err
}

// conversion is the change of a payment type, by a purchase that shows only
// some minutes after it is paid. It buys only what is known to be PayAsYouGo.
func conversion(want, have PaymentType, order *SubscriptionConfig, action string, send func(context.Context) (apply.Receipt, error)) apply.Diff {
	switch {
	case want == "" || want == have:
		return nil
	case have == "":
		return apply.Unchecked("paymentType", string(want), replaces)
	case !converts(want, have):
		return apply.Irreplaceable("paymentType", string(have), string(want))
	}
	patience := 10 * time.Minute
	if !*order.AutoPayOrder { // a failure would have the caller order again
		patience = 365 * 24 * time.Hour
	}
	change := clusterkit.Change{Field: "paymentType", From: string(have), To: string(want), Effect: inPlace}
	return apply.Changed(change, apply.Step{Name: action, Send: send, Patience: patience})
}

func converts(want, have PaymentType) bool { return want == Subscription && have == PayAsYouGo }

func subscribing(groupID string, order *SubscriptionConfig) alibaba.Params {
	return alibaba.Params{
		"NodeGroupId": groupID, "PaymentType": Subscription,
		"PaymentDuration": order.PaymentDuration, "PaymentDurationUnit": order.PaymentDurationUnit,
	}
}

func (c *Client) diffGroupPayment(ctx context.Context, want *NodeGroup, live *liveGroup) (diff apply.Diff, err error) {
	const action = "UpdateNodeGroupPaymentType"
	var order *SubscriptionConfig
	if converts(want.PaymentType, live.spec.PaymentType) {
		if live.spec.NodeGroupType.paysAsCluster() {
			// If it went with its cluster, a list that lags must not buy it a second term.
			if cluster, err := c.readCluster(ctx, live.spec.ClusterID); err != nil || cluster.PaymentType == Subscription {
				return nil, err
			}
		}
		if order, err = c.termFor(ctx, live.spec.ClusterID, want.SubscriptionConfig); err != nil {
			return nil, err
		}
	}
	return conversion(want.PaymentType, live.spec.PaymentType, order, action, func(ctx context.Context) (apply.Receipt, error) {
		return c.once(ctx, action, live.spec.ClusterID, alibaba.Params{
			"AutoPayOrder": order.AutoPayOrder, "AutoRenew": shape.Value(order.AutoRenew), "NodeGroup": subscribing(live.id, order),
		})
	}), nil
}

// diffClusterPayment converts the groups that must follow the cluster. The
// others go one by one, if their specs ask for it.
func (c *Client) diffClusterPayment(want *Cluster, live *liveCluster) apply.Diff {
	const action = "UpdateClusterPaymentType"
	order := cmp.Or(want.SubscriptionConfig, &SubscriptionConfig{}).paid()
	return conversion(want.PaymentType, live.spec.PaymentType, order, action, func(ctx context.Context) (apply.Receipt, error) {
		specs := shape.Index(want.NodeGroups, groupName)
		var groups []alibaba.Params
		for _, g := range live.groups {
			if g.spec.NodeGroupType.paysAsCluster() && g.spec.PaymentType != Subscription {
				groups = append(groups, subscribing(g.id, cmp.Or(specs[g.spec.NodeGroupName].SubscriptionConfig, order)))
			}
		}
		return c.once(ctx, action, live.wire.ClusterID, alibaba.Params{
			"AutoPayOrder": order.AutoPayOrder, "AutoRenew": shape.Value(order.AutoRenew), "NodeGroups": groups,
		})
	})
}
