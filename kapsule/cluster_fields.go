package kapsule

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/scaleway/scaleway-sdk-go/api/k8s/v1"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/shape"
)

const (
	inPlace  = clusterkit.InPlace
	disrupts = clusterkit.Disrupts
	replaces = clusterkit.NeedsReplacement

	updateCluster  = "UpdateCluster"
	setClusterType = "SetClusterType"
	upgradeCluster = "UpgradeCluster"
)

func clusterFields() apply.Table[Cluster] {
	const restarts = "restarts the API server"
	keepsOIDC := func(want, have *Cluster) bool {
		return !want.OpenIDConnectConfig.off() || have.OpenIDConnectConfig == nil
	}
	sameIssuer := apply.By(func(o ClusterOpenIDConnectConfig) string { return o.IssuerURL })
	duration := apply.By(parseDuration)
	return apply.Table[Cluster]{
		{Path: "name", Effect: disrupts, Call: updateCluster, Note: "deploys the control plane anew"},
		{Path: "description", Effect: inPlace, Call: updateCluster},
		{Path: "type", Effect: disrupts, EffectOf: typeEffect, Call: setClusterType, Note: "needs replacement between Kapsule and Kosmos"},
		{Path: "version", Effect: disrupts, EffectOf: versionEffect, Skip: hasVersion, Call: upgradeCluster, Note: "in place without upgradePools; cannot be lowered"},
		{Path: "cni", Effect: replaces},
		{Path: "tags", Effect: inPlace, Call: updateCluster, Same: apply.AnyOrder()},
		{Path: "projectId", Effect: replaces, Same: apply.AnyCase()},
		{Path: "region", Seen: apply.NotState},
		{Path: "privateNetworkId", Effect: replaces, Same: apply.By(bareID)},
		{Path: "podCidr", Effect: replaces, Same: apply.By(addressRange)},
		{Path: "serviceCidr", Effect: replaces, Same: apply.By(addressRange)},
		{Path: "serviceDnsIp", Effect: replaces, Same: apply.By(addressRange)},
		{Path: "featureGates", Effect: disrupts, Call: updateCluster, Same: apply.AnyOrder(), Note: restarts},
		{Path: "admissionPlugins", Effect: disrupts, Call: updateCluster, Same: apply.AnyOrder(), Note: restarts},
		{Path: "apiserverCertSans", Effect: disrupts, Call: updateCluster, Same: apply.AnyOrder(), Note: restarts},

		{Path: "autoscalerConfig.disableScaleDown", Effect: inPlace, Call: updateCluster},
		{Path: "autoscalerConfig.scaleDownDelayAfterAdd", Effect: inPlace, Call: updateCluster, Same: duration},
		{Path: "autoscalerConfig.scaleDownUnneededTime", Effect: inPlace, Call: updateCluster, Same: duration},
		{Path: "autoscalerConfig.estimator", Effect: inPlace, Call: updateCluster},
		{Path: "autoscalerConfig.expander", Effect: inPlace, Call: updateCluster},
		{Path: "autoscalerConfig.ignoreDaemonsetsUtilization", Effect: inPlace, Call: updateCluster},
		{Path: "autoscalerConfig.balanceSimilarNodeGroups", Effect: inPlace, Call: updateCluster},
		{Path: "autoscalerConfig.expendablePodsPriorityCutoff", Effect: inPlace, Call: updateCluster},
		// Scaleway keeps it as a float32.
		{Path: "autoscalerConfig.scaleDownUtilizationThreshold", Effect: inPlace, Call: updateCluster, Same: apply.By(func(f float64) float32 { return float32(f) })},
		{Path: "autoscalerConfig.maxGracefulTerminationSec", Effect: inPlace, Call: updateCluster},
		{Path: "autoscalerConfig.skipNodesWithLocalStorage", Effect: inPlace, Call: updateCluster},
		{Path: "autoscalerConfig.logLevel", Effect: inPlace, Call: updateCluster},

		{Path: "autoUpgrade.enable", Effect: inPlace, Call: updateCluster},
		{Path: "autoUpgrade.maintenanceWindowStartHour", Effect: inPlace, Call: updateCluster},
		{Path: "autoUpgrade.maintenanceWindowDay", Effect: inPlace, Call: updateCluster},

		{Path: "openIdConnectConfig", Effect: disrupts, Call: updateCluster, Skip: keepsOIDC, Same: sameIssuer, Note: "an empty block turns OIDC off; any change " + restarts},
		{Path: "openIdConnectConfig.issuerUrl", Effect: disrupts, Call: updateCluster},
		{Path: "openIdConnectConfig.clientId", Effect: disrupts, Call: updateCluster},
		{Path: "openIdConnectConfig.usernameClaim", Effect: disrupts, Call: updateCluster},
		{Path: "openIdConnectConfig.usernamePrefix", Effect: disrupts, Call: updateCluster},
		{Path: "openIdConnectConfig.groupsClaims", Effect: disrupts, Call: updateCluster, Same: apply.AnyOrder()},
		{Path: "openIdConnectConfig.groupsPrefix", Effect: disrupts, Call: updateCluster},
		{Path: "openIdConnectConfig.requiredClaims", Effect: disrupts, Call: updateCluster, Same: apply.AnyOrder()},

		{Path: "upgradePools", Effect: disrupts, Seen: apply.Custom, Note: "upgrades the pools that are behind the control plane"},
		{Path: "deleteAdditionalResources", Seen: apply.NotState, Note: "ignored; see DeleteClusterOptions"},
	}
}

func parseDuration(text string) time.Duration {
	d, _ := time.ParseDuration(text) // Validate has seen it
	return d
}

func typeEffect(want, have *Cluster) clusterkit.Effect {
	if multicloud(want.Type) != multicloud(have.Type) {
		return replaces
	}
	return disrupts
}

// hasVersion takes a later patch as no difference where Scaleway installs them.
func hasVersion(want, have *Cluster) bool {
	order := apply.CompareVersions(want.Version, have.Version)
	automatic := shape.Value(cmp.Or(shape.Value(want.AutoUpgrade).Enable, shape.Value(have.AutoUpgrade).Enable))
	return order == 0 || automatic && order < 0 && minorOf(want.Version) == minorOf(have.Version)
}

func minorOf(version string) string {
	parts := strings.Split(version, ".")
	return strings.Join(parts[:min(2, len(parts))], ".")
}

func versionEffect(want, have *Cluster) clusterkit.Effect {
	switch {
	case apply.CompareVersions(want.Version, have.Version) < 0:
		return replaces
	case shape.Value(want.UpgradePools):
		return disrupts
	}
	return inPlace
}

func (c *Client) diffCluster(ctx context.Context, run *apply.Run, want *Cluster, live *k8s.Cluster) (apply.Diff, error) {
	have := clusterSpec(live)
	if !run.Wrote() {
		if err := c.checkClusterChange(ctx, want, live); err != nil {
			return nil, err
		}
	}
	// One PATCH carries all it can: each costs a minute of "updating".
	diff := clusterFields().Diff(want, have,
		apply.Call[Cluster]{Name: updateCluster, Send: func(ctx context.Context, patch *Cluster) (apply.Receipt, error) {
			return c.patchCluster(ctx, live.ID, patch, have)
		}},
		apply.Call[Cluster]{Name: setClusterType, Send: func(ctx context.Context, patch *Cluster) (apply.Receipt, error) {
			return c.postClusterType(ctx, live.ID, patch.Type)
		}},
		apply.Call[Cluster]{Name: upgradeCluster, Send: func(ctx context.Context, patch *Cluster) (apply.Receipt, error) {
			return c.postClusterUpgrade(ctx, live.ID, patch.Version, shape.Value(want.UpgradePools))
		}},
	)
	// An upgrade of the control plane takes its pools along.
	if !shape.Value(want.UpgradePools) || raises(want.Version, live.Version) || run.Tried(upgradeCluster) {
		return diff, nil
	}
	behind, err := c.diffPoolVersions(ctx, live)
	return append(diff, behind...), err
}

// raises reports whether want is set, and above have.
func raises(want, have string) bool { return want != "" && apply.CompareVersions(want, have) > 0 }

// diffPoolVersions upgrades the pools that are behind their control plane, one at a time.
func (c *Client) diffPoolVersions(ctx context.Context, cluster *k8s.Cluster) (apply.Diff, error) {
	pools, err := c.readPools(ctx, cluster.ID, ListPoolsOptions{})
	working := slices.IndexFunc(pools, func(p *k8s.Pool) bool {
		return p.Status == k8s.PoolStatusUpgrading || p.Status == k8s.PoolStatusScaling
	})
	var diff apply.Diff
	for _, pool := range pools {
		if !raises(cluster.Version, pool.Version) || pool.Status == k8s.PoolStatusDeleting {
			continue
		}
		change := clusterkit.Change{Field: "pools[" + pool.Name + "].version", From: pool.Version, To: cluster.Version, Effect: disrupts}
		diff = append(diff, apply.Changed(change, apply.Step{Name: upgradePool + " " + pool.ID, Send: func(ctx context.Context) (apply.Receipt, error) {
			if working >= 0 {
				return apply.Receipt{}, apply.Busy("pool %s is %s", pools[working].Name, pools[working].Status)
			}
			_, err := c.postPoolUpgrade(ctx, pool.ID, cluster.Version)
			return apply.Receipt{}, err
		}})...)
	}
	return diff, err
}
