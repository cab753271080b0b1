package kapsule_test

import (
	"context"
	"strings"

	"pgregory.net/rapid"

	"github.com/clusterkit/clusterkit/internal/testkit/conformance"
	"github.com/clusterkit/clusterkit/kapsule"
)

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
			Version: "1.35", PrivateNetworkID: network, UserData: map[string]string{"cloud-init": "#cloud-config\n"}, MaxTerminationGracePeriod: "90s",
		}},
		Awkward: func(text string) kapsule.Pool {
			return kapsule.Pool{
				Name: text, NodeType: "DEV1-M", Size: new(1), Tags: []string{text},
				Labels: map[string]string{text: text}, UserData: map[string]string{strings.ReplaceAll(text, "..", "."): text}, Taints: []kapsule.Taint{{Key: text, Value: text}},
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

				MaxTerminationGracePeriod: conformance.Pick(t, "", "0s", "15m", "1h"),
			}
		},
		Derived: []string{"maxSize"}, // it rises with the size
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
