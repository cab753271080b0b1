package eflo

import (
	"context"
	"slices"
	"strings"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// regrouping is how the members of a group differ from its spec.
type regrouping struct {
	prefix string // of an inline group
	want   *NodeGroup
	live   *liveGroup
	attach attachment
	extra  []wireNode
	// carried says that the cluster's create had these nodes, so that they are not sent again.
	carried bool
}

func newRegrouping(prefix string, want *NodeGroup, live *liveGroup) regrouping {
	r := regrouping{prefix: prefix, want: want, live: live, attach: attachment{
		to: live.wire.destination(), zoneID: want.ZoneID,
		// Ensure cannot tell whether the group has the spec's password.
		among: withPassword(want.Nodes, want.LoginPassword),
		options: AttachNodesOptions{
			UserData: want.UserData, IpAllocationPolicies: want.IpAllocationPolicies, VPDSubnets: want.VPDSubnets,
			VSwitchZoneID: want.VSwitchZoneID, IgnoreFailedNodeTasks: shape.Value(want.IgnoreFailedNodeTasks),
		},
	}}
	members := byID(live.nodes)
	for _, n := range want.Nodes {
		if members[n.NodeID] == nil {
			r.attach.ids = append(r.attach.ids, n.NodeID)
		}
	}
	for _, n := range live.nodes {
		if live.unwanted(&n) && n.OperatingState != NodeCutting {
			r.extra = append(r.extra, n)
		}
	}
	return r
}

func (r regrouping) stepName(call string) string {
	if r.prefix == "" {
		return call
	}
	return apply.NestedStep(r.prefix, call)
}

func (r regrouping) change(from, to []string, effect clusterkit.Effect, step *apply.Step) apply.Diff {
	step.Name = r.stepName(step.Name)
	field := shape.Join(r.prefix, "nodes")
	return apply.Changed(clusterkit.Change{Field: field, From: strings.Join(from, ", "), To: strings.Join(to, ", "), Effect: effect}, *step)
}

// leftOut returns the failure of a write that was accepted for nodes that still need it.
func (r regrouping) leftOut(run *apply.Run) error {
	missing := shape.Map(r.attach.ids, func(id string) clusterkit.NodeFailure {
		return clusterkit.NodeFailure{ID: id, Message: memberGap(nil, "")}
	})
	switch {
	case len(missing) > 0 && r.carried:
		return skipped(createCluster, missing)
	case len(missing) > 0 && run.Accepted(r.stepName(extendCluster)):
		return skipped(extendCluster, missing)
	case len(r.extra) > 0 && run.Accepted(r.stepName(shrinkCluster)):
		return skipped(shrinkCluster, shape.Map(r.extra, func(n wireNode) clusterkit.NodeFailure { return stillThere(&n) }))
	}
	return nil
}

// diffMembership attaches before it detaches, so that a node which cannot join
// costs no capacity, unless a newcomer needs a machine or hostname that goes.
func (c *Client) diffMembership(ctx context.Context, run *apply.Run, groups ...regrouping) (apply.Diff, error) {
	var attaches, detaches apply.Diff
	var extra []wireNode
	var newcomers []Node
	for _, r := range groups {
		if err := r.leftOut(run); err != nil {
			return nil, err
		}
		extra, newcomers = append(extra, r.extra...), append(newcomers, r.attach.nodes()...)
	}
	going, freedNames := byID(extra), setOf(shape.Map(extra, func(n wireNode) string { return n.Hostname }))
	detachFirst := slices.ContainsFunc(newcomers, func(n Node) bool { return going[n.NodeID] != nil || n.Hostname != "" && freedNames[n.Hostname] })
	for _, r := range groups {
		if len(r.attach.ids) > 0 {
			if err := c.checkAttach(ctx, run, r, going, detachFirst); err != nil {
				return nil, err
			}
			attaches = append(attaches, r.change(nil, r.attach.ids, clusterkit.InPlace, c.attachStep(run, r.attach))...)
		}
		if len(r.extra) > 0 {
			step := c.detachStep(run, r.extra, r.attach.options.IgnoreFailedNodeTasks)
			detaches = append(detaches, r.change(shape.Map(r.extra, wireNode.key), nil, clusterkit.Shrinks, step)...)
		}
	}
	if detachFirst {
		return append(detaches, attaches...), nil
	}
	return append(attaches, detaches...), nil
}

// checkAttach comes before the first write, and before any detach that the attach must follow.
func (c *Client) checkAttach(ctx context.Context, run *apply.Run, r regrouping, going map[string]*wireNode, detachFirst bool) error {
	if run.Wrote() && !detachFirst {
		return nil
	}
	if err := c.checkNewcomers(ctx, r, going, detachFirst); err != nil || r.want.KeyPairName != "" {
		return err
	}
	return c.checkGroupLogin(ctx, run.ClusterID(), r.live.id(), r.attach.nodes(), detachFirst)
}

// diffMembers compares the nodes that are in the group already. Any change
// would wipe one, which Ensure never does.
func diffMembers(want []Node, nodes []wireNode) (diff apply.Diff) {
	members := byID(nodes)
	for _, n := range want {
		have := members[n.NodeID]
		if have == nil {
			continue
		}
		compare := func(name, from, to string) {
			if to == "" || strings.EqualFold(from, to) {
				return
			}
			if field := "nodes[" + n.NodeID + "]." + name; from == "" {
				diff = append(diff, apply.Unchecked(field, to, clusterkit.NeedsReplacement)...)
			} else {
				diff = append(diff, apply.Irreplaceable(field, from, to)...)
			}
		}
		compare("hostname", have.Hostname, n.Hostname)
		compare("vpcId", have.VPCID, n.VPCID)
		compare("vswitchId", have.VSwitchID, n.VSwitchID)
		compare("securityGroupId", "", n.SecurityGroupID)
		if !n.LoginPassword.IsZero() {
			compare("loginPassword", "", n.LoginPassword.String())
		}
		if len(n.DataDisks) > 0 {
			compare("dataDisks", "", apply.Text(n.DataDisks))
		}
	}
	return diff
}

// strays are the nodes that keep a group from having just the wanted ones.
// With a task that lists its nodes, they are only those.
func strays(task *wireTask, wanted []string, nodes []wireNode) (failures []clusterkit.NodeFailure) {
	if wanted == nil {
		return nil
	}
	members, kept, inTask := byID(nodes), setOf(wanted), setOf(task.NodeIDs)
	for _, id := range wanted {
		if gap := memberGap(members[id], shape.Value(members[id]).NodeGroupID); gap != "" {
			failures = append(failures, clusterkit.NodeFailure{ID: id, Message: gap})
		}
	}
	for _, n := range nodes {
		if !kept[n.NodeID] && !n.isTray() {
			failures = append(failures, stillThere(&n))
		}
	}
	return slices.DeleteFunc(failures, func(f clusterkit.NodeFailure) bool { return len(inTask) > 0 && !inTask[f.ID] })
}

// setOf keeps nil as nil.
func setOf(ids []string) (set map[string]bool) {
	if ids != nil {
		set = make(map[string]bool, len(ids))
	}
	for _, id := range ids {
		set[id] = true
	}
	return set
}
