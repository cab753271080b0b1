package eflo

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

const (
	createCluster       = "CreateCluster"
	changeResourceGroup = "ChangeResourceGroup"
	tagResources        = "TagResources"
)

func clusterFields() apply.Table[Cluster] {
	const inherited = "also sent when an inline group attaches nodes"
	return apply.Table[Cluster]{
		{Path: "clusterName", Effect: replaces},
		{Path: "clusterDescription", Effect: replaces},
		{Path: "clusterType", Effect: replaces, Same: apply.AnyCase()},
		{Path: "hpnZone", Effect: replaces, Seen: apply.Sometimes, Same: apply.AnyCase()},
		{Path: "resourceGroupId", Effect: inPlace, Call: changeResourceGroup},
		{Path: "tags", Effect: inPlace, Call: tagResources},
		{Path: "openEniJumboFrame", Effect: replaces, Seen: apply.Never, Note: "it comes back as a word of unknown meaning"},
		{Path: "nimizVswitches", Effect: replaces, Seen: apply.Never},
		{Path: "components", Effect: replaces, Seen: apply.Custom, Note: "compared by type; componentConfig is unchecked"},
		{Path: "networks.vpcId", Effect: replaces, Seen: apply.Sometimes},
		{Path: "networks.vswitchId", Effect: replaces, Seen: apply.Sometimes},
		{Path: "networks.vswitchZoneId", Effect: replaces, Seen: apply.Never, Note: inherited},
		{Path: "networks.securityGroupId", Effect: replaces, Seen: apply.Sometimes},
		{Path: "networks.tailIpVersion", Effect: replaces, Seen: apply.Never, Note: "no reply is known to hold it"},
		{Path: "networks.vpdInfo.vpdId", Effect: replaces, Seen: apply.Sometimes, Skip: namesVPC, Note: "a VPC's ID is not compared"},
		{Path: "networks.vpdInfo.vpdSubnets", Effect: replaces, Seen: apply.Never, Note: inherited},
		{Path: "networks.newVpdInfo", Effect: replaces, Seen: apply.Never},
		{Path: "networks.ipAllocationPolicies", Effect: newNodes, Seen: apply.Never, Note: inherited},
		{Path: "nodeGroups", Effect: clusterkit.Shrinks, Seen: apply.Custom, Note: "by name, each as a NodeGroup; one that is left out stays"},
		{Path: "ignoreFailedNodeTasks", Seen: apply.NotState, Note: "an option of the create, and of each attach and detach"},
	}
}

func namesVPC(want, _ *Cluster) bool { return strings.HasPrefix(want.Networks.VPDInfo.VPDID, "vpc-") }

func (c *Client) diffCluster(ctx context.Context, run *apply.Run, want *Cluster, live *liveCluster) (apply.Diff, error) {
	have := live.wire.info().Spec
	diff := clusterFields().Diff(want, &have,
		apply.Call[Cluster]{Name: changeResourceGroup, Send: func(ctx context.Context, patch *Cluster) (apply.Receipt, error) {
			return apply.Receipt{}, c.putResourceGroup(ctx, run, patch.ResourceGroupID)
		}},
		apply.Call[Cluster]{Name: tagResources, Send: func(ctx context.Context, patch *Cluster) (apply.Receipt, error) {
			return apply.Receipt{}, c.putTags(ctx, live.wire.ClusterID, patch.Tags, have.Tags)
		}},
	)
	groups, err := c.diffInlineGroups(ctx, run, want, live)
	return slices.Concat(diff, diffComponents(want.Components, have.Components), groups), err
}

// diffComponents keeps the settings out of the plan, as they may hold a password.
func diffComponents(want, have []Component) (diff apply.Diff) {
	types := func(list []Component) []string {
		return shape.Map(list, func(c Component) string { return string(c.ComponentType) })
	}
	if want != nil && !shape.SameSet(types(want), types(have)) {
		diff = apply.Irreplaceable("components", strings.Join(types(have), ", "), strings.Join(types(want), ", "))
	}
	for i, c := range want {
		if c.ComponentConfig != nil {
			diff = append(diff, apply.Unchecked(fmt.Sprintf("components[%d].componentConfig", i), clusterkit.Secret{}.String(), replaces)...)
		}
	}
	return diff
}

func (c *Client) diffInlineGroups(ctx context.Context, run *apply.Run, want *Cluster, live *liveCluster) (diff apply.Diff, err error) {
	var regroupings []regrouping
	all, created := want.nodes(), run.Tried(apply.CreateStep)
	for i := range want.NodeGroups {
		g := &want.NodeGroups[i]
		prefix := "nodeGroups[" + g.NodeGroupName + "]"
		have := live.groups[g.NodeGroupName]
		if have == nil {
			creation, err := c.inlineCreation(run, prefix, i, g)
			if err != nil {
				return nil, err
			}
			diff = append(diff, creation...)
			continue
		}
		diff = append(diff, c.diffSettings(g, have).Nest(prefix)...)
		r := newRegrouping(prefix, g, have)
		r.carried, r.attach.among = created && g.fitsCreate(), all
		want.lendOptions(g, &r.attach.options)
		regroupings = append(regroupings, r)
	}
	membership, err := c.diffMembership(ctx, run, regroupings...)
	return append(diff, membership...), err
}

// inlineCreation is the diff of the inline group at index, which does not exist.
func (c *Client) inlineCreation(run *apply.Run, prefix string, index int, g *NodeGroup) (apply.Diff, error) {
	change := clusterkit.Change{Field: prefix, To: fmt.Sprintf("a new group with %d nodes", len(g.Nodes)), Effect: inPlace}
	if run.Tried(apply.CreateStep) { // the create had it, so it is only yet to show
		return apply.Changed(change, apply.Step{Name: apply.CreateStep}), nil
	}
	err := c.engine.Enforce(check.Spec(g, check.Create, func(g *NodeGroup, v check.V) {
		v = v.Index("nodeGroups", index)
		g.checkTemplate(v)
		g.checkLogin(v)
	}))
	return apply.Changed(change, apply.Step{Name: apply.NestedStep(prefix, createGroup), Send: func(ctx context.Context) (apply.Receipt, error) {
		_, err := c.postGroup(ctx, run, g, nil) // its nodes may be yet to leave another group
		return apply.Receipt{}, err
	}}), err
}

// lendOptions gives an inline group the cluster's options where it sets none,
// so that a node which joins later is set up as those of the create were.
func (c *Cluster) lendOptions(g *NodeGroup, o *AttachNodesOptions) {
	networks := shape.Value(c.Networks)
	if o.IpAllocationPolicies == nil {
		o.IpAllocationPolicies = networks.IpAllocationPolicies
	}
	if o.VPDSubnets == nil {
		o.VPDSubnets = shape.Value(networks.VPDInfo).VPDSubnets
	}
	o.VSwitchZoneID = cmp.Or(o.VSwitchZoneID, networks.VSwitchZoneID)
	o.IgnoreFailedNodeTasks = shape.Value(cmp.Or(g.IgnoreFailedNodeTasks, c.IgnoreFailedNodeTasks))
}
