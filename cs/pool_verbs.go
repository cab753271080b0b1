package cs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
)

func (c *Client) scalePool() apply.Verb[apply.ScaleArgs] {
	return apply.Verb[apply.ScaleArgs]{Kind: poolKind, Name: "scale", Job: func(t apply.Target, a apply.ScaleArgs) (apply.Job, error) {
		return c.pools().Toward(func(ctx context.Context, _ *apply.Run, w *wirePool) (*apply.Step, error) {
			switch err := a.Permit(t, w.autoscaled()); {
			case err != nil:
				return nil, err
			case w.autoscaled():
				return nil, fmt.Errorf("%s: %w: ACK takes no size while autoscaling is on; change scalingConfig", t, errors.ErrUnsupported)
			case !w.ecs():
				return nil, fmt.Errorf("%s: %w: a pool of type %s has no size to set", t, errors.ErrUnsupported, w.Type)
			case w.size() == a.Size:
				return nil, nil
			}
			if attached, err := c.attachedWithoutSize(ctx, w); err != nil {
				return nil, err
			} else if len(attached) > 0 {
				return nil, apply.NotAllowed("%s: has no size, and with one ACK may release its attached instances (%s); set desiredSize in an Update with AllowDisruption", t, strings.Join(attached, ", "))
			}
			return &apply.Step{Name: resize, Fields: []string{"desiredSize"}, Send: func(ctx context.Context) (apply.Receipt, error) {
				return c.putSize(ctx, w, a.Size)
			}}, nil
		}), a.Check()
	}}
}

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

func (c *Client) upgradePool() apply.Verb[upgradePoolArgs] {
	return apply.Verb[upgradePoolArgs]{Kind: poolKind, Name: "upgrade", Job: func(_ apply.Target, a upgradePoolArgs) (apply.Job, error) {
		kind := c.poolsOver(a.Nodes)
		if names := a.Rolling.NodeNames; names != nil {
			kind.Verify = c.verifyOnly(names, nodeName)
		}
		if a.Replace || a.Image != "" {
			kind.Verify = c.verifyImage(kind.Verify, a.Nodes, a.Rolling.NodeNames)
		}
		job := kind.Toward(func(ctx context.Context, run *apply.Run, w *wirePool) (*apply.Step, error) {
			return c.nextUpgradeStep(ctx, run, w, a)
		})
		return job, check.Args(func(v check.V) {
			checkVersion(v, "version", a.Version)
			a.Rolling.check(v.At("RollingPolicy"))
			if a.Nodes != nil {
				v.NeedIDs("NodeIDs", a.Nodes)
			}
			v.Hard().Exclusive(map[string]bool{"NodeIDs": a.Nodes != nil, "RollingPolicy.nodeNames": a.Rolling.NodeNames != nil})
		})
	}}
}

func (c *Client) nextUpgradeStep(ctx context.Context, run *apply.Run, w *wirePool, a upgradePoolArgs) (step *apply.Step, err error) {
	if run.Accepted(upgrade) {
		return nil, nil
	}
	// Whatever can refuse the upgrade comes before the first write.
	if a.Image != "" && !a.Replace && !run.Tried(upgrade) {
		return nil, apply.NotAllowed("%s: a new image wipes each node's system disk; set UpgradeNodePoolOptions.ReplaceSystemDisks", run.Target())
	}
	policy := UpgradePolicy{ImageID: a.Image, Runtime: a.Runtime, RuntimeVersion: a.RuntimeVersion, UseReplace: &a.Replace}
	if policy.KubernetesVersion, err = c.kubeletVersion(ctx, run, a); err != nil {
		return nil, err
	}
	rolling := a.Rolling
	switch {
	case run.Tried(upgrade):
	case a.Nodes != nil:
		rolling.NodeNames, err = c.nodeNames(ctx, w, "NodeIDs", a.Nodes)
	default:
		err = c.refuseUnknownNames(ctx, w, "RollingPolicy.nodeNames", rolling.NodeNames)
	}
	if err != nil {
		return nil, err
	}
	if err := c.noteAtFirstLook(ctx, run, upgradeTasks); err != nil {
		return nil, err
	}
	raises := policy.KubernetesVersion != "" && apply.CompareVersions(policy.KubernetesVersion, w.version()) > 0
	if raises && !a.SkipCheck && w.Status.Total > 0 && !run.Wrote() {
		return c.checkStep(w.ClusterID, checkRequest{Type: "NodePoolUpgrade", Target: w.ID}), nil
	}
	// ACK upgrades nodes only to what their pool has.
	if own := (NodePool{ImageID: a.Image, RuntimeName: a.Runtime, RuntimeVersion: a.RuntimeVersion}); !apply.Matches(own, w.NodePool) {
		return &apply.Step{Name: modify, Send: func(ctx context.Context) (apply.Receipt, error) {
			return c.putPool(ctx, w, poolBody{NodePool: own})
		}}, nil
	}
	if w.Status.Total == 0 && !run.Tried(upgrade) { // ACK refuses a pool without nodes
		return nil, nil
	}
	return c.tracelessStep(run, upgradeTasks, upgradeRequest(w, policy, rolling)), nil
}

// kubeletVersion is noted once, so that a later upgrade of the cluster does not move the goal.
func (c *Client) kubeletVersion(ctx context.Context, run *apply.Run, a upgradePoolArgs) (string, error) {
	if a.Version == "" && cmp.Or(a.Image, a.Runtime, a.RuntimeVersion) != "" || run.Note("version") != "" {
		return run.Note("version"), nil
	}
	cluster, err := c.readCluster(ctx, run.Target().Cluster)
	if err != nil {
		return "", err
	}
	version := cmp.Or(a.Version, cluster.CurrentVersion)
	switch order := apply.CompareVersions(version, cluster.CurrentVersion); {
	case order > 0:
		return "", check.Invalid("version", "is %q; must be at most the control plane's, %s", version, cluster.CurrentVersion)
	case order == 0:
		version = cluster.CurrentVersion
	}
	run.SetNote("version", version)
	return version, nil
}

const deleteNodePool = "DeleteClusterNodepool"

func (c *Client) deletePool() apply.Verb[struct{}] {
	return apply.Verb[struct{}]{Kind: poolKind, Name: "delete", Job: func(apply.Target, struct{}) (apply.Job, error) {
		return c.pools().Removal(c.nextDeletionStep), nil
	}}
}

func (c *Client) nextDeletionStep(ctx context.Context, run *apply.Run, w *wirePool) (apply.State, *apply.Step, error) {
	state := apply.State{Word: w.Status.State}
	switch {
	case state.Word == PoolDeleting:
		return state, nil, nil
	case state.Word == PoolActive, state.Word == PoolFailed, deleteFailed(state.Word):
		state.Settled = true
	default: // the work that holds the delete up may be paused
		busy, err := c.poolState(ctx, run, w)
		if err != nil {
			return state, nil, err
		}
		state.Paused, state.Message = busy.Paused, busy.Message
	}
	// An autoscaler with a minimum replaces the nodes as they go, and the delete fails.
	if w.autoscaled() && shape.Value(w.ScalingConfig.MinSize) > 0 && state.Word == "active" && !run.Tried(deleteNodePool) {
		return state, &apply.Step{Name: modify, Fields: []string{"scalingConfig.minSize"}, Send: func(ctx context.Context) (apply.Receipt, error) {
			return c.putPool(ctx, w, poolBody{NodePool: NodePool{ScalingConfig: shape.Overlay(w.ScalingConfig, &ScalingConfig{MinSize: new(0)})}})
		}}, nil
	}
	// force is only about a pool that has nodes: it skips neither the drain nor the busy check.
	return c.deletion(run, state, alibaba.ROA{Action: deleteNodePool, Path: poolPath(w.ClusterID, w.ID), Query: alibaba.Params{"force": true}})
}

// deletion returns the step that deletes a pool or a cluster.
func (c *Client) deletion(run *apply.Run, state apply.State, r alibaba.ROA) (apply.State, *apply.Step, error) {
	// Not at once, as the state may be that of an earlier attempt.
	if deleteFailed(state.Word) && run.Tried(r.Action) && run.Overdue(apply.Patience) {
		return state, nil, apply.Failed(state.Word, "ACK could not delete it")
	}
	r.Method, r.Kind = http.MethodDelete, transport.Repeatable
	return state, &apply.Step{Name: r.Action, Send: func(ctx context.Context) (apply.Receipt, error) { return c.start(ctx, r) }}, nil
}
