package kapsule_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/conformance"
	"github.com/clusterkit/clusterkit/internal/testkit"
	"github.com/clusterkit/clusterkit/kapsule"
	"github.com/clusterkit/clusterkit/kapsule/kapsuletest"
)

type (
	fake      = *kapsuletest.Server
	client    = *kapsule.Client
	operation = *clusterkit.Operation
	env       = conformance.Env[fake, client]
	verb      = conformance.Verb[fake, client]
	scene     = conformance.Case[client]
)

func TestConformance(t *testing.T) { service().Run(t) }
func FuzzTokens(f *testing.F)      { service().FuzzTokens(f) }
func FuzzReplies(f *testing.F)     { service().FuzzReplies(f) }
func BenchmarkGrowth(b *testing.B) { service().BenchmarkGrowth(b) }

func service() conformance.Service[fake, client] {
	return conformance.Service[fake, client]{
		Name:      "kapsule",
		NewServer: kapsuletest.NewServer,
		New:       kapsule.New,
		Kinds:     []conformance.Kind[fake, client]{poolKind(), clusterKind(), aclKind()},
		Verbs:     slices.Concat(poolVerbs(), nodeVerbs(), clusterVerbs()),
		Once:      []string{"CreateCluster", "CreatePool", "UpgradeCluster", "UpgradePool", "SetClusterType", "RebootNode", "ReplaceNode", "DeleteNode"},
		DeletePool: func(ctx context.Context, c client, clusterID, poolID string) (operation, error) {
			return c.DeletePool(ctx, clusterID, poolID, kapsule.DeletePoolOptions{})
		},
		Read: func(clusterID string) clusterkit.Request {
			return clusterkit.Request{Path: "/k8s/v1/regions/fr-par/clusters/" + clusterID}
		},
	}
}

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

func poolKind() conformance.Spec[fake, client, kapsule.Pool] {
	taints := []kapsule.Taint{{Key: "z", Value: "1", Effect: "NoExecute"}, {Key: "a", Effect: "NoSchedule"}}
	return conformance.Spec[fake, client, kapsule.Pool]{
		Name: "pool", Ensure: client.EnsurePool, Plan: client.PlanPool,
		Read: func(ctx context.Context, c client, clusterID, id string) (kapsule.Pool, error) {
			info, err := c.GetPool(ctx, clusterID, id)
			if err != nil {
				return kapsule.Pool{}, err
			}
			return info.Spec, nil
		},
		Small: kapsule.Pool{Name: "small", NodeType: "DEV1-M", Size: new(1)},
		Full: []kapsule.Pool{{
			Name: "full", NodeType: "PRO2-S", Size: new(2), MinSize: new(1), MaxSize: new(4), Autoscaling: new(true), Autohealing: new(true),
			Tags: []string{"a=b"}, KubeletArgs: map[string]string{"maxPods": "50"}, Labels: map[string]string{"c": "d"},
			Taints: taints, StartupTaints: taints, UpgradePolicy: &kapsule.PoolUpgradePolicy{MaxUnavailable: new(0), MaxSurge: new(2)},
			ContainerRuntime: "containerd", RootVolumeType: kapsule.VolumeSBS15K, RootVolumeSizeInGB: new(50), Zone: "fr-par-2", Region: "fr-par",
			PlacementGroupID: "fr-par-2/" + network, SecurityGroupID: network, PublicIPDisabled: new(true), WaitForPoolReady: new(false),
		}},
		Awkward: func(text string) kapsule.Pool {
			return kapsule.Pool{
				Name: text, NodeType: "DEV1-M", Size: new(1), Tags: []string{text},
				Labels: map[string]string{text: text}, Taints: []kapsule.Taint{{Key: text, Value: text}},
			}
		},
		Generate: func(t *rapid.T) kapsule.Pool {
			return kapsule.Pool{
				Name:          "web",
				NodeType:      conformance.Rarely(t, conformance.Pick(t, "DEV1-M", "dev1_m"), "GP1-XS"),
				Size:          new(conformance.Pick(t, 0, 1, 3)),
				MinSize:       conformance.Maybe(t, 0),
				MaxSize:       conformance.Maybe(t, 2, 5),
				Autoscaling:   conformance.Maybe(t, true, false),
				Autohealing:   conformance.Maybe(t, true, false),
				Tags:          conformance.Pick(t, nil, []string{}, []string{"a", "b"}, []string{"b", "a"}),
				KubeletArgs:   conformance.Pick(t, nil, map[string]string{}, map[string]string{"maxPods": "007"}),
				Labels:        conformance.Pick(t, nil, map[string]string{}, map[string]string{"a": ""}, map[string]string{"b": "no"}),
				Taints:        conformance.Pick(t, nil, []kapsule.Taint{}, taints, taints[1:]),
				StartupTaints: conformance.Pick(t, nil, []kapsule.Taint{}, taints),
				UpgradePolicy: conformance.Maybe(t, kapsule.PoolUpgradePolicy{MaxSurge: new(2)}, kapsule.PoolUpgradePolicy{MaxUnavailable: new(3)}),
			}
		},
	}
}

func clusterKind() conformance.Spec[fake, client, kapsule.Cluster] {
	oidc := kapsule.ClusterOpenIDConnectConfig{
		IssuerURL: "https://sso.example.com/", ClientID: "k8s", UsernameClaim: new("email"), UsernamePrefix: new("-"),
		GroupsClaims: []string{"groups"}, GroupsPrefix: new("sso:"), RequiredClaims: []string{"a=b"},
	}
	autoscaler := kapsule.ClusterAutoscalerConfig{
		DisableScaleDown: new(true), ScaleDownDelayAfterAdd: "1h", ScaleDownUnneededTime: "90s", Estimator: "binpacking", Expander: "price",
		IgnoreDaemonsetsUtilization: new(true), BalanceSimilarNodeGroups: new(true), ExpendablePodsPriorityCutoff: new(0),
		ScaleDownUtilizationThreshold: new(0.123456789), MaxGracefulTerminationSec: new(0), SkipNodesWithLocalStorage: new(false), LogLevel: new(0),
	}
	upgrade := kapsule.ClusterAutoUpgrade{Enable: new(true), MaintenanceWindowStartHour: new(3), MaintenanceWindowDay: "sunday"}
	return conformance.Spec[fake, client, kapsule.Cluster]{
		Name: "cluster", Ensure: client.EnsureCluster, Plan: client.PlanCluster,
		Read: func(ctx context.Context, c client, _, id string) (kapsule.Cluster, error) {
			info, err := c.GetCluster(ctx, id)
			if err != nil {
				return kapsule.Cluster{}, err
			}
			return info.Spec, nil
		},
		Full: []kapsule.Cluster{{
			Name: "full", Description: new("all"), Type: kapsule.TypeKapsule, Version: "1.34", CNI: kapsule.CNICalico, Tags: []string{"a"},
			ProjectID: network, Region: "fr-par", PrivateNetworkID: network,
			PodCIDR: "10.64.0.0/16", ServiceCIDR: "10.96.0.0/20", ServiceDNSIP: "10.96.0.10",
			FeatureGates: []string{"ImageVolume"}, AdmissionPlugins: []string{"AlwaysPullImages"}, APIServerCertSANs: []string{"k8s.example.com"},
			AutoscalerConfig: &autoscaler, AutoUpgrade: &upgrade, OpenIDConnectConfig: &oidc,
			UpgradePools: new(true), DeleteAdditionalResources: new(true),
		}},
		Awkward: func(text string) kapsule.Cluster {
			spec := smallCluster(text)
			spec.Description, spec.Tags = &text, []string{text}
			return spec
		},
		Generate: func(t *rapid.T) kapsule.Cluster {
			spec := smallCluster("apps")
			spec.Version = conformance.Rarely(t, conformance.Pick(t, "1.35", "1.35.3"), "1.36")
			spec.Type = conformance.Rarely(t, "", kapsule.TypeKapsuleDedicated4)
			spec.Description = conformance.Maybe(t, "", "x")
			spec.Tags = conformance.Pick(t, nil, []string{}, []string{"a"})
			spec.AutoscalerConfig = conformance.Maybe(t, autoscaler, kapsule.ClusterAutoscalerConfig{ScaleDownDelayAfterAdd: "60m", LogLevel: new(4)})
			spec.AutoUpgrade = conformance.Maybe(t, upgrade, kapsule.ClusterAutoUpgrade{Enable: new(false)}, kapsule.ClusterAutoUpgrade{MaintenanceWindowStartHour: new(0)})
			spec.OpenIDConnectConfig = conformance.Maybe(t, oidc, kapsule.ClusterOpenIDConnectConfig{IssuerURL: "https://other.example.com", ClientID: "c", GroupsClaims: []string{}})
			return spec
		},
	}
}

func aclKind() conformance.Spec[fake, client, kapsule.ACL] {
	rules := []kapsule.ACLRule{{IP: "203.0.113.7/24", Description: "office"}, {ScalewayRanges: true}, {IP: "198.51.100.1"}, {IP: "2001:db8::/32"}}
	return conformance.Spec[fake, client, kapsule.ACL]{
		Name: "acl", Ensure: client.EnsureACL, Plan: client.PlanACL,
		Read: func(ctx context.Context, c client, clusterID, _ string) (kapsule.ACL, error) {
			info, err := c.GetACL(ctx, clusterID)
			if err != nil {
				return kapsule.ACL{}, err
			}
			return info.Spec, nil
		},
		Full: []kapsule.ACL{{ACLRules: rules, Region: "fr-par"}, {NoIPAllowed: true}},
		Awkward: func(text string) kapsule.ACL {
			return kapsule.ACL{ACLRules: []kapsule.ACLRule{{IP: "10.0.0.0/8", Description: text}}}
		},
		Generate: func(t *rapid.T) kapsule.ACL {
			some := rapid.Permutation(rules).Draw(t, "rules")[:rapid.IntRange(1, len(rules)).Draw(t, "count")]
			return conformance.Pick(t, kapsule.ACL{ACLRules: some}, kapsule.ACL{}, kapsule.ACL{NoIPAllowed: true})
		},
		Derived: []string{"aclRules", "noIpAllowed"}, // two views of one list
	}
}
