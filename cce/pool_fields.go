package cce

import (
	"cmp"
	"context"
	"slices"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/shape"
)

const (
	updatePool = "UpdateNodePool"
	scalePool  = "ScaleNodePool"
)

func poolFields() apply.Table[NodePool] {
	type row = apply.Field[NodePool]
	now := func(path string) row { return row{Path: path, Effect: inPlace, Call: updatePool} }
	later := func(path string, same apply.Comparer) row {
		return row{Path: path, Effect: newNodes, Call: updatePool, Same: same}
	}
	fixed := func(path string) row { return row{Path: path, Effect: replaces, Seen: apply.Sometimes} }
	script := func(path string) row {
		return row{Path: path, Effect: newNodes, Call: updatePool, Same: apply.By(encodeText), Hidden: true}
	}
	var exactly apply.Comparer
	return append(apply.Table[NodePool]{
		{Path: "clusterId", Seen: apply.NotState},
		{Path: "region", Seen: apply.NotState},
		now("name"),
		{
			Path: "initialNodeCount", Effect: clusterkit.Shrinks, Seen: apply.Custom,
			Note: "in place when raised; left alone while autoscaling is on",
		},
		{Path: "ignoreInitialNodeCount", Seen: apply.NotState},
		{Path: "type", Effect: replaces},
		fixed("flavorId"), // a pool whose default group is gone has no flavor or zone
		fixed("availabilityZone"),
		later("os", apply.AnyCase()),
		later("runtime", exactly),
		later("runtimeClass", apply.By(func(class string) string { return cmp.Or(class, plainRuntime) })),
		later("keyPair", exactly),
		{Path: "password", Effect: newNodes, Call: updatePool, Seen: apply.Never, Note: "but taking a key pair's place is a change"},
		later("rootVolume", apply.With(sameVolume)),
		later("dataVolumes", apply.With(sameVolumes)),
		later("storage", apply.FilledIn()),
		later("subnetId", exactly),
		later("subnetList", exactly),
		later("publicIp", exactly),
		later("securityGroups", apply.AnyOrder()),
		{Path: "podSecurityGroups", Effect: newNodes, Call: updatePool, Same: apply.AnyOrder(), Seen: apply.Sometimes},
		{Path: "ecsGroupId", Effect: replaces, EffectOf: serverGroupEffect, Call: updatePool, Note: "new nodes only, to leave a group or in an empty pool"},
		now("labels"),
		{
			Path: "taints", Effect: disrupts, EffectOf: taintEffect, Call: updatePool, Same: apply.AnyOrder(),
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
			Path: "extensionScaleGroups", Effect: clusterkit.Shrinks, EffectOf: scaleGroupEffect, Call: updatePool, Same: apply.With(sameScaleGroups),
			Note: "in place unless a group is left out",
		},
		fixed("extendParams.maxPods"), fixed("extendParams.dockerBaseSize"),
		script("extendParams.preinstall"), script("extendParams.postinstall"),
		later("extendParams.nodeImageId", exactly),
		fixed("extendParams.nodeMultiQueue"), fixed("extendParams.nicThreshold"),
		later("extendParams.agencyName", exactly),
		fixed("extendParams.kubeReservedMem"), fixed("extendParams.systemReservedMem"),
		later("extendParams.securityReinforcementType", apply.By(func(t string) string { return cmp.Or(t, "null") })),
		{Path: "extendParams.marketType", Effect: replaces},
		later("extendParams.spotPrice", exactly),
		later("initializedConditions", apply.AnyOrder()),
		later("waitPostInstallFinish", exactly),
		later("nodeNameTemplate", exactly),
		now("repairPolicy"),
		{Path: "hostnameConfig", Effect: replaces},
		{Path: "enterpriseProjectId", Effect: newNodes, Call: updatePool, Seen: apply.Sometimes},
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
	return len(want) == len(have) && !slices.ContainsFunc(want, func(g ExtensionScaleGroup) bool { return !apply.Matches(g, named[g.name()]) })
}

func scaleGroupEffect(want, have *NodePool) clusterkit.Effect {
	kept := shape.Index(want.ExtensionScaleGroups, ExtensionScaleGroup.name)
	if slices.ContainsFunc(have.ExtensionScaleGroups, func(g ExtensionScaleGroup) bool { return kept[g.name()].Metadata == nil }) {
		return clusterkit.Shrinks
	}
	return inPlace
}

func (c *Client) diffPool(ctx context.Context, run *apply.Run, want *NodePool, live *wirePool) (apply.Diff, error) {
	have := live.spec(want.ClusterID)
	have.Labels = ownLabels(live.Spec.Template.Labels, want.Labels)
	fields := poolFields()
	if have.KeyPair != "" { // then it has no password, so that one is a change
		row := &fields[slices.IndexFunc(fields, func(f apply.Field[NodePool]) bool { return f.Path == "password" })]
		row.Seen, row.Same = apply.Reported, apply.With(clusterkit.Secret.Equal)
	}
	settings := fields.Diff(want, have, apply.Call[NodePool]{Name: updatePool, Send: func(ctx context.Context, patch *NodePool) (apply.Receipt, error) {
		return c.putPool(ctx, run, live, patch)
	}})
	first := awaitsFirstNodes(want, have)
	if want.InitialNodeCount == nil || *want.InitialNodeCount == live.Spec.Count || countIsNotOurs(want, have) && !first {
		return settings, nil
	}
	step, err := c.resizePoolStep(ctx, run, live, *want.InitialNodeCount)
	count := apply.Changed(clusterkit.Change{
		Field: "initialNodeCount", From: apply.Text(have.InitialNodeCount), To: apply.Text(want.InitialNodeCount),
		Effect: apply.ShrinksIfLower(want.InitialNodeCount, have.InitialNodeCount),
	}, *step)
	if first {
		return append(count, settings...), err
	}
	// The template goes first, so that the nodes which a resize adds are made from it.
	return append(settings, count...), err
}
