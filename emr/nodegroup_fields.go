package emr

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/shape"
)

const (
	inPlace  = clusterkit.InPlace
	newNodes = clusterkit.NewNodesOnly
	replaces = clusterkit.NeedsReplacement
)

// groupFields are all but those of the policy, which is diffed by itself.
func groupFields() engine.Table[NodeGroup] {
	const cannotEmpty = "new nodes only, unless it empties the list"
	podsOnly := func(want, have *NodeGroup) bool { return want.AckConfig != nil || have.AckConfig != nil }
	// A flattened list has no way to say "empty".
	unlessEmptied := func(size func(*NodeGroup) int) func(want, have *NodeGroup) clusterkit.Effect {
		return func(want, _ *NodeGroup) clusterkit.Effect {
			if size(want) == 0 {
				return replaces
			}
			return newNodes
		}
	}
	return append(engine.Table[NodeGroup]{
		{Path: "clusterId", Seen: engine.NotState},
		{Path: "nodeGroupName", Effect: inPlace, Call: updateGroup},
		{Path: "nodeGroupType", Effect: replaces},
		{Path: "nodeCount", Effect: clusterkit.Shrinks, Seen: engine.Custom, Note: "in place when raised; left alone while autoscaling is on; needs replacement where the group cannot grow or shrink"},
		{Path: "instanceTypes", Effect: newNodes, Call: updateGroup, Same: engine.AnyOrder(), Skip: podsOnly, Note: "ignored with ackConfig"},
		{Path: "systemDisk.category", Effect: replaces, Seen: engine.Sometimes},
		{Path: "systemDisk.size", Effect: replaces, Seen: engine.Sometimes},
		{Path: "systemDisk.performanceLevel", Effect: replaces, Seen: engine.Sometimes},
		{Path: "systemDisk.count", Effect: replaces, Seen: engine.Sometimes},
		{Path: "dataDisks", Effect: replaces, Seen: engine.Custom, Note: "in place when only the size of cloud disks grows; what is not reported is unchecked"},
		{Path: "vswitchIds", Effect: replaces, Same: engine.AnyOrder(), Seen: engine.Sometimes},
		{
			Path: "additionalSecurityGroupIds", Effect: replaces, Call: updateGroup, Same: engine.AnyOrder(), Note: cannotEmpty,
			EffectOf: unlessEmptied(func(g *NodeGroup) int { return len(g.AdditionalSecurityGroupIDs) }),
		},
		{Path: "withPublicIp", Effect: replaces},
		{Path: "deploymentSetStrategy", Effect: replaces, Seen: engine.Sometimes},
		{Path: "paymentType", Effect: replaces, Seen: engine.Custom, Note: "in place, as a purchase, towards Subscription"},
		{Path: "subscriptionConfig", Seen: engine.NotState, Note: "used for each purchase"},
		{Path: "gracefulShutdown", Effect: inPlace, Call: updateGroup},
		{Path: "spotStrategy", Effect: newNodes, Call: updateGroup, Seen: engine.Sometimes},
		{
			Path: "spotBidPrices", Effect: replaces, Call: updateGroup, Same: engine.AnyOrderBy(SpotBidPrice.rounded), Seen: engine.Sometimes, Note: cannotEmpty,
			EffectOf: unlessEmptied(func(g *NodeGroup) int { return len(g.SpotBidPrices) }),
		},
		{Path: "spotInstanceRemedy", Effect: inPlace, Call: updateGroup},
		{Path: "nodeResizeStrategy", Effect: newNodes, Call: updateGroup, Seen: engine.Sometimes},
		{Path: "costOptimizedConfig", Effect: newNodes, Call: updateGroup, Seen: engine.Sometimes},
		{Path: "compensateWithOnDemand", Effect: replaces, Seen: engine.Sometimes},
		{Path: "privatePoolOptions.matchCriteria", Effect: replaces, Seen: engine.Sometimes},
		{Path: "privatePoolOptions.privatePoolIds", Effect: replaces, Same: engine.AnyOrder(), Seen: engine.Sometimes},
		{Path: "componentTags", Effect: replaces, Seen: engine.Never},
	}, ackFields()...)
}

func ackFields() engine.Table[NodeGroup] {
	// The service holds these in 32 bits.
	amount := engine.By(func(f float64) float32 { return float32(f) })
	rows := engine.Table[NodeGroup]{
		{Path: "ackInstanceId", Note: "as every field of ackConfig: new nodes only while the group is empty, and needs replacement if it has no ackConfig"},
		{Path: "namespace"},
		{Path: "requestCpu", Same: amount},
		{Path: "requestMemory", Same: amount},
		{Path: "limitCpu", Same: amount},
		{Path: "limitMemory", Same: amount},
		{Path: "nodeSelectors", Same: engine.AnyOrder()},
		{Path: "tolerations", Same: engine.AnyOrderBy(Toleration.withDefaults)},
		{Path: "nodeAffinity", Same: engine.By(strings.TrimSpace)},
		{Path: "podAffinity", Same: engine.By(strings.TrimSpace)},
		{Path: "podAntiAffinity", Same: engine.By(strings.TrimSpace)},
		{Path: "customLabels", Same: engine.AnyOrder()},
		{Path: "customAnnotations", Same: engine.AnyOrder()},
		{Path: "pvcs", Same: engine.AnyOrder()},
		{Path: "volumes", Same: engine.AnyOrder()},
		{Path: "volumeMounts", Same: engine.AnyOrder()},
		{Path: "preStartCommands", Hidden: true},
		{Path: "mountHostCgroup", Seen: engine.Sometimes},
		{Path: "dataDiskSize", Seen: engine.Sometimes},
		{Path: "dataDiskStorageClass", Seen: engine.Sometimes},
	}
	for i := range rows {
		row := &rows[i]
		row.Path, row.Effect, row.Call = "ackConfig."+row.Path, clusterkit.Disrupts, updateGroup
		row.Skip = func(_, have *NodeGroup) bool { return have.AckConfig == nil }
		row.EffectOf = func(_, have *NodeGroup) clusterkit.Effect {
			if *have.NodeCount == 0 {
				return newNodes
			}
			return clusterkit.Disrupts
		}
	}
	return rows
}

type roundedBid struct {
	instanceType string
	thousandths  float64
}

func (b SpotBidPrice) rounded() roundedBid {
	return roundedBid{b.InstanceType, math.Round(shape.Value(b.BidPrice) * 1000)}
}

// diffGroup changes the settings before the size, so that new nodes have them.
// Scaling rules come after the size that a new group starts with, but are
// removed before a size that they would fight.
func (c *Client) diffGroup(want *NodeGroup, live *liveGroup) (engine.Diff, error) {
	settings := groupFields().Diff(want, live.spec, engine.Call[NodeGroup]{
		Name: updateGroup,
		Like: engine.Write{SendsBack: want.AckConfig != nil || want.CostOptimizedConfig != nil},
		Send: func(ctx context.Context, patch *NodeGroup) (engine.Receipt, error) {
			return c.sendAttributes(ctx, live, want, patch)
		},
	})
	if want.AckConfig != nil && live.spec.AckConfig == nil {
		if live.onACK {
			settings = append(settings, engine.Unchecked("ackConfig", want.AckConfig.AckInstanceID, clusterkit.Disrupts)...)
		} else {
			settings = append(settings, engine.NeedsReplacement("ackConfig", "", want.AckConfig.AckInstanceID)...)
		}
	}
	settings = append(settings, c.diffDisks(want.DataDisks, live)...)
	payment, err := c.diffGroupPayment(want, live)
	// Payment follows the size, so as not to buy a term for nodes that are to go.
	size, policy := append(c.diffSize(want, live), payment...), c.diffPolicy(want, live)
	if want.AutoScalingPolicy.on() {
		return slices.Concat(settings, size, policy), err
	}
	return slices.Concat(settings, policy, size), err
}
