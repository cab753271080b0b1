package cs

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/shape"
)

type upgradePoolArgs struct {
	Version        string        `json:"version,omitempty"`
	Image          string        `json:"image,omitempty"`
	Runtime        string        `json:"runtime,omitempty"`
	RuntimeVersion string        `json:"runtimeVersion,omitempty"`
	Replace        bool          `json:"replace,omitempty"`
	Nodes          []string      `json:"nodes,omitzero"`
	Rolling        RollingPolicy `json:"rolling,omitzero"`
	SkipCheck      bool          `json:"skipCheck,omitempty"`
}

// chosen are the IDs or names of the nodes to upgrade; nil means all.
func (a upgradePoolArgs) chosen() []string { return slices.Concat(a.Nodes, a.Rolling.NodeNames) }

// upgradePoolVars are part of the token's format.
type upgradePoolVars struct {
	// Version is read once, so that a later upgrade of the cluster does not move the goal.
	Version string `json:"version,omitempty"`
	// Joined is the task of an upgrade that was running already.
	Joined string `json:"joined,omitempty"`
}

func (c *Client) upgradePoolJob(t engine.Target, a upgradePoolArgs) (engine.Job, error) {
	var vars upgradePoolVars
	job := c.pools.Kind().Toward(func(ctx context.Context, s engine.Scope, w *wirePool, o *engine.Observation) (err error) {
		if vars.Version == "" {
			if vars.Version, err = c.kubeletVersion(ctx, t.Cluster, a); err != nil {
				return err
			}
		}
		o.Admit = func(ctx context.Context) error {
			_, err := c.poolUpgradeRequest(ctx, t, w, a, vars.Version)
			return err
		}
		o.Verify = func(ctx context.Context) (engine.State, error) { return c.verifyUpgrade(ctx, s, w, a) }
		o.Writes, err = c.upgradeWrites(ctx, t, w, a, &vars)
		return err
	})
	job.Vars = &vars
	return job, check.Args(func(v check.V) {
		checkVersion(v, "version", a.Version)
		a.Rolling.check(v.At("RollingPolicy"))
		if a.Nodes != nil {
			v.NeedIDs("NodeIDs", a.Nodes)
		}
		v.Hard().Exclusive(map[string]bool{"NodeIDs": a.Nodes != nil, "RollingPolicy.nodeNames": a.Rolling.NodeNames != nil})
	})
}

// kubeletVersion is "" for an upgrade that leaves the kubelet alone.
func (c *Client) kubeletVersion(ctx context.Context, clusterID string, a upgradePoolArgs) (string, error) {
	if a.Version == "" && cmp.Or(a.Image, a.Runtime, a.RuntimeVersion) != "" {
		return "", nil
	}
	cluster, err := c.readCluster(ctx, clusterID)
	if err != nil {
		return "", err
	}
	switch order := engine.CompareVersions(cmp.Or(a.Version, cluster.CurrentVersion), cluster.CurrentVersion); {
	case order > 0:
		return "", check.Invalid("version", "is %q; must be at most the control plane's, %s", a.Version, cluster.CurrentVersion)
	case order == 0:
		return cluster.CurrentVersion, nil
	}
	return a.Version, nil
}

func (c *Client) upgradeWrites(ctx context.Context, t engine.Target, w *wirePool, a upgradePoolArgs, vars *upgradePoolVars) (writes []engine.Write, err error) {
	version := vars.Version
	if raises(version, w.version()) && !a.SkipCheck && w.Status.Total > 0 && !w.working() {
		if writes, err = c.preCheck(ctx, t.Cluster, checkRequest{Type: "NodePoolUpgrade", Target: w.ID}, w.Updated, upgrade); err != nil {
			return nil, err
		}
	}
	// ACK upgrades nodes only to what their pool has.
	if own := (NodePool{ImageID: a.Image, RuntimeName: a.Runtime, RuntimeVersion: a.RuntimeVersion}); !engine.Matches(own, w.NodePool) {
		writes = append(writes, engine.Write{Name: modify, Step: "give the pool its new image or runtime", Send: func(ctx context.Context) (engine.Receipt, error) {
			return c.putPool(ctx, w, poolBody{NodePool: own})
		}})
	}
	if w.Status.Total == 0 { // ACK refuses a pool without nodes
		return writes, nil
	}
	write := c.traceless(t, upgradeTasks)
	write.Name, write.Send = upgrade, func(ctx context.Context) (engine.Receipt, error) {
		request, err := c.poolUpgradeRequest(ctx, t, w, a, version)
		if err != nil {
			return engine.Receipt{}, err
		}
		return c.startTask(ctx, request)
	}
	switch {
	case vars.Joined != "" && !w.working():
		writes = append(writes, write)
		if short, err := c.fellShort(ctx, w, *vars); !short {
			return writes, err
		}
		write.Name += " after " + vars.Joined
	case w.working() && a.chosen() == nil: // a call that is made again follows the upgrade that it began
		write.Join = func(ctx context.Context) (*engine.Receipt, error) {
			receipt, err := c.findTask(ctx, t, func(task wireTask) bool { return strings.Contains(task.Type, upgradeTasks) && !task.ended() })
			vars.Joined = shape.Value(receipt).Task
			return receipt, err
		}
	}
	return append(writes, write), nil
}

// fellShort reports whether the upgrade that was joined turns out to have been
// to a lower version, or of only some nodes. A task does not tell that until it ends.
func (c *Client) fellShort(ctx context.Context, w *wirePool, vars upgradePoolVars) (bool, error) {
	if w.version() != "" && raises(vars.Version, w.version()) {
		return true, nil
	}
	task, err := c.readTask(ctx, "", vars.Joined)
	if err != nil {
		return false, engine.UnlessUnreadable(err)
	}
	nodes, err := c.listedNodes(ctx, w)
	reached := shape.Index(task.Results, func(r taskResult) string { return r.Data })
	var some, missed bool
	for _, n := range nodes {
		_, ok := reached[nodeID(n)]
		some, missed = some || ok, missed || !ok && !alibaba.Time(n.Created).After(alibaba.Time(task.Created))
	}
	return some && missed, err
}

// poolUpgradeRequest refuses an upgrade that must not be sent.
func (c *Client) poolUpgradeRequest(ctx context.Context, t engine.Target, w *wirePool, a upgradePoolArgs, version string) (r alibaba.ROA, err error) {
	rolling := a.Rolling
	switch {
	case a.Image != "" && !a.Replace:
		err = engine.NotAllowed("%s: a new image wipes each node's system disk; set UpgradeNodePoolOptions.ReplaceSystemDisks", t)
	case shape.Value(rolling.MaxParallelism) > largestBatch:
		err = check.Invalid("RollingPolicy.maxParallelism", "is %d; must be at most %d", *rolling.MaxParallelism, largestBatch)
	case a.Nodes != nil:
		rolling.NodeNames, err = c.nodeNames(ctx, w, "NodeIDs", a.Nodes)
	case rolling.NodeNames != nil:
		var nodes []wireNode
		if nodes, err = c.listedNodes(ctx, w); err == nil {
			err = refuseUnknownNames("RollingPolicy.nodeNames", rolling.NodeNames, nodes)
		}
	}
	policy := UpgradePolicy{KubernetesVersion: version, ImageID: a.Image, Runtime: a.Runtime, RuntimeVersion: a.RuntimeVersion, UseReplace: &a.Replace}
	return upgradeRequest(w, policy, rolling), err
}

func (c *Client) verifyUpgrade(ctx context.Context, s engine.Scope, w *wirePool, a upgradePoolArgs) (state engine.State, err error) {
	if a.chosen() == nil {
		state, err = c.pools.Verdict(ctx, s, w)
	} else {
		state, err = c.pools.VerdictOn(ctx, s, w, a.chosen())
	}
	if err != nil || !state.Idle || !a.Replace && a.Image == "" {
		return state, err
	}
	return c.verifyImage(ctx, w, a.chosen(), state)
}

// verifyImage wants the pool's image on the nodes with these IDs or names, or on all.
func (c *Client) verifyImage(ctx context.Context, w *wirePool, chosen []string, state engine.State) (engine.State, error) {
	nodes, err := c.listedNodes(ctx, w)
	var old []clusterkit.NodeFailure
	for _, n := range nodes {
		if (chosen == nil || slices.Contains(chosen, nodeID(n)) || slices.Contains(chosen, n.Name)) && n.hasOldImage(w) {
			old = append(old, clusterkit.NodeFailure{ID: nodeID(n), Message: "still has the image " + n.ImageID})
		}
	}
	if old == nil {
		return state, err
	}
	state.Idle, state.Grace = false, engine.Grace{Reason: "image", Lags: 1}
	return state, &clusterkit.OperationError{Message: "the upgrade reports success, but the image " + w.ImageID + " did not reach every node", Nodes: old}
}
