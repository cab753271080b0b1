package kapsule

import (
	"context"
	"net/http"
	"slices"

	"github.com/scaleway/scaleway-sdk-go/api/k8s/v1"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/transport"
	"github.com/clusterkit/clusterkit/internal/wait"
)

// clusters describes the kind. withPools makes "done" wait for the pools' upgrades.
func (c *Client) clusters(withPools bool) apply.Kind[Cluster, *k8s.Cluster] {
	kind := apply.Kind[Cluster, *k8s.Cluster]{
		Engine: c.engine,
		Name:   apply.ClusterKind,
		Rules: func(spec *Cluster, v check.V) {
			spec.check(v)
			c.checkRegion(v, spec.Region, "")
		},
		Locate: func(spec *Cluster) (string, string) { return "", spec.Name },
		Find: func(ctx context.Context, _ *apply.Run, want *Cluster) (*k8s.Cluster, error) {
			return c.readClusterNamed(ctx, want.ProjectID, want.Name)
		},
		Get: func(ctx context.Context, run *apply.Run, _ *Cluster) (*k8s.Cluster, error) {
			return c.readCluster(ctx, run.Target().ID)
		},
		Describe: func(w *k8s.Cluster) (string, *Cluster) { return w.ID, clusterSpec(w) },
		Send:     c.postCluster,
		Diff:     c.diffCluster,
		State:    func(_ context.Context, _ *apply.Run, w *k8s.Cluster) (apply.State, error) { return clusterState(w) },
	}
	if withPools {
		kind.Verify = func(ctx context.Context, run *apply.Run, w *k8s.Cluster) (apply.State, error) {
			return c.poolsUpgraded(ctx, run, w, run.Tried(upgradeCluster))
		}
	}
	return kind
}

// clusterState takes pool_required as settled: a cluster without pools never gets to ready.
func clusterState(w *k8s.Cluster) (apply.State, error) {
	state := apply.State{Word: string(w.Status)}
	switch w.Status {
	case k8s.ClusterStatusReady, k8s.ClusterStatusPoolRequired:
		state.Settled = true
	case k8s.ClusterStatusLocked, k8s.ClusterStatusDeleting, k8s.ClusterStatusDeleted:
		return state, apply.Failed(state.Word, "cluster %s is %s", w.ID, w.Status)
	default:
	}
	return state, nil
}

// watchCluster reads the cluster of a pool or an ACL.
func (c *Client) watchCluster(ctx context.Context, run *apply.Run) (*k8s.Cluster, error) {
	return wait.Share(ctx, run.Visit(), "cluster", func(ctx context.Context) (*k8s.Cluster, error) {
		return c.readCluster(ctx, run.Target().Cluster)
	})
}

// poolsUpgraded is needed because the cluster is ready again before its pools
// begin. With level, every pool must have the cluster's version too.
func (c *Client) poolsUpgraded(ctx context.Context, run *apply.Run, cluster *k8s.Cluster, level bool) (apply.State, error) {
	state := apply.State{Word: string(cluster.Status), Settled: true}
	pools, err := c.readPools(ctx, cluster.ID, ListPoolsOptions{})
	if err != nil {
		return state, err
	}
	nodes, err := c.readNodesByPool(ctx, cluster.ID)
	if err != nil {
		return state, err
	}
	for _, pool := range pools {
		if pool.Status == k8s.PoolStatusDeleting {
			continue
		}
		s, err := poolDone(pool, nodes[pool.ID])
		if err != nil {
			return state, err
		}
		state.Ready, state.Desired = state.Ready+s.Ready, state.Desired+s.Desired
		if !s.Settled {
			state.Settled, state.Message = false, "pool "+pool.Name+" is "+s.Word
		}
	}
	behind := slices.IndexFunc(pools, func(p *k8s.Pool) bool {
		return p.Version != cluster.Version && p.Status != k8s.PoolStatusDeleting
	})
	if !state.Settled || behind < 0 || !level {
		return state, nil
	}
	if state.Settled = false; run.Overdue(apply.Patience) {
		return state, apply.Failed("", "the upgrade was accepted, but pool %s stays at version %s", pools[behind].Name, pools[behind].Version)
	}
	return state, nil
}

type upgradeArgs struct {
	Version string `json:"version,omitempty"`
	Pools   bool   `json:"pools,omitempty"`
}

func (c *Client) upgradeCluster() apply.Verb[upgradeArgs] {
	return apply.Verb[upgradeArgs]{Kind: apply.ClusterKind, Name: "upgrade", Job: func(t apply.Target, a upgradeArgs) (apply.Job, error) {
		kind := c.clusters(false)
		if a.Pools {
			kind.Verify = func(ctx context.Context, run *apply.Run, w *k8s.Cluster) (apply.State, error) {
				return c.poolsUpgraded(ctx, run, w, true)
			}
		}
		job := kind.Toward(func(ctx context.Context, run *apply.Run, w *k8s.Cluster) (*apply.Step, error) {
			switch order := apply.CompareVersions(a.Version, w.Version); {
			case order < 0:
				return nil, apply.NotAllowed("%s: version is %s, and cannot be lowered to %s", t, w.Version, a.Version)
			case order == 0 && a.Pools && !run.Tried(upgradeCluster):
				return c.nextPoolUpgrade(ctx, w)
			case order == 0:
				return nil, nil
			case !run.Wrote():
				if err := c.checkUpgrade(ctx, a.Version, w); err != nil {
					return nil, err
				}
			}
			return &apply.Step{Name: upgradeCluster, Fields: []string{"version"}, Send: func(ctx context.Context) (apply.Receipt, error) {
				return c.postClusterUpgrade(ctx, t.ID, a.Version, a.Pools)
			}}, nil
		})
		return job, check.Args(func(v check.V) {
			v.Required("version", a.Version != "")
			checkVersion(v, a.Version)
		})
	}}
}

// nextPoolUpgrade brings along the pools of a control plane that was upgraded without them.
func (c *Client) nextPoolUpgrade(ctx context.Context, cluster *k8s.Cluster) (*apply.Step, error) {
	pools, err := c.readPools(ctx, cluster.ID, ListPoolsOptions{})
	pools = slices.DeleteFunc(pools, func(p *k8s.Pool) bool { return p.Status == k8s.PoolStatusDeleting })
	behind := slices.IndexFunc(pools, func(p *k8s.Pool) bool { return p.Version != cluster.Version })
	if err != nil || behind < 0 || slices.ContainsFunc(pools, func(p *k8s.Pool) bool { return p.Status != k8s.PoolStatusReady }) {
		return nil, err
	}
	return &apply.Step{Name: "UpgradePool " + pools[behind].ID, Send: func(ctx context.Context) (apply.Receipt, error) {
		_, err := c.postPoolUpgrade(ctx, pools[behind].ID, cluster.Version)
		return apply.Receipt{}, err
	}}, nil
}

type typeArgs struct {
	Type ClusterType `json:"type"`
}

func (c *Client) setClusterType() apply.Verb[typeArgs] {
	return apply.Verb[typeArgs]{Kind: apply.ClusterKind, Name: "setType", Job: func(t apply.Target, a typeArgs) (apply.Job, error) {
		job := c.clusters(false).Toward(func(ctx context.Context, run *apply.Run, w *k8s.Cluster) (*apply.Step, error) {
			if w.Type == string(a.Type) {
				return nil, nil
			}
			if !run.Wrote() {
				if err := c.checkType(ctx, a.Type, w); err != nil {
					return nil, err
				}
			}
			return &apply.Step{Name: setClusterType, Fields: []string{"type"}, Send: func(ctx context.Context) (apply.Receipt, error) {
				return c.postClusterType(ctx, t.ID, a.Type)
			}}, nil
		})
		return job, check.Args(func(v check.V) { v.Required("type", a.Type != "") })
	}}
}

func (c *Client) resetAdminToken() apply.Verb[struct{}] {
	const name = "ResetClusterAdminToken"
	return apply.Verb[struct{}]{Kind: apply.ClusterKind, Name: "resetAdminToken", Job: func(t apply.Target, _ struct{}) (apply.Job, error) {
		return c.clusters(false).Toward(func(_ context.Context, run *apply.Run, _ *k8s.Cluster) (*apply.Step, error) {
			if run.Accepted(name) {
				return nil, nil
			}
			// Twice does what once does: the earlier tokens stop working.
			return &apply.Step{Name: name, Send: func(ctx context.Context) (apply.Receipt, error) {
				req := clusterkit.Request{Action: name, Method: http.MethodPost, Path: c.clusterPath(t.ID, "reset-admin-token"), Body: struct{}{}, Idempotent: true}
				return apply.Receipt{}, c.do(ctx, req, nil, false)
			}}, nil
		}), nil
	}}
}

type deleteArgs struct {
	Additional bool `json:"additional,omitempty"`
}

func (c *Client) deleteCluster() apply.Verb[deleteArgs] {
	const name = "DeleteCluster"
	return apply.Verb[deleteArgs]{Kind: apply.ClusterKind, Name: "delete", Job: func(t apply.Target, a deleteArgs) (apply.Job, error) {
		kind := c.clusters(false)
		kind.Get = func(ctx context.Context, _ *apply.Run, _ *Cluster) (*k8s.Cluster, error) {
			w, err := c.readCluster(ctx, t.ID)
			if err == nil && w.Status == k8s.ClusterStatusDeleted {
				return nil, apply.NotFound(t.Kind, t.ID)
			}
			return w, err
		}
		return kind.Removal(func(_ context.Context, _ *apply.Run, w *k8s.Cluster) (apply.State, *apply.Step, error) {
			return deletion(string(w.Status), name, func(ctx context.Context) (apply.Receipt, error) {
				req := &k8s.DeleteClusterRequest{ClusterID: t.ID, WithAdditionalResources: a.Additional}
				return clusterReceipt(call(ctx, c, transport.Repeatable, name, c.k8s.DeleteCluster, req, wholeCluster))
			})
		}), nil
	}}
}

// deletion does not wait for a cluster or pool to settle: Scaleway deletes them in any state.
func deletion(status, name string, send func(context.Context) (apply.Receipt, error)) (apply.State, *apply.Step, error) {
	if status == string(k8s.ClusterStatusDeleting) {
		return apply.State{Word: status}, nil, nil
	}
	return apply.State{Word: status, Settled: true}, &apply.Step{Name: name, Send: send}, nil
}
