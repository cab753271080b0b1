package kapsule

import (
	"cmp"
	"context"
	"errors"

	"github.com/scaleway/scaleway-sdk-go/api/k8s/v1"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
	"github.com/clusterkit/clusterkit/internal/wait"
)

const poolKind = "pool"

func (c *Client) pools() apply.Kind[Pool, *k8s.Pool] {
	return apply.Kind[Pool, *k8s.Pool]{
		Engine: c.engine,
		Name:   poolKind,
		Rules: func(spec *Pool, v check.V) {
			spec.check(v)
			c.checkRegion(v, spec.Region, spec.ClusterID)
		},
		Locate: func(spec *Pool) (string, string) { return bareID(spec.ClusterID), spec.Name },
		Find: func(ctx context.Context, run *apply.Run, want *Pool) (*k8s.Pool, error) {
			return c.readPoolNamed(ctx, run.Target().Cluster, want.Name)
		},
		Get: func(ctx context.Context, run *apply.Run, _ *Pool) (*k8s.Pool, error) {
			return c.watchPool(ctx, run, run.Target().ID)
		},
		Describe: func(w *k8s.Pool) (string, *Pool) { return w.ID, poolSpec(w) },
		Send:     c.postPool,
		Diff:     c.diffPool,
		State:    c.poolState,
		Verify:   c.verifyPool,
	}
}

func (c *Client) watchPool(ctx context.Context, run *apply.Run, id string) (*k8s.Pool, error) {
	clusterID := run.Target().Cluster
	return wait.Source[*k8s.Pool]{
		Topic: "pools",
		Own:   func(ctx context.Context) (*k8s.Pool, error) { return c.readPool(ctx, clusterID, id) },
		All: func(ctx context.Context) (map[string]*k8s.Pool, error) {
			all, err := c.readPools(ctx, clusterID, ListPoolsOptions{})
			return shape.Index(all, poolID), err
		},
	}.Read(ctx, run.Visit(), id)
}

func (c *Client) watchNodes(ctx context.Context, run *apply.Run, poolID string) ([]*k8s.Node, error) {
	clusterID := run.Target().Cluster
	return wait.Source[[]*k8s.Node]{
		Topic: "nodes",
		Own: func(ctx context.Context) ([]*k8s.Node, error) {
			return c.readNodes(ctx, clusterID, ListNodesOptions{PoolID: poolID})
		},
		All:           func(ctx context.Context) (map[string][]*k8s.Node, error) { return c.readNodesByPool(ctx, clusterID) },
		AbsentIsEmpty: true,
	}.Read(ctx, run.Visit(), poolID)
}

func (c *Client) poolState(ctx context.Context, run *apply.Run, w *k8s.Pool) (apply.State, error) {
	state := apply.State{Word: string(w.Status), Message: shape.Value(w.ErrorMessage), Ready: run.Seen().Ready, Desired: int(w.Size)}
	switch w.Status {
	case k8s.PoolStatusReady, k8s.PoolStatusWarning:
		state.Settled = true
	case k8s.PoolStatusLocked, k8s.PoolStatusDeleting, k8s.PoolStatusDeleted:
		return state, poolFailure(w, nil)
	default:
		if !run.Spare() {
			break
		}
		nodes, err := c.watchNodes(ctx, run, w.ID)
		if err != nil {
			return state, err
		}
		// A pool may go on "scaling" over a node that has failed for good.
		state, err = poolDone(w, nodes)
		state.Settled = err != nil
	}
	return state, nil
}

func (c *Client) verifyPool(ctx context.Context, run *apply.Run, w *k8s.Pool) (apply.State, error) {
	nodes, err := c.watchNodes(ctx, run, w.ID)
	if err != nil {
		return apply.State{}, err
	}
	state, err := poolDone(w, nodes)
	if err != nil || !state.Settled || run.Target().Name == "" {
		return state, err
	}
	// This may have been the first pool, which starts the control plane.
	cluster, err := c.watchCluster(ctx, run)
	if err != nil {
		return apply.State{}, err
	}
	if cluster.Status == k8s.ClusterStatusCreating {
		state.Settled, state.Message = false, "the control plane is starting"
	}
	return state, nil
}

// poolDone wants exactly size nodes, all ready: after a shrink or an upgrade
// the pool reads "ready" while the outgoing node is still there.
func poolDone(w *k8s.Pool, nodes []*k8s.Node) (apply.State, error) {
	state := apply.State{Word: string(w.Status), Desired: int(w.Size)}
	var failed []clusterkit.NodeFailure
	for _, n := range nodes {
		if n.Status == k8s.NodeStatusReady {
			state.Ready++
		} else if nodeFailed(n) || w.Status == k8s.PoolStatusWarning && shape.Value(n.ErrorMessage) != "" {
			failed = append(failed, nodeFailure(n))
		}
	}
	if len(failed) > 0 || w.Status == k8s.PoolStatusWarning || w.Status == k8s.PoolStatusLocked {
		return state, poolFailure(w, failed)
	}
	// A Kosmos pool of external nodes has whatever its owner has joined to it.
	counted := w.NodeType == externalNodes || state.Ready == state.Desired && len(nodes) == state.Desired
	state.Settled = w.Status == k8s.PoolStatusReady && counted
	return state, nil
}

func poolFailure(w *k8s.Pool, nodes []clusterkit.NodeFailure) error {
	message := "the pool is " + string(w.Status)
	if len(nodes) > 0 {
		message = "some of the pool's nodes have failed"
	}
	message = cmp.Or(shape.Value(w.ErrorMessage), message)
	class := failureClass(message)
	for _, n := range nodes {
		class = cmp.Or(class, failureClass(n.Message))
	}
	return &clusterkit.OperationError{ResourceID: w.ID, Code: string(w.Status), Message: message, Nodes: nodes, Class: class}
}

func (c *Client) scalePool() apply.Verb[apply.ScaleArgs] {
	return apply.Verb[apply.ScaleArgs]{Kind: poolKind, Name: "scale", Job: func(t apply.Target, a apply.ScaleArgs) (apply.Job, error) {
		return c.pools().Toward(func(_ context.Context, run *apply.Run, w *k8s.Pool) (*apply.Step, error) {
			if err := a.Permit(t, w.Autoscaling && !run.Wrote()); err != nil || int(w.Size) == a.Size {
				return nil, err
			}
			return &apply.Step{Name: updatePool, Fields: []string{"size"}, Send: func(ctx context.Context) (apply.Receipt, error) {
				return c.patchPool(ctx, w, &Pool{Size: &a.Size})
			}}, nil
		}), a.Check()
	}}
}

func (c *Client) upgradePool() apply.Verb[upgradeArgs] {
	return apply.Verb[upgradeArgs]{Kind: poolKind, Name: "upgrade", Job: func(t apply.Target, a upgradeArgs) (apply.Job, error) {
		job := c.pools().Toward(func(ctx context.Context, run *apply.Run, w *k8s.Pool) (*apply.Step, error) {
			// Noted once, so that a later upgrade of the cluster does not move the goal.
			if run.Note("version") == "" {
				cluster, err := c.watchCluster(ctx, run)
				if err != nil {
					return nil, err
				}
				if err := checkPoolVersion(a.Version, cluster); err != nil {
					return nil, err
				}
				run.SetNote("version", cluster.Version)
			}
			version := run.Note("version")
			if apply.CompareVersions(w.Version, version) >= 0 {
				return nil, nil
			}
			return &apply.Step{Name: "UpgradePool", Fields: []string{"version"}, Send: func(ctx context.Context) (apply.Receipt, error) {
				return c.postPoolUpgrade(ctx, t.ID, version)
			}}, nil
		})
		return job, check.Args(func(v check.V) { checkVersion(v, a.Version) })
	}}
}

func (c *Client) deletePool() apply.Verb[struct{}] {
	const name = "DeletePool"
	return apply.Verb[struct{}]{Kind: poolKind, Name: "delete", Job: func(t apply.Target, _ struct{}) (apply.Job, error) {
		kind := c.pools()
		kind.Get = func(ctx context.Context, run *apply.Run, _ *Pool) (*k8s.Pool, error) {
			w, err := c.watchPool(ctx, run, t.ID)
			if elsewhere, ok := errors.AsType[*apply.ElsewhereError](err); ok { // which is not "gone"
				return nil, check.Invalid("poolID", "is a pool of another cluster, %s", elsewhere.ClusterID)
			}
			if err == nil && w.Status == k8s.PoolStatusDeleted {
				return nil, apply.NotFound(t.Kind, t.ID)
			}
			return w, err
		}
		return kind.Removal(func(_ context.Context, _ *apply.Run, w *k8s.Pool) (apply.State, *apply.Step, error) {
			return deletion(string(w.Status), name, func(ctx context.Context) (apply.Receipt, error) {
				_, err := call(ctx, c, transport.Repeatable, name, c.k8s.DeletePool, &k8s.DeletePoolRequest{PoolID: t.ID}, wholePool)
				return apply.Receipt{State: apply.State{Word: string(k8s.PoolStatusDeleting)}}, err
			})
		}), nil
	}}
}
