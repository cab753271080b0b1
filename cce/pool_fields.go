package cce

import (
	"cmp"
	"context"
	"slices"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/pools"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// The effects, as the field tables spell them.
const (
	inPlace  = clusterkit.InPlace
	newNodes = clusterkit.NewNodesOnly
	disrupts = clusterkit.Disrupts
	replaces = clusterkit.NeedsReplacement
)

const (
	updatePool = "UpdateNodePool"
	scalePool  = "ScaleNodePool"
	countField = "initialNodeCount"
)

func poolFields() engine.Table[NodePool] {
	type row = engine.Field[NodePool]
	now := func(path string) row { return row{Path: path, Effect: inPlace, Call: updatePool} }
	later := func(path string, same engine.Comparer) row {
		return row{Path: path, Effect: newNodes, Call: updatePool, Same: same}
	}
	fixed := func(path string) row { return row{Path: path, Effect: replaces, Seen: engine.Sometimes} }
	script := func(path string) row {
		return row{Path: path, Effect: newNodes, Call: updatePool, Same: engine.By(encodeText), Hidden: true}
	}
	var exactly engine.Comparer
	return append(engine.Table[NodePool]{
		{Path: "clusterId", Seen: engine.NotState},
		{Path: "region", Seen: engine.NotState},
		now("name"),
		{
			Path: countField, Effect: clusterkit.Shrinks, Seen: engine.Custom,
			Note: "in place when raised; left alone while autoscaling is on",
		},
		{Path: "ignoreInitialNodeCount", Seen: engine.NotState},
		{Path: "type", Effect: replaces},
		fixed("flavorId"), // a pool whose default group is gone has no flavor or zone
		fixed("availabilityZone"),
		later("os", engine.AnyCase()),
		later("runtime", exactly),
		later("runtimeClass", engine.By(func(class string) string { return cmp.Or(class, plainRuntime) })),
		later("keyPair", exactly),
		{Path: "password", Effect: newNodes, Call: updatePool, Seen: engine.Never, Note: "but taking a key pair's place is a change"},
		later("rootVolume", engine.With(sameVolume)),
		later("dataVolumes", engine.With(sameVolumes)),
		later("storage", engine.FilledIn()),
		later("subnetId", exactly),
		later("subnetList", exactly),
		later("publicIp", exactly),
		later("securityGroups", engine.AnyOrder()),
		{Path: "podSecurityGroups", Effect: newNodes, Call: updatePool, Same: engine.AnyOrder(), Seen: engine.Sometimes},
		{Path: "ecsGroupId", Effect: replaces, EffectOf: serverGroupEffect, Call: updatePool, Note: "new nodes only, to leave a group or in an empty pool"},
		now("labels"),
		{
			Path: "taints", Effect: disrupts, EffectOf: taintEffect, Call: updatePool, Same: engine.AnyOrder(),
			Note: "in place unless running nodes get a new NoExecute taint",
		},
		now("tags"),
		now("labelPolicyOnExistingNodes"), now("tagPolicyOnExistingNodes"),
		{
			Path: "taintPolicyOnExistingNodes", Effect: disrupts, EffectOf: taintPolicyEffect, Call: updatePool,
			Note: "in place unless it lets a NoExecute taint reach running nodes",
		},
		now("scallEnable"), now("minNodeCount"), now("maxNodeCount"), now("scaleDownCooldownTime"), now("priority"),
		{
			Path: "extensionScaleGroups", Effect: clusterkit.Shrinks, EffectOf: scaleGroupEffect, Call: updatePool, Same: engine.With(sameScaleGroups),
			Note: "in place unless a group is left out",
		},
		fixed("extendParams.maxPods"), fixed("extendParams.dockerBaseSize"),
		script("extendParams.preinstall"), script("extendParams.postinstall"),
		later("extendParams.nodeImageId", exactly),
		fixed("extendParams.nodeMultiQueue"), fixed("extendParams.nicThreshold"),
		later("extendParams.agencyName", exactly),
		fixed("extendParams.kubeReservedMem"), fixed("extendParams.systemReservedMem"),
		later("extendParams.securityReinforcementType", engine.By(func(t string) string { return cmp.Or(t, "null") })),
		{Path: "extendParams.marketType", Effect: replaces},
		later("extendParams.spotPrice", exactly),
		later("initializedConditions", engine.AnyOrder()),
		later("waitPostInstallFinish", exactly),
		later("nodeNameTemplate", exactly),
		now("repairPolicy"),
		{Path: "hostnameConfig", Effect: replaces},
		{Path: "enterpriseProjectId", Effect: newNodes, Call: updatePool, Seen: engine.Sometimes},
		fixed("partition"),
	}, billingFields[NodePool]()...)
}

func countIsNotOurs(want, have *NodePool) bool {
	return shape.Value(want.IgnoreInitialNodeCount) || shape.Value(cmp.Or(want.ScallEnable, have.ScallEnable))
}

func serverGroupEffect(want, have *NodePool) clusterkit.Effect {
	if *want.ECSGroupID == "" || *have.InitialNodeCount == 0 {
		return newNodes
	}
	return replaces
}

func taintEffect(want, have *NodePool) clusterkit.Effect {
	if cmp.Or(want.TaintPolicyOnExistingNodes, have.TaintPolicyOnExistingNodes) == ignore {
		return newNodes
	}
	if slices.ContainsFunc(want.Taints, func(t Taint) bool { return t.Effect == "NoExecute" && !slices.Contains(have.Taints, t) }) {
		return disrupts
	}
	return inPlace
}

// taintPolicyEffect counts the taints that running nodes were spared until now.
func taintPolicyEffect(want, have *NodePool) clusterkit.Effect {
	if have.TaintPolicyOnExistingNodes != ignore {
		return inPlace
	}
	return taintEffect(shape.Overlay(have, want), &NodePool{})
}

// sameScaleGroups goes by name, as the groups come back in any order.
func sameScaleGroups(want, have []ExtensionScaleGroup) bool {
	named := shape.Index(have, ExtensionScaleGroup.name)
	return len(want) == len(have) && !slices.ContainsFunc(want, func(g ExtensionScaleGroup) bool { return !engine.Matches(g, named[g.name()]) })
}

func scaleGroupEffect(want, have *NodePool) clusterkit.Effect {
	kept := shape.Index(want.ExtensionScaleGroups, ExtensionScaleGroup.name)
	if slices.ContainsFunc(have.ExtensionScaleGroups, func(g ExtensionScaleGroup) bool { return kept[g.name()].Metadata == nil }) {
		return clusterkit.Shrinks
	}
	return inPlace
}

func (c *Client) diffPool(s engine.Scope, want *NodePool, live *wirePool) (engine.Diff, error) {
	have := live.spec(want.ClusterID)
	have.Labels = ownLabels(live.Spec.Template.Labels, want.Labels)
	marked := *want
	marked.Tags = pools.KeepMarks(want.Tags, have.Tags)
	fields := poolFields()
	if have.KeyPair != "" { // then it has no password, so that one is a change
		row := &fields[slices.IndexFunc(fields, func(f engine.Field[NodePool]) bool { return f.Path == "password" })]
		row.Seen, row.Same = engine.Reported, engine.With(clusterkit.Secret.Equal)
	}
	settings := fields.Diff(&marked, have, engine.Call[NodePool]{Name: updatePool, Like: engine.Write{SendsBack: true}, Send: func(ctx context.Context, patch *NodePool) (engine.Receipt, error) {
		return c.putPool(ctx, s, live, patch)
	}})
	first := live.awaitsFirstNodes(want)
	if want.InitialNodeCount == nil || *want.InitialNodeCount == live.Spec.Count || countIsNotOurs(want, have) && !first {
		return settings, nil
	}
	count := engine.Changed(clusterkit.Change{
		Field: countField, From: engine.Text(have.InitialNodeCount), To: engine.Text(want.InitialNodeCount),
		Effect: engine.ShrinksIfLower(want.InitialNodeCount, have.InitialNodeCount),
	}, c.scaleWrite(s, live, *want.InitialNodeCount))
	if first {
		return append(count, settings...), nil
	}
	// The template goes first, so that the nodes which a resize adds are made from it.
	return append(settings, count...), nil
}
