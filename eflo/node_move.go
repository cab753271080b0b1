package eflo

import (
	"cmp"
	"context"
	"slices"

	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

const maxMovedNodes = 500

// moveNodes sends one request for each group that nodes come from, as Lingjun demands.
func (c *Client) moveNodes() apply.Verb[nodeArgs] {
	const call = "ChangeNodeGroup"
	stepName := func(n *wireNode) string { return call + " from " + n.NodeGroupID }
	return apply.Verb[nodeArgs]{Kind: groupKind, Name: "moveNodes", Job: func(t apply.Target, a nodeArgs) (apply.Job, error) {
		return c.nodeJob(t, nodeWork{
			call: call, ids: a.IDs, groupID: t.ID, stepName: stepName,
			gap: func(_ string, n *wireNode) string { return memberGap(n, t.ID) },
			vet: func(ctx context.Context, due []string, nodes map[string]*wireNode) error {
				return c.checkMove(ctx, t.Cluster, t.ID, shape.Map(due, func(id string) wireNode { return *nodes[id] }))
			},
			step: func(run *apply.Run, due []string, nodes map[string]*wireNode) *apply.Step {
				source := new(shape.Value(nodes[due[0]]))
				due = slices.DeleteFunc(slices.Clone(due), func(id string) bool { return shape.Value(nodes[id]).NodeGroupID != source.NodeGroupID })
				step := c.nodeStep(run, source, due, "", alibaba.RPC{
					Action: call,
					Query:  alibaba.Params{"TargetNodeGroupId": t.ID, ignoreFailed: a.IgnoreFailed},
					Form:   alibaba.Params{"Nodes": alibaba.JSONList(due)},
				})
				if !run.Tried(call) { // the name in the tokens of the first release
					step.Name = stepName(source)
				}
				return step
			},
		})
	}}
}

// checkMove refuses what Lingjun would, so that the nodes of one group do not move without the others.
func (c *Client) checkMove(ctx context.Context, clusterID, targetID string, nodes []wireNode) error {
	for _, n := range nodes {
		if n.isTray() {
			return trayError(&n, "RemoveHyperNodes and AttachHyperNodes")
		}
		if n.condition() == poweredOff {
			return check.Invalid("nodeIDs", "holds %s, which %s; must be %s", n.NodeID, n.describeState(), NodeUsing)
		}
	}
	target, targetErr := c.describeGroup(ctx, clusterID, targetID)
	for sourceID, moved := range byGroup(nodes) {
		if len(moved) > maxMovedNodes {
			return check.Invalid("nodeIDs", "holds %d nodes of group %s; must hold at most %d", len(moved), sourceID, maxMovedNodes)
		}
		source, err := c.describeGroup(ctx, clusterID, sourceID)
		switch err = cmp.Or(targetErr, err); {
		case unreadable(err): // Lingjun decides
		case err != nil:
			return err
		case source.unlike(target) != "":
			return check.Invalid("nodeIDs", "holds %s, whose group %s has another %s than group %s", moved[0].NodeID, sourceID, source.unlike(target), targetID)
		}
	}
	return nil
}

// unlike names a setting that keeps nodes from moving between the groups, if there is one.
func (w wireGroup) unlike(other wireGroup) string {
	switch {
	case w.MachineType != other.MachineType:
		return "machineType"
	case w.RAMRoleName != other.RAMRoleName:
		return "ramRoleName"
	case shape.Value(w.FileSystemMountEnabled) != shape.Value(other.FileSystemMountEnabled):
		return "fileSystemMountEnabled"
	case (w.SystemDisk.Size == 0) != (other.SystemDisk.Size == 0):
		return "kind of systemDisk"
	}
	return ""
}
