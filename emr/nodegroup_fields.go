package emr

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/shape"
)

const (
	inPlace  = clusterkit.InPlace
	newNodes = clusterkit.NewNodesOnly
	replaces = clusterkit.NeedsReplacement
)

// groupFields are all but those of the policy, which is diffed by itself.
func groupFields() apply.Table[NodeGroup] {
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
	return append(apply.Table[NodeGroup]{
		{Path: "clusterId", Seen: apply.NotState},
		{Path: "nodeGroupName", Effect: inPlace, Call: updateGroup},
		{Path: "nodeGroupType", Effect: replaces},
		{Path: "nodeCount", Effect: clusterkit.Shrinks, Seen: apply.Custom, Note: "in place when raised; left alone while autoscaling is on; needs replacement where the group cannot grow or shrink"},
		{Path: "instanceTypes", Effect: newNodes, Call: updateGroup, Same: apply.AnyOrder(), Skip: podsOnly, Note: "ignored with ackConfig"},
		{Path: "systemDisk.category", Effect: replaces, Seen: apply.Sometimes},
		{Path: "systemDisk.size", Effect: replaces, Seen: apply.Sometimes},
		{Path: "systemDisk.performanceLevel", Effect: replaces, Seen: apply.Sometimes},
		{Path: "systemDisk.count", Effect: replaces, Seen: apply.Sometimes},
		{Path: "dataDisks", Effect: replaces, Seen: apply.Custom, Note: "in place when only the size of cloud disks grows; what is not reported is unchecked"},
		{Path: "vswitchIds", Effect: replaces, Same: apply.AnyOrder(), Seen: apply.Sometimes},
		{
			Path: "additionalSecurityGroupIds", Effect: replaces, Call: updateGroup, Same: apply.AnyOrder(), Note: cannotEmpty,
			EffectOf: unlessEmptied(func(g *NodeGroup) int { return len(g.AdditionalSecurityGroupIDs) }),
		},
		{Path: "withPublicIp", Effect: replaces},
		{Path: "deploymentSetStrategy", Effect: replaces, Seen: apply.Sometimes},
		{Path: "paymentType", Effect: replaces, Seen: apply.Custom, Note: "in place, as a purchase, towards Subscription"},
		{Path: "subscriptionConfig", Seen: apply.NotState, Note: "used for each purchase"},
		{Path: "gracefulShutdown", Effect: inPlace, Call: updateGroup},
		{Path: "spotStrategy", Effect: newNodes, Call: updateGroup, Seen: apply.Sometimes},
		{
			Path: "spotBidPrices", Effect: replaces, Call: updateGroup, Same: apply.AnyOrderBy(SpotBidPrice.rounded), Seen: apply.Sometimes, Note: cannotEmpty,
			EffectOf: unlessEmptied(func(g *NodeGroup) int { return len(g.SpotBidPrices) }),
		},
		{Path: "spotInstanceRemedy", Effect: inPlace, Call: updateGroup},
		{Path: "nodeResizeStrategy", Effect: newNodes, Call: updateGroup, Seen: apply.Sometimes},
		{Path: "costOptimizedConfig", Effect: newNodes, Call: updateGroup, Seen: apply.Sometimes},
		{Path: "compensateWithOnDemand", Effect: replaces, Seen: apply.Sometimes},
		{Path: "privatePoolOptions.matchCriteria", Effect: replaces, Seen: apply.Sometimes},
		{Path: "privatePoolOptions.privatePoolIds", Effect: replaces, Same: apply.AnyOrder(), Seen: apply.Sometimes},
		{Path: "componentTags", Effect: replaces, Seen: apply.Never},
	}, ackFields()...)
}

func ackFields() apply.Table[NodeGroup] {
	// The service holds these in 32 bits.
	amount := apply.By(func(f float64) float32 { return float32(f) })
	rows := apply.Table[NodeGroup]{
		{Path: "ackInstanceId", Note: "as every field of ackConfig: new nodes only while the group is empty, and needs replacement if it has no ackConfig"},
		{Path: "namespace"},
		{Path: "requestCpu", Same: amount},
		{Path: "requestMemory", Same: amount},
		{Path: "limitCpu", Same: amount},
		{Path: "limitMemory", Same: amount},
		{Path: "nodeSelectors", Same: apply.AnyOrder()},
		{Path: "tolerations", Same: apply.AnyOrderBy(Toleration.withDefaults)},
		{Path: "nodeAffinity", Same: apply.By(strings.TrimSpace)},
		{Path: "podAffinity", Same: apply.By(strings.TrimSpace)},
		{Path: "podAntiAffinity", Same: apply.By(strings.TrimSpace)},
		{Path: "customLabels", Same: apply.AnyOrder()},
		{Path: "customAnnotations", Same: apply.AnyOrder()},
		{Path: "pvcs", Same: apply.AnyOrder()},
		{Path: "volumes", Same: apply.AnyOrder()},
		{Path: "volumeMounts", Same: apply.AnyOrder()},
		{Path: "preStartCommands", Hidden: true},
		{Path: "mountHostCgroup", Seen: apply.Sometimes},
		{Path: "dataDiskSize", Seen: apply.Sometimes},
		{Path: "dataDiskStorageClass", Seen: apply.Sometimes},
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
// removed before a size that they would fight. prefix is what the caller will
// nest the diff under, if anything.
func (c *Client) diffGroup(ctx context.Context, run *apply.Run, prefix string, want *NodeGroup, live *liveGroup) (apply.Diff, error) {
	settings := groupFields().Diff(want, live.spec, apply.Call[NodeGroup]{
		Name: updateGroup,
		Send: func(ctx context.Context, patch *NodeGroup) (apply.Receipt, error) {
			return c.sendAttributes(ctx, live, want, patch)
		},
	})
	if want.AckConfig != nil && live.spec.AckConfig == nil {
		if live.onACK {
			settings = append(settings, apply.Unchecked("ackConfig", want.AckConfig.AckInstanceID, clusterkit.Disrupts)...)
		} else {
			settings = append(settings, apply.Irreplaceable("ackConfig", "", want.AckConfig.AckInstanceID)...)
		}
	}
	settings = slices.Concat(settings, c.diffDisks(want.DataDisks, live))
	size, err := c.diffSize(run, prefix, want, live)
	payment, paymentErr := c.diffGroupPayment(ctx, want, live)
	// Payment follows the size, so as not to buy a term for nodes that are to go.
	size, err = append(size, payment...), cmp.Or(err, paymentErr)
	policy, policyErr := c.diffPolicy(ctx, run, prefix, want, live)
	err = cmp.Or(err, policyErr, c.checkRename(ctx, want, live))
	if want.AutoScalingPolicy.on() {
		return slices.Concat(settings, size, policy), err
	}
	return slices.Concat(settings, policy, size), err
}

// checkRename gives a taken name its class, for which the service publishes no code.
func (c *Client) checkRename(ctx context.Context, want *NodeGroup, live *liveGroup) error {
	if want.NodeGroupName == "" || want.NodeGroupName == live.spec.NodeGroupName {
		return nil
	}
	all, err := c.readGroups(ctx, live.spec.ClusterID, alibaba.Params{})
	for _, w := range all {
		if w.NodeGroupName == want.NodeGroupName && w.NodeGroupID != live.id {
			return fmt.Errorf("%s %q: %w, as %s", groupKind, w.NodeGroupName, clusterkit.ErrExists, w.NodeGroupID)
		}
	}
	return err
}

func (c *Client) diffDisks(want []Disk, live *liveGroup) apply.Diff {
	have := live.spec.DataDisks
	switch {
	case len(want) == 0:
		return nil
	case len(have) == 0:
		return apply.Unchecked("dataDisks", apply.Text(want), replaces)
	case len(want) != len(have):
		return apply.Irreplaceable("dataDisks", apply.Text(have), apply.Text(want))
	}
	diff := apply.Table[Disk]{
		{Path: "category", Effect: replaces},
		{Path: "performanceLevel", Effect: replaces, Seen: apply.Sometimes},
		{Path: "count", Effect: replaces, Seen: apply.Sometimes},
	}.Diff(&want[0], &have[0]).Nest("dataDisks[0]")
	if want[0].Size == nil || *want[0].Size == shape.Value(have[0].Size) {
		return diff
	}
	change := clusterkit.Change{Field: "dataDisks[0].size", From: apply.Text(have[0].Size), To: apply.Text(want[0].Size), Effect: inPlace}
	if step, err := c.diskGrowth(live, *want[0].Size); err == nil {
		return append(diff, apply.Changed(change, *step)...)
	}
	return append(diff, apply.Irreplaceable(change.Field, change.From, change.To)...)
}

// diskGrowth returns nil if the disks have the size, and an error if they cannot get it.
func (c *Client) diskGrowth(live *liveGroup, size int) (*apply.Step, error) {
	const action = "IncreaseNodesDiskSize"
	if len(live.spec.DataDisks) == 0 {
		return nil, impossible("%s %s reports no data disks", groupKind, live.id)
	}
	disk := live.spec.DataDisks[0]
	switch have := shape.Value(disk.Size); {
	case size == have:
		return nil, nil
	case size < have:
		return nil, impossible("the data disks of %s have %d GiB, and cannot shrink to %d", live.id, have, size)
	case strings.HasPrefix(string(disk.Category), "local"):
		return nil, impossible("the data disks of %s are %s, and cannot grow", live.id, disk.Category)
	}
	return &apply.Step{Name: action, Fields: []string{"dataDisks[0].size"}, Patience: 15 * time.Minute, Send: func(ctx context.Context) (apply.Receipt, error) {
		sizes := paramsOfEach([]Disk{{Category: disk.Category, Size: &size}})
		return c.set(ctx, action, live.spec.ClusterID, alibaba.Params{"NodeGroupId": live.id, "DataDiskSizes": sizes})
	}}, nil
}
