package cce_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/cce"
	"github.com/clusterkit/clusterkit/cce/ccetest"
	"github.com/clusterkit/clusterkit/internal/testkit"
	"github.com/clusterkit/clusterkit/internal/testkit/conformance"
)

type checker = func(context.Context) error

func resuming(token string) clusterkit.ApplyOptions {
	return clusterkit.ApplyOptions{AllowShrink: true, AllowDisruption: true, Resume: token}
}

// ensuring is the scene of an Ensure, which is done when its plan is empty and the other check passes.
func ensuring[S any](e env, spec S, ensure func(client, context.Context, S, clusterkit.ApplyOptions) (operation, error),
	plan func(client, context.Context, S) (clusterkit.Plan, error), also checker,
) scene {
	return scene{
		Again: func(ctx context.Context, c client, token string) (operation, error) {
			return ensure(c, ctx, spec, resuming(token))
		},
		Check: func(ctx context.Context) error {
			return errors.Join(conformance.InLine(plan(e.Client, ctx, spec)), also(ctx))
		},
	}
}

// settled makes a change of the scene's, and lets the fake finish it at once.
func settled(t *testing.T, e env) func(operation, error) string {
	return func(op operation, err error) string {
		testkit.Is(t, err, nil)
		e.Server.Settle()
		return testkit.Must(op.Poll(t.Context()))(t).ResourceID
	}
}

func unless(ok bool, err error, got any) error {
	if err == nil && !ok {
		return fmt.Errorf("it is %+v", got)
	}
	return err
}

func poolVerbs() []verb {
	scale := func(size int) func(*testing.T, env) scene {
		return func(_ *testing.T, e env) scene {
			id := e.Server.AddPool(e.ClusterID, "web", 2)
			return scene{Check: e.Pool("web", size), Call: func(ctx context.Context, c client) (operation, error) {
				return c.ScaleNodePool(ctx, e.ClusterID, id, size, manually)
			}}
		}
	}
	return []verb{
		{Name: "CreateNodePool", Prepare: func(_ *testing.T, e env) scene {
			spec := smallPool(e.ClusterID, "web", 2)
			s := ensuring(e, spec, client.EnsureNodePool, client.PlanNodePool, e.Pool("web", 2))
			s.Call = func(ctx context.Context, c client) (operation, error) { return c.CreateNodePool(ctx, spec) }
			return s
		}},
		{Name: "EnsureNodePool", Prepare: func(_ *testing.T, e env) scene {
			e.Server.AddPool(e.ClusterID, "web", 1)
			spec := cce.NodePool{ClusterID: e.ClusterID, Name: "web", InitialNodeCount: new(2), Labels: map[string]string{"a": "b"}}
			spec.ExtensionScaleGroups = []cce.ExtensionScaleGroup{group("b", "cn-north-4b")}
			return ensuring(e, spec, client.EnsureNodePool, client.PlanNodePool, e.Pool("web", 2))
		}},
		{Name: "UpdateNodePool", Prepare: func(_ *testing.T, e env) scene {
			id := e.Server.AddPool(e.ClusterID, "web", 1)
			return scene{Check: e.Pool("renamed", 1), Again: func(ctx context.Context, c client, token string) (operation, error) {
				return c.UpdateNodePool(ctx, e.ClusterID, id, cce.NodePool{Name: "renamed"}, resuming(token))
			}}
		}},
		{Name: "ScaleNodePool up", Prepare: scale(3)},
		{Name: "ScaleNodePool to zero", Prepare: scale(0)},
		{Name: "UpgradeNodePool", Prepare: func(t *testing.T, e env) scene {
			id := e.Server.AddPool(e.ClusterID, "web", 1)
			testkit.Must(e.Client.UpdateNodePool(t.Context(), e.ClusterID, id, cce.NodePool{OS: ubuntu}, safely))(t)
			return scene{Check: nodeIs(e, e.NodeIDs(t, id)[0], func(n cce.NodeInfo) bool { return n.Spec.OS == ubuntu }), Call: func(ctx context.Context, c client) (operation, error) {
				return c.UpgradeNodePool(ctx, e.ClusterID, id, cce.UpgradeNodePoolOptions{})
			}}
		}},
		{Name: "RemoveNodes", Prepare: func(t *testing.T, e env) scene {
			id := e.Server.AddPool(e.ClusterID, "web", 3)
			nodes := e.NodeIDs(t, id)[:2]
			return scene{Check: e.Pool("web", 1), Call: func(ctx context.Context, c client) (operation, error) {
				return c.RemoveNodes(ctx, e.ClusterID, id, nodes, clusterkit.RemoveOptions{})
			}}
		}},
		{Name: "DeleteNodePool", Prepare: func(_ *testing.T, e env) scene {
			id := e.Server.AddPool(e.ClusterID, "web", 1)
			return scene{Check: e.Pool("web", -1), Call: func(ctx context.Context, c client) (operation, error) {
				return c.DeleteNodePool(ctx, e.ClusterID, id, cce.DeleteNodePoolOptions{})
			}}
		}},
	}
}

// nodeIs checks that the cluster has just one node, with this ID unless that is empty, active and as want accepts.
func nodeIs(e env, id string, want func(cce.NodeInfo) bool) checker {
	return func(ctx context.Context) error {
		nodes, err := e.Client.ListNodes(ctx, e.ClusterID, cce.ListNodesOptions{})
		return unless(len(nodes) == 1 && (id == "" || nodes[0].ID == id) && nodes[0].State == "Active" && want(nodes[0]), err, nodes)
	}
}

func nodeVerbs() []verb {
	named := func(name string) func(cce.NodeInfo) bool { return func(n cce.NodeInfo) bool { return n.Name == name } }
	member := func(t *testing.T, e env) string { return e.NodeIDs(t, e.Server.AddPool(e.ClusterID, "web", 1))[0] }
	attached := func(t *testing.T, e env) string {
		return settled(t, e)(e.Client.CreateNodeAttach(t.Context(), smallAttach(e.ClusterID)))
	}
	return []verb{
		{Name: "CreateNode", Prepare: func(_ *testing.T, e env) scene {
			return scene{Repeats: true, Check: nodeIs(e, "", named("single")), Call: func(ctx context.Context, c client) (operation, error) {
				return c.CreateNode(ctx, smallNode(e.ClusterID, "single"))
			}}
		}},
		{Name: "UpdateNode", Prepare: func(t *testing.T, e env) scene {
			id := member(t, e)
			return scene{Check: nodeIs(e, id, named("renamed")), Again: func(ctx context.Context, c client, token string) (operation, error) {
				return c.UpdateNode(ctx, e.ClusterID, id, cce.Node{Name: "renamed"}, resuming(token))
			}}
		}},
		{Name: "DeleteNode", Prepare: func(t *testing.T, e env) scene {
			id := member(t, e)
			return scene{Check: e.Pool("web", 0), Call: func(ctx context.Context, c client) (operation, error) {
				return c.DeleteNode(ctx, e.ClusterID, id, cce.DeleteNodeOptions{})
			}}
		}},
		{Name: "ResetNode", Prepare: func(t *testing.T, e env) scene {
			id := member(t, e)
			return scene{Repeats: true, Check: e.Pool("web", 1), Again: func(ctx context.Context, c client, token string) (operation, error) {
				return c.ResetNode(ctx, e.ClusterID, id, cce.NodeAttach{}, resuming(token))
			}}
		}},
		{Name: "CreateNodeAttach", Prepare: func(_ *testing.T, e env) scene {
			s := ensuring(e, smallAttach(e.ClusterID), client.EnsureNodeAttach, client.PlanNodeAttach, nodeIs(e, "", named("attached")))
			s.Call = func(ctx context.Context, c client) (operation, error) {
				return c.CreateNodeAttach(ctx, smallAttach(e.ClusterID))
			}
			return s
		}},
		{Name: "EnsureNodeAttach", Prepare: func(t *testing.T, e env) scene {
			spec := smallAttach(e.ClusterID)
			spec.OS, spec.Name = ubuntu, "renamed"
			return ensuring(e, spec, client.EnsureNodeAttach, client.PlanNodeAttach, nodeIs(e, attached(t, e), named("renamed")))
		}},
		{Name: "UpdateNodeAttach", Prepare: func(t *testing.T, e env) scene {
			id := attached(t, e)
			return scene{Repeats: true, Check: nodeIs(e, id, named("attached")), Again: func(ctx context.Context, c client, token string) (operation, error) {
				return c.UpdateNodeAttach(ctx, e.ClusterID, id, cce.NodeAttach{Labels: map[string]string{"a": "b"}}, resuming(token))
			}}
		}},
		{Name: "DeleteNodeAttach", Prepare: func(t *testing.T, e env) scene {
			id := member(t, e)
			return scene{Check: e.Pool("web", 0), Call: func(ctx context.Context, c client) (operation, error) {
				return c.DeleteNodeAttach(ctx, e.ClusterID, id, cce.DeleteNodeAttachOptions{})
			}}
		}},
	}
}

func addonVerbs() []verb {
	runs := func(e env, template, version string) checker {
		return func(ctx context.Context) error {
			info, err := e.Client.FindAddon(ctx, e.ClusterID, template)
			return unless(err == nil && info.State == "running" && info.Spec.Version == version, err, info)
		}
	}
	coredns := func(t *testing.T, e env) string {
		return testkit.Must(e.Client.FindAddon(t.Context(), e.ClusterID, "coredns"))(t).ID
	}
	return []verb{
		{Name: "CreateAddon", Prepare: func(_ *testing.T, e env) scene {
			spec := cce.Addon{ClusterID: e.ClusterID, TemplateName: "autoscaler"}
			s := ensuring(e, spec, client.EnsureAddon, client.PlanAddon, runs(e, "autoscaler", "1.31.8"))
			s.Call = func(ctx context.Context, c client) (operation, error) { return c.CreateAddon(ctx, spec) }
			return s
		}},
		{Name: "EnsureAddon", Prepare: func(_ *testing.T, e env) scene {
			spec := cce.Addon{ClusterID: e.ClusterID, TemplateName: "coredns", Values: flatValues()}
			return ensuring(e, spec, client.EnsureAddon, client.PlanAddon, runs(e, "coredns", "1.29.4"))
		}},
		{Name: "UpdateAddon", Prepare: func(t *testing.T, e env) scene {
			id := coredns(t, e)
			return scene{Check: runs(e, "coredns", "1.30.33"), Again: func(ctx context.Context, c client, token string) (operation, error) {
				return c.UpdateAddon(ctx, e.ClusterID, id, cce.Addon{Version: "1.30.33"}, resuming(token))
			}}
		}},
		{Name: "DeleteAddon", Prepare: func(t *testing.T, e env) scene {
			id := coredns(t, e)
			return scene{
				Call: func(ctx context.Context, c client) (operation, error) {
					return c.DeleteAddon(ctx, e.ClusterID, id, cce.DeleteAddonOptions{})
				},
				Check: func(ctx context.Context) error { return conformance.Gone(e.Client.GetAddon(ctx, e.ClusterID, id)) },
			}
		}},
	}
}

// clusterIs checks that the cluster has settled in this phase, as want accepts.
func clusterIs(e env, phase string, want func(cce.Cluster) bool) checker {
	return func(ctx context.Context) error {
		info, err := e.Client.GetCluster(ctx, e.ClusterID)
		return unless(err == nil && info.State == phase && want(info.Spec), err, info)
	}
}

func clusterVerbs() []verb {
	always := func(cce.Cluster) bool { return true }
	return []verb{
		{Name: "CreateCluster", Prepare: func(_ *testing.T, e env) scene {
			s := ensuring(e, smallCluster("apps"), client.EnsureCluster, client.PlanCluster, func(ctx context.Context) error {
				info, err := e.Client.FindCluster(ctx, "apps")
				return unless(err == nil && info.State == "Available", err, info)
			})
			s.Call = func(ctx context.Context, c client) (operation, error) {
				return c.CreateCluster(ctx, smallCluster("apps"))
			}
			return s
		}},
		{Name: "EnsureCluster", Prepare: func(t *testing.T, e env) scene {
			spec := cce.Cluster{
				Name: testkit.Must(e.Client.GetCluster(t.Context(), e.ClusterID))(t).Spec.Name, Tags: map[string]string{"a": "b"},
				ContainerNetworkCIDR: "172.16.0.0/16,172.17.0.0/16", Hibernate: new(true),
			}
			return ensuring(e, spec, client.EnsureCluster, client.PlanCluster, clusterIs(e, "Hibernation", always))
		}},
		{Name: "UpdateCluster", Prepare: func(_ *testing.T, e env) scene {
			spec := cce.Cluster{ComponentConfigurations: []cce.ClusterComponentConfiguration{{Name: "kube-scheduler", Configurations: json.RawMessage(`[{"name":"kube-api-qps","value":200}]`)}}}
			spec.Alias = "renamed"
			return scene{
				Again: func(ctx context.Context, c client, token string) (operation, error) {
					return c.UpdateCluster(ctx, e.ClusterID, spec, resuming(token))
				},
				Check: clusterIs(e, "Available", func(c cce.Cluster) bool { return c.Alias == "renamed" }),
			}
		}},
		{Name: "ResizeCluster", Prepare: func(_ *testing.T, e env) scene {
			return scene{
				Call: func(ctx context.Context, c client) (operation, error) {
					return c.ResizeCluster(ctx, e.ClusterID, "cce.s2.xlarge", cce.ResizeClusterOptions{})
				},
				Check: clusterIs(e, "Available", func(c cce.Cluster) bool { return c.FlavorID == "cce.s2.xlarge" }),
			}
		}},
		{Name: "HibernateCluster", Prepare: func(_ *testing.T, e env) scene {
			return scene{Check: clusterIs(e, "Hibernation", always), Call: func(ctx context.Context, c client) (operation, error) {
				return c.HibernateCluster(ctx, e.ClusterID)
			}}
		}},
		{Name: "WakeCluster", Prepare: func(_ *testing.T, e env) scene {
			e.Server.SetState(e.ClusterID, "Hibernation")
			return scene{Check: clusterIs(e, "Available", always), Call: func(ctx context.Context, c client) (operation, error) {
				return c.WakeCluster(ctx, e.ClusterID)
			}}
		}},
		{Name: "BindClusterEIP", Prepare: func(_ *testing.T, e env) scene {
			return scene{
				Repeats: true, // a second call cannot tell the first one's EIP from another
				Call:    func(ctx context.Context, c client) (operation, error) { return c.BindClusterEIP(ctx, e.ClusterID, key) },
				Check:   clusterIs(e, "Available", func(c cce.Cluster) bool { return *c.EIP == ccetest.EIPAddress(key) }),
			}
		}},
		{Name: "UnbindClusterEIP", Prepare: func(t *testing.T, e env) scene {
			settled(t, e)(e.Client.BindClusterEIP(t.Context(), e.ClusterID, key))
			return scene{
				Call:  func(ctx context.Context, c client) (operation, error) { return c.UnbindClusterEIP(ctx, e.ClusterID) },
				Check: clusterIs(e, "Available", func(c cce.Cluster) bool { return *c.EIP == "" }),
			}
		}},
		{Name: "EnsureLogConfig", Prepare: func(_ *testing.T, e env) scene {
			return ensuring(e, cce.LogConfig{ClusterID: e.ClusterID, TTLInDays: new(3)}, client.EnsureLogConfig, client.PlanLogConfig, clusterIs(e, "Available", always))
		}},
		{Name: "UpgradeCluster", Prepare: func(_ *testing.T, e env) scene {
			e.Server.AddPool(e.ClusterID, "web", 1)
			spec := cce.ClusterUpgrade{ClusterID: e.ClusterID, TargetVersion: "v1.32", IsSnapshot: new(true), IsPostcheck: new(true)}
			upgraded := clusterIs(e, "Available", func(c cce.Cluster) bool { return c.ClusterVersion == "v1.32" })
			return scene{
				Again: func(ctx context.Context, c client, token string) (operation, error) {
					return c.UpgradeCluster(ctx, spec, resuming(token))
				},
				Check: func(ctx context.Context) error {
					return errors.Join(upgraded(ctx), e.Pool("web", 1)(ctx), unless(testkit.Count(e.Server, "CreatePostCheck") > 0, nil, "without a post-check"))
				},
			}
		}},
		{Name: "DeleteCluster", Prepare: func(_ *testing.T, e env) scene {
			return scene{
				Call: func(ctx context.Context, c client) (operation, error) {
					return c.DeleteCluster(ctx, e.ClusterID, cce.DeleteClusterOptions{})
				},
				Check: func(ctx context.Context) error { return conformance.Gone(e.Client.GetCluster(ctx, e.ClusterID)) },
			}
		}},
	}
}
