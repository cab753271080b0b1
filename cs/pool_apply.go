package cs

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/wait"
)

const poolKind = "nodepool"

func (c *Client) pools() apply.Kind[NodePool, *wirePool] {
	return apply.Kind[NodePool, *wirePool]{
		Engine:    c.engine,
		Name:      poolKind,
		Rules:     (*NodePool).check,
		Locate:    func(spec *NodePool) (string, string) { return spec.ClusterID, cmp.Or(spec.NodePoolName, spec.Name) },
		Merge:     mergePools,
		Find:      c.findPool,
		Get:       c.watchPool,
		Describe:  func(w *wirePool) (string, *NodePool) { return w.ID, new(w.spec()) },
		Send:      c.postPool,
		Diff:      c.diffPool,
		State:     c.poolState,
		Verify:    c.verifyPool,
		Task:      c.followTask,
		Exclusive: true,
	}
}

// needsDetail reports whether the spec sets what the list of pools leaves out.
func needsDetail(want *NodePool) bool {
	return want != nil && (want.InstanceMetadataOptions != nil || want.ContainerdConfig != nil)
}

func (c *Client) findPool(ctx context.Context, run *apply.Run, want *NodePool) (*wirePool, error) {
	t := run.Target()
	w, err := c.readPoolNamed(ctx, t.Cluster, t.Name)
	if err == nil && needsDetail(want) {
		return c.readPool(ctx, t.Cluster, w.ID)
	}
	return w, err
}

func (c *Client) watchPool(ctx context.Context, run *apply.Run, want *NodePool) (*wirePool, error) {
	t := run.Target()
	if needsDetail(want) {
		return c.readPool(ctx, t.Cluster, t.ID)
	}
	return wait.Source[*wirePool]{
		Topic: "pools",
		Own:   func(ctx context.Context) (*wirePool, error) { return c.readPool(ctx, t.Cluster, t.ID) },
		All: func(ctx context.Context) (map[string]*wirePool, error) {
			all, err := c.readPools(ctx, t.Cluster, "")
			return shape.Index(all, func(w *wirePool) string { return w.ID }), err
		},
	}.Read(ctx, run.Visit(), t.ID)
}

func (c *Client) diffPool(ctx context.Context, run *apply.Run, spec *NodePool, w *wirePool) (apply.Diff, error) {
	want, have := spec.canonical(), w.NodePool
	have.DesiredSize = new(w.size())
	updating, rolling := run.Target().Name == "", shape.Value(want.RollingPolicy)
	if run.Tried(apply.CreateStep) { // the names cannot be those of a new pool's nodes
		rolling.NodeNames = nil
	}
	if updating && want.UpgradePolicy != nil {
		if err := c.noteAtFirstLook(ctx, run, upgradeTasks); err != nil {
			return nil, err
		}
	}
	// The size goes after the settings: autoscaling must be off before ACK takes
	// one, and the nodes that it adds then have the new settings from the start.
	diff := poolFields(max(w.size(), w.Status.Total)).Diff(want, &have,
		apply.Call[NodePool]{Name: modify, Send: func(ctx context.Context, patch *NodePool) (apply.Receipt, error) {
			return c.putSettings(ctx, w, want, patch)
		}},
		apply.Call[NodePool]{Name: resize, Send: func(ctx context.Context, patch *NodePool) (apply.Receipt, error) {
			return c.putSize(ctx, w, *patch.DesiredSize)
		}},
		apply.Call[NodePool]{Name: nodeConfig, Send: func(ctx context.Context, patch *NodePool) (apply.Receipt, error) {
			return c.putNodeConfig(ctx, w, patch, rolling)
		}},
		apply.Call[NodePool]{Name: upgrade, Shows: c.taskShows(run, upgradeTasks), Send: func(ctx context.Context, patch *NodePool) (apply.Receipt, error) {
			return c.startTraceless(ctx, run, upgradeTasks, upgradeRequest(w, *patch.UpgradePolicy, rolling))
		}},
	)
	if !run.Wrote() && rollsNodes(diff, updating) {
		if err := c.refuseUnknownNames(ctx, w, "rollingPolicy.nodeNames", rolling.NodeNames); err != nil {
			return nil, err
		}
	}
	if want.DesiredSize != nil && *want.DesiredSize != w.size() && !autoscaled(want, &have) && !run.Tried(resize) {
		attached, err := c.attachedWithoutSize(ctx, w)
		if err != nil {
			return nil, err
		}
		if len(attached) > 0 {
			diff = append(diff, apply.Changed(clusterkit.Change{Field: "instances", From: strings.Join(attached, ", "), To: "released like the pool's own", Effect: disrupts}, apply.Step{Name: resize})...)
		}
	}
	if want.Instances == nil {
		return diff, nil
	}
	members, err := c.diffInstances(ctx, want, w)
	return append(diff, members...), err
}

// attachedWithoutSize returns the attached instances of a pool that has no
// desired size. Once it has one, which is for good, ACK releases them as it does its own.
func (c *Client) attachedWithoutSize(ctx context.Context, w *wirePool) ([]string, error) {
	if w.DesiredSize != nil || w.autoscaled() || w.Status.Total == 0 {
		return nil, nil
	}
	nodes, err := c.poolNodes(ctx, w)
	return attachedIDs(nodes), err
}

// rollsNodes reports whether a step is due that takes the rolling policy.
// Without one, the names of nodes that have since gone do no harm.
func rollsNodes(diff apply.Diff, updating bool) bool {
	due := map[string]bool{"kubeletConfiguration": true, "containerdConfig": true, "upgradePolicy": updating}
	for _, d := range diff {
		if due[d.Field] {
			return true
		}
	}
	return false
}

// diffInstances attaches before it detaches, so that evicted pods have somewhere to go.
func (c *Client) diffInstances(ctx context.Context, want *NodePool, w *wirePool) (diff apply.Diff, err error) {
	nodes, err := c.poolNodes(ctx, w)
	if err != nil {
		return nil, err
	}
	if missing := absent(want.Instances, nodes); len(missing) > 0 {
		diff = apply.Changed(clusterkit.Change{Field: "instances", To: strings.Join(missing, ", "), Effect: disrupts},
			apply.Step{Name: attach, Send: func(ctx context.Context) (apply.Receipt, error) {
				if err := c.refuseStrangers(ctx, w, "instances", missing); err != nil {
					return apply.Receipt{}, err
				}
				password, err := c.loginPassword(ctx, want)
				if err != nil {
					return apply.Receipt{}, err
				}
				return c.postAttach(ctx, w, attachBody{missing, want.FormatDisk, want.KeepInstanceName, password})
			}})
	}
	extra := slices.DeleteFunc(shape.Map(nodes, nodeID), func(id string) bool { return slices.Contains(want.Instances, id) })
	for batch := range slices.Chunk(extra, removalBatch) {
		diff = append(diff, apply.Changed(clusterkit.Change{Field: "instances", From: strings.Join(batch, ", "), Effect: shrinks},
			*c.removal(w, batch[0], removeArgs{Nodes: batch, Keep: true}))...)
	}
	return diff, nil
}
