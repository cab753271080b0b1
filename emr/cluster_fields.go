package emr

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

const (
	updateCluster = "UpdateClusterAttribute"
	joinGroup     = "JoinResourceGroup"
	tagCluster    = "TagResources"
)

func clusterFields() apply.Table[Cluster] {
	return apply.Table[Cluster]{
		{Path: "clusterName", Effect: inPlace, Call: updateCluster},
		{Path: "description", Effect: inPlace, Call: updateCluster},
		{Path: "clusterType", Effect: replaces},
		{Path: "releaseVersion", Effect: replaces},
		{Path: "deployMode", Effect: replaces},
		{Path: "securityMode", Effect: replaces},
		{Path: "paymentType", Effect: replaces, Seen: apply.Custom, Note: "in place, as a purchase, towards Subscription"},
		{Path: "subscriptionConfig", Seen: apply.NotState, Note: "used for each purchase"},
		{Path: "deletionProtection", Effect: inPlace, Call: updateCluster},
		{Path: "logCollectStrategy", Effect: inPlace, Call: updateCluster, Same: apply.With(sameJSON)},
		{Path: "resourceGroupId", Effect: inPlace, Call: joinGroup},
		{Path: "tags", Effect: inPlace, Call: tagCluster},
		{Path: "applications", Effect: replaces, Same: apply.With(hasApplications), Note: "only one that is missing is a difference"},
		{Path: "applicationConfigs", Effect: inPlace, Seen: apply.Custom, Note: "only the listed settings; a masked value is unchecked; nothing is restarted"},
		{Path: "nodeAttributes.vpcId", Effect: replaces},
		{Path: "nodeAttributes.zoneId", Effect: replaces},
		{Path: "nodeAttributes.securityGroupId", Effect: replaces},
		{Path: "nodeAttributes.ramRole", Effect: replaces},
		{Path: "nodeAttributes.keyPairName", Effect: replaces},
		{Path: "nodeAttributes.masterRootPassword", Effect: replaces, Seen: apply.Never},
		{Path: "nodeAttributes.dataDiskEncrypted", Effect: replaces},
		{Path: "nodeAttributes.dataDiskKmsKeyId", Effect: replaces},
		{Path: "nodeAttributes.systemDiskEncrypted", Effect: replaces},
		{Path: "nodeAttributes.systemDiskKmsKeyId", Effect: replaces},
		{Path: "bootstrapScripts", Effect: newNodes, Seen: apply.Custom, Note: "by name, and in order; priority is ignored"},
		{Path: "nodeGroups", Effect: replaces, Seen: apply.Custom, Note: "by name, each as a NodeGroup; a new one is in place, unless it is MASTER"},
		{Path: "managedScalingPolicy", Effect: clusterkit.Shrinks, Seen: apply.Custom, Note: "in place unless a maximum is below the number of task nodes"},
	}
}

func sameJSON(want, have string) bool {
	var a, b any
	return want == have || json.Unmarshal([]byte(want), &a) == nil && json.Unmarshal([]byte(have), &b) == nil && reflect.DeepEqual(a, b)
}

// diffCluster makes new groups before the scripts and settings that may name
// them, and adds nodes after those, so that the nodes start with them.
func (c *Client) diffCluster(ctx context.Context, run *apply.Run, want *Cluster, live *liveCluster) (apply.Diff, error) {
	if !live.partsRead {
		return nil, nil
	}
	if converts(want.PaymentType, live.spec.PaymentType) && want.SubscriptionConfig == nil {
		return nil, check.Invalid("subscriptionConfig", "is required to change paymentType to %s", Subscription)
	}
	var additions, changes apply.Diff
	for i, g := range want.NodeGroups {
		g, prefix := want.inherit(g), "nodeGroups["+g.NodeGroupName+"]"
		var diff apply.Diff
		var err error
		if have := live.named[i]; have == nil {
			diff, err = c.diffNewGroup(live.wire.ClusterID, i, prefix, g)
			if err == nil && !run.Wrote() {
				g.PaymentType = cmp.Or(g.PaymentType, want.PaymentType, live.spec.PaymentType)
				err = c.checkNewRules(ctx, live.wire.ClusterID, prefix, g)
			}
			additions = append(additions, diff...)
		} else {
			// It is converted with the cluster, and a list that lags must not buy it a second term.
			if have.spec.NodeGroupType.paysAsCluster() && g.PaymentType == Subscription && cmp.Or(want.PaymentType, live.spec.PaymentType) == Subscription {
				g.PaymentType = ""
			}
			g.SubscriptionConfig = cmp.Or(g.SubscriptionConfig, want.SubscriptionConfig) // it may be Subscription already
			diff, err = c.diffGroup(ctx, run, prefix, &g, have)
			changes = append(changes, diff.Nest(prefix)...)
		}
		if err != nil {
			return nil, err
		}
	}
	configs, err := c.diffConfigs(ctx, run, want, live)
	managed, managedErr := c.diffManaged(ctx, run, want, live)
	scripts := c.diffScripts(run, want.BootstrapScripts, live)
	return slices.Concat(c.diffSettings(want, live), c.diffClusterPayment(want, live), additions, scripts, configs, changes, managed), cmp.Or(err, managedErr)
}

func (c *Client) diffSettings(want *Cluster, live *liveCluster) apply.Diff {
	id := live.wire.ClusterID
	return clusterFields().Diff(want, live.spec,
		apply.Call[Cluster]{Name: updateCluster, Send: func(ctx context.Context, patch *Cluster) (apply.Receipt, error) {
			return c.set(ctx, updateCluster, id, alibaba.Params{
				"ClusterName": patch.ClusterName, "Description": patch.Description,
				"DeletionProtection": patch.DeletionProtection, "LogCollectStrategy": patch.LogCollectStrategy,
			})
		}},
		apply.Call[Cluster]{Name: joinGroup, Send: func(ctx context.Context, patch *Cluster) (apply.Receipt, error) {
			return apply.Receipt{}, c.onResource(ctx, joinGroup, alibaba.Params{"ResourceId": id, "ResourceGroupId": patch.ResourceGroupID})
		}},
		apply.Call[Cluster]{Name: tagCluster, Send: func(ctx context.Context, patch *Cluster) (apply.Receipt, error) {
			return apply.Receipt{}, c.sendTags(ctx, id, patch.Tags, live.spec.Tags)
		}},
	)
}

func (c *Client) diffNewGroup(clusterID string, i int, prefix string, g NodeGroup) (apply.Diff, error) {
	faults := check.Spec(&g, check.Create, func(g *NodeGroup, v check.V) { g.check(v.Index("nodeGroups", i)) })
	if err := c.engine.Enforce(faults); err != nil {
		return nil, err
	}
	to := fmt.Sprintf("a new %s group of %d nodes", g.NodeGroupType, shape.Value(g.NodeCount))
	if !g.NodeGroupType.grows() {
		return apply.Irreplaceable(prefix, "", to), nil
	}
	return apply.Changed(clusterkit.Change{To: to, Effect: inPlace}, apply.Step{Name: createGroup, Send: func(ctx context.Context) (apply.Receipt, error) {
		_, err := c.sendGroup(ctx, clusterID, g)
		return apply.Receipt{}, err
	}}).Nest(prefix), nil
}

// mergeCluster relies on have holding a group for each of want's, in its place.
func mergeCluster(have, want *Cluster) *Cluster {
	c := shape.Overlay(have, want)
	for i := range want.NodeGroups {
		g := mergeGroup(&have.NodeGroups[i], &want.NodeGroups[i])
		if c.PaymentType == Subscription && g.NodeGroupType.paysAsCluster() && want.NodeGroups[i].PaymentType == "" {
			g.PaymentType = Subscription // it follows the cluster
		}
		c.NodeGroups[i] = *g
	}
	return c
}
