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
	replaces = clusterkit.NeedsReplacement

	updateCluster  = "UpdateCluster"
	setClusterType = "SetClusterType"
	upgradeCluster = "UpgradeCluster"
)

// clusterFields takes the types to which this cluster can change.
func clusterFields(offered []ClusterTypeInfo) apply.Table[Cluster] {
	typeEffect := func(want, _ *Cluster) clusterkit.Effect {
		if slices.ContainsFunc(offered, func(t ClusterTypeInfo) bool { return t.Name == want.Type }) {
			return inPlace
		}
		return replaces
	}
	duration := apply.By(func(text string) time.Duration {
		d, _ := time.ParseDuration(text) // Validate has seen it
		return d
	})
	return apply.Table[Cluster]{
		{Path: "name", Effect: inPlace, Call: updateCluster},
		{Path: "description", Effect: inPlace, Call: updateCluster},
		{Path: "type", Effect: inPlace, EffectOf: typeEffect, Call: setClusterType, Note: "needs replacement unless Scaleway lists the type for this cluster"},
		{Path: "version", Effect: clusterkit.Disrupts, EffectOf: versionEffect, Skip: hasVersion, Call: upgradeCluster, Note: "in place without upgradePools; cannot be lowered"},
		{Path: "cni", Effect: replaces},
		{Path: "tags", Effect: inPlace, Call: updateCluster, Same: apply.AnyOrder()},
		{Path: "projectId", Effect: replaces, Same: apply.AnyCase()},
		{Path: "region", Seen: apply.NotState},
		{Path: "privateNetworkId", Effect: replaces, Same: apply.By(bareID)},
		{Path: "podCidr", Effect: replaces, Same: apply.By(addressRange)},
		{Path: "serviceCidr", Effect: replaces, Same: apply.By(addressRange)},
		{Path: "serviceDnsIp", Effect: replaces, Same: apply.By(addressRange)},
		{Path: "featureGates", Effect: inPlace, Call: updateCluster, Same: apply.AnyOrder()},
		{Path: "admissionPlugins", Effect: inPlace, Call: updateCluster, Same: apply.AnyOrder()},
		{Path: "apiserverCertSans", Effect: inPlace, Call: updateCluster, Same: apply.AnyOrder()},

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

		{Path: "openIdConnectConfig.issuerUrl", Effect: inPlace, Call: updateCluster},
		{Path: "openIdConnectConfig.clientId", Effect: inPlace, Call: updateCluster},
		{Path: "openIdConnectConfig.usernameClaim", Effect: inPlace, Call: updateCluster},
		{Path: "openIdConnectConfig.usernamePrefix", Effect: inPlace, Call: updateCluster},
		{Path: "openIdConnectConfig.groupsClaims", Effect: inPlace, Call: updateCluster, Same: apply.AnyOrder()},
		{Path: "openIdConnectConfig.groupsPrefix", Effect: inPlace, Call: updateCluster},
		{Path: "openIdConnectConfig.requiredClaims", Effect: inPlace, Call: updateCluster, Same: apply.AnyOrder()},

		{Path: "upgradePools", Seen: apply.NotState},
		{Path: "deleteAdditionalResources", Seen: apply.NotState, Note: "ignored; see DeleteClusterOptions"},
	}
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
		return clusterkit.Disrupts
	}
	return inPlace
}

func (c *Client) diffCluster(ctx context.Context, run *apply.Run, want *Cluster, live *k8s.Cluster) (apply.Diff, error) {
	have := clusterSpec(live)
	var offered []ClusterTypeInfo
	if want.Type != "" && want.Type != have.Type {
		var err error
		if offered, err = c.ListClusterTypes(ctx, ListClusterTypesOptions{ClusterID: live.ID}); err != nil {
			return nil, err
		}
	}
	if want.Version != "" && !run.Wrote() && apply.CompareVersions(want.Version, have.Version) > 0 {
		// Before the first step, so that an unknown version leaves nothing half done.
		if _, err := c.resolveVersion(ctx, want.Version); err != nil {
			return nil, err
		}
	}
	// One PATCH carries all it can: each costs a minute of "updating".
	return clusterFields(offered).Diff(want, have,
		apply.Call[Cluster]{Name: updateCluster, Send: func(ctx context.Context, patch *Cluster) (apply.Receipt, error) {
			return c.patchCluster(ctx, live.ID, patch, have)
		}},
		apply.Call[Cluster]{Name: setClusterType, Send: func(ctx context.Context, patch *Cluster) (apply.Receipt, error) {
			return c.postClusterType(ctx, live.ID, patch.Type)
		}},
		apply.Call[Cluster]{Name: upgradeCluster, Send: func(ctx context.Context, patch *Cluster) (apply.Receipt, error) {
			return c.postClusterUpgrade(ctx, live.ID, patch.Version, shape.Value(want.UpgradePools))
		}},
	), nil
}
