package emr

import (
	"cmp"
	"context"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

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
