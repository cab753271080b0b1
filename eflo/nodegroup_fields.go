package eflo

import (
	"context"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/apply"
)

const (
	createGroup = "CreateNodeGroup"
	updateGroup = "UpdateNodeGroup"

	inPlace  = clusterkit.InPlace
	newNodes = clusterkit.NewNodesOnly
	replaces = clusterkit.NeedsReplacement
)

func groupFields() apply.Table[NodeGroup] {
	const attachOnly = "sent with each attach"
	return apply.Table[NodeGroup]{
		{Path: "clusterId", Seen: apply.NotState},
		{Path: "nodeGroupName", Effect: inPlace, Call: updateGroup},
		{Path: "nodeGroupDescription", Effect: replaces},
		{Path: "az", Effect: replaces},
		{Path: "zoneId", Effect: replaces, Note: "another name for az"},
		{Path: "machineType", Effect: replaces},
		{Path: "imageId", Effect: newNodes, Call: updateGroup, Note: "never reimages a node"},
		{Path: "userData", Effect: newNodes, Call: updateGroup, Hidden: true, Same: apply.With(sameScript), Note: "Base64 equals the text that it holds"},
		{Path: "keyPairName", Effect: newNodes, Call: updateGroup},
		{Path: "loginPassword", Effect: newNodes, Call: updateGroup, Seen: apply.Never},
		{Path: "ramRoleName", Effect: newNodes, Call: updateGroup},
		{Path: "clearRamRole", Effect: newNodes, Call: updateGroup, Skip: func(_, have *NodeGroup) bool { return have.RAMRoleName == "" }},
		{Path: "fileSystemMountEnabled", Effect: replaces, EffectOf: mountEffect, Call: updateGroup, Note: "turning it on is in place"},
		{Path: "virtualGpuEnabled", Effect: replaces},
		{Path: "systemDisk.category", Effect: replaces, Seen: apply.Sometimes},
		{Path: "systemDisk.size", Effect: replaces, Seen: apply.Sometimes},
		{Path: "systemDisk.performanceLevel", Effect: newNodes, Call: updateGroup, Seen: apply.Sometimes},
		{Path: "nodes", Effect: clusterkit.Shrinks, Seen: apply.Custom, Note: "in place if nodes are only attached; a member's hostname, vpcId and vswitchId need replacement, and its other fields are unchecked"},
		{Path: "ipAllocationPolicies", Effect: newNodes, Seen: apply.Never, Note: attachOnly},
		{Path: "vpdSubnets", Effect: newNodes, Seen: apply.Never, Note: attachOnly},
		{Path: "vswitchZoneId", Effect: newNodes, Seen: apply.Never, Note: attachOnly},
		{Path: "ignoreFailedNodeTasks", Seen: apply.NotState, Note: "an option of each attach and detach"},
	}
}

func mountEffect(want, _ *NodeGroup) clusterkit.Effect {
	if *want.FileSystemMountEnabled {
		return inPlace
	}
	return replaces
}

// needsDetail reports whether the spec sets what the list of groups leaves out.
func (g *NodeGroup) needsDetail() bool {
	return g.UserData != "" || g.KeyPairName != "" || g.RAMRoleName != "" || g.ClearRAMRole || g.SystemDisk != nil
}

// diffSettings leaves out which nodes belong. It goes first, so that new nodes get the new template.
func (c *Client) diffSettings(want *NodeGroup, live *liveGroup) apply.Diff {
	update := apply.Call[NodeGroup]{Name: updateGroup, Send: func(ctx context.Context, patch *NodeGroup) (apply.Receipt, error) {
		return c.patchGroup(ctx, live.wire, patch)
	}}
	return append(groupFields().Diff(want, new(live.wire.info().Spec), update), diffMembers(want.Nodes, live.nodes)...)
}

func (c *Client) diffGroup(ctx context.Context, run *apply.Run, want *NodeGroup, live *liveGroup) (apply.Diff, error) {
	membership, err := c.diffMembership(ctx, run, newRegrouping("", want, live))
	return append(c.diffSettings(want, live), membership...), err
}
