package kapsule_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/testkit"
	"github.com/clusterkit/clusterkit/internal/testkit/conformance"
	"github.com/clusterkit/clusterkit/kapsule"
)

func resuming(token string) clusterkit.ApplyOptions {
	return clusterkit.ApplyOptions{AllowShrink: true, AllowDisruption: true, Resume: token}
}

func ensuringPool(e env, spec kapsule.Pool) scene {
	return scene{
		Again: func(ctx context.Context, c client, token string) (operation, error) {
			return c.EnsurePool(ctx, spec, resuming(token))
		},
		Check: func(ctx context.Context) error {
			return errors.Join(e.Pool("web", *spec.Size)(ctx), conformance.InLine(e.Client.PlanPool(ctx, spec)))
		},
	}
}

func poolVerbs() []verb {
	web := func(e env, size int) kapsule.Pool {
		return kapsule.Pool{ClusterID: e.ClusterID, Name: "web", NodeType: "DEV1-M", Size: &size}
	}
	scale := func(size int) func(*testing.T, env) scene {
		return func(_ *testing.T, e env) scene {
			id := e.Server.AddPool(e.ClusterID, "web", 2)
			return scene{Check: e.Pool("web", size), Call: func(ctx context.Context, c client) (operation, error) {
				return c.ScalePool(ctx, e.ClusterID, id, size, manually)
			}}
		}
	}
	return []verb{
		{Name: "CreatePool", Prepare: func(_ *testing.T, e env) scene {
			s := ensuringPool(e, web(e, 2))
			s.Call = func(ctx context.Context, c client) (operation, error) { return c.CreatePool(ctx, web(e, 2)) }
			return s
		}},
		{Name: "EnsurePool", Prepare: func(_ *testing.T, e env) scene {
			e.Server.AddPool(e.ClusterID, "web", 1)
			spec := web(e, 3)
			spec.Labels, spec.Taints, spec.StartupTaints = map[string]string{"a": "b"}, []kapsule.Taint{{Key: "c"}}, []kapsule.Taint{{Key: "d"}}
			return ensuringPool(e, spec)
		}},
		{Name: "UpdatePool", Prepare: func(_ *testing.T, e env) scene {
			id := e.Server.AddPool(e.ClusterID, "web", 3)
			return scene{Check: e.Pool("web", 1), Again: func(ctx context.Context, c client, token string) (operation, error) {
				return c.UpdatePool(ctx, e.ClusterID, id, kapsule.Pool{Size: new(1)}, resuming(token))
			}}
		}},
		{Name: "ScalePool up", Prepare: scale(4)},
		{Name: "ScalePool to zero", Prepare: scale(0)},
		{Name: "UpgradePool", Prepare: func(t *testing.T, e env) scene {
			id := e.Server.AddPool(e.ClusterID, "web", 2)
			testkit.Done(e.Client.UpgradeCluster(t.Context(), e.ClusterID, "1.36.1", kapsule.UpgradeClusterOptions{}))(t)
			return scene{Check: replaced(t, e, id, e.NodeIDs(t, id)[0]), Call: func(ctx context.Context, c client) (operation, error) {
				return c.UpgradePool(ctx, e.ClusterID, id, "1.36", kapsule.UpgradePoolOptions{})
			}}
		}},
		{Name: "DeletePool", Prepare: func(_ *testing.T, e env) scene {
			id := e.Server.AddPool(e.ClusterID, "web", 2)
			return scene{Check: e.Pool("web", -1), Call: func(ctx context.Context, c client) (operation, error) {
				return c.DeletePool(ctx, e.ClusterID, id, kapsule.DeletePoolOptions{})
			}}
		}},
	}
}

// replaced checks that the pool is whole again, without the node.
func replaced(t *testing.T, e env, poolID, nodeID string) func(context.Context) error {
	size := len(e.NodeIDs(t, poolID))
	return func(ctx context.Context) error {
		return errors.Join(e.Pool("web", size)(ctx), conformance.Gone(e.Client.GetNode(ctx, e.ClusterID, nodeID)))
	}
}

func nodeVerbs() []verb {
	return []verb{
		{Name: "RemoveNodes", Prepare: func(t *testing.T, e env) scene {
			id := e.Server.AddPool(e.ClusterID, "web", 3)
			nodes := e.NodeIDs(t, id)[:2]
			return scene{Check: e.Pool("web", 1), Call: func(ctx context.Context, c client) (operation, error) {
				return c.RemoveNodes(ctx, e.ClusterID, id, nodes, clusterkit.RemoveOptions{})
			}}
		}},
		{Name: "RebootNode", Prepare: func(t *testing.T, e env) scene {
			node := e.NodeIDs(t, e.Server.AddPool(e.ClusterID, "web", 1))[0]
			return scene{Repeats: true, Check: e.Pool("web", 1), Call: func(ctx context.Context, c client) (operation, error) {
				return c.RebootNode(ctx, e.ClusterID, node, kapsule.RebootNodeOptions{})
			}}
		}},
		{Name: "ReplaceNode", Prepare: func(t *testing.T, e env) scene {
			id := e.Server.AddPool(e.ClusterID, "web", 2)
			node := e.NodeIDs(t, id)[0]
			return scene{Repeats: true, Check: replaced(t, e, id, node), Call: func(ctx context.Context, c client) (operation, error) {
				return c.ReplaceNode(ctx, e.ClusterID, node, kapsule.ReplaceNodeOptions{})
			}}
		}},
	}
}

// clusterIs checks that the one cluster of this name has settled as want accepts.
func clusterIs(e env, name string, want func(kapsule.Cluster) bool) func(context.Context) error {
	return func(ctx context.Context) error {
		info, err := e.Client.FindCluster(ctx, name)
		if err == nil && (!want(info.Spec) || info.State != "ready" && info.State != "pool_required") {
			return fmt.Errorf("the cluster is %+v", info)
		}
		return err
	}
}

func clusterVerbs() []verb {
	name := func(t *testing.T, e env) string {
		return testkit.Must(e.Client.GetCluster(t.Context(), e.ClusterID))(t).Spec.Name
	}
	return []verb{
		{Name: "CreateCluster", Prepare: func(_ *testing.T, e env) scene {
			return scene{
				Call: func(ctx context.Context, c client) (operation, error) {
					return c.CreateCluster(ctx, smallCluster("apps"))
				},
				Again: func(ctx context.Context, c client, token string) (operation, error) {
					return c.EnsureCluster(ctx, smallCluster("apps"), resuming(token))
				},
				Check: clusterIs(e, "apps", func(c kapsule.Cluster) bool { return c.Version == "1.35.3" }),
			}
		}},
		{Name: "EnsureCluster", Prepare: func(t *testing.T, e env) scene {
			e.Server.AddPool(e.ClusterID, "web", 1)
			spec := kapsule.Cluster{
				Name: name(t, e), CNI: kapsule.CNICilium, Version: "1.36", UpgradePools: new(true),
				Type: kapsule.TypeKapsuleDedicated8, Tags: []string{"a"},
			}
			return scene{
				Again: func(ctx context.Context, c client, token string) (operation, error) {
					return c.EnsureCluster(ctx, spec, resuming(token))
				},
				Check: func(ctx context.Context) error {
					return errors.Join(e.Pool("web", 1)(ctx), conformance.InLine(e.Client.PlanCluster(ctx, spec)))
				},
			}
		}},
		{Name: "UpdateCluster", Prepare: func(_ *testing.T, e env) scene {
			return scene{
				Again: func(ctx context.Context, c client, token string) (operation, error) {
					return c.UpdateCluster(ctx, e.ClusterID, kapsule.Cluster{Name: "renamed"}, resuming(token))
				},
				Check: clusterIs(e, "renamed", func(c kapsule.Cluster) bool { return c.Version == "1.35.3" }),
			}
		}},
		{Name: "UpgradeCluster", Prepare: func(t *testing.T, e env) scene {
			id := e.Server.AddPool(e.ClusterID, "web", 1)
			return scene{Check: replaced(t, e, id, e.NodeIDs(t, id)[0]), Call: func(ctx context.Context, c client) (operation, error) {
				return c.UpgradeCluster(ctx, e.ClusterID, "1.36", kapsule.UpgradeClusterOptions{UpgradePools: true})
			}}
		}},
		{Name: "SetClusterType", Prepare: func(t *testing.T, e env) scene {
			return scene{
				Call: func(ctx context.Context, c client) (operation, error) {
					return c.SetClusterType(ctx, e.ClusterID, kapsule.TypeKapsuleDedicated16)
				},
				Check: clusterIs(e, name(t, e), func(c kapsule.Cluster) bool { return c.Type == kapsule.TypeKapsuleDedicated16 }),
			}
		}},
		{Name: "ResetAdminToken", Prepare: func(t *testing.T, e env) scene {
			token := func() clusterkit.Secret {
				return testkit.Must(e.Client.Kubeconfig(t.Context(), e.ClusterID, kapsule.KubeconfigOptions{}))(t).Token
			}
			old := token()
			return scene{
				Repeats: true,
				Call:    func(ctx context.Context, c client) (operation, error) { return c.ResetAdminToken(ctx, e.ClusterID) },
				Check:   clusterIs(e, name(t, e), func(kapsule.Cluster) bool { return !token().Equal(old) }),
			}
		}},
		{Name: "EnsureACL", Prepare: func(_ *testing.T, e env) scene {
			spec := kapsule.ACL{ClusterID: e.ClusterID, ACLRules: []kapsule.ACLRule{{IP: "203.0.113.0/24"}}}
			return scene{
				Again: func(ctx context.Context, c client, token string) (operation, error) {
					return c.EnsureACL(ctx, spec, resuming(token))
				},
				Check: func(ctx context.Context) error { return conformance.InLine(e.Client.PlanACL(ctx, spec)) },
			}
		}},
		{Name: "DeleteCluster", Prepare: func(_ *testing.T, e env) scene {
			e.Server.AddPool(e.ClusterID, "web", 1)
			return scene{
				Call: func(ctx context.Context, c client) (operation, error) {
					return c.DeleteCluster(ctx, e.ClusterID, kapsule.DeleteClusterOptions{})
				},
				Check: func(ctx context.Context) error { return conformance.Gone(e.Client.GetCluster(ctx, e.ClusterID)) },
			}
		}},
	}
}
