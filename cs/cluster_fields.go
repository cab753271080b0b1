package cs

import (
	"cmp"
	"context"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// The names of a cluster's steps, which tokens remember. ModifyCluster can
// report success and ignore all but one kind of change, so each has its own.
const (
	migrate             = "MigrateCluster"
	modifyTags          = "ModifyClusterTags"
	upgradeControlPlane = "UpgradeCluster"
	modifyName          = "ModifyCluster of name"
	modifyResourceGroup = "ModifyCluster of resourceGroupId"
	modifyVSwitches     = "ModifyCluster of vswitchIds"
	modifySecurityGroup = "ModifyCluster of securityGroupId"
	modifyProtection    = "ModifyCluster of deletionProtection"
	modifyTimezone      = "ModifyCluster of timezone"
	modifyWindow        = "ModifyCluster of maintenanceWindow"
	modifyPolicy        = "ModifyCluster of operationPolicy"
	modifyRRSA          = "ModifyCluster of enableRrsa"
)

func clusterFields() apply.Table[Cluster] {
	inPlaceIf := func(possible func(want, have *Cluster) bool) func(want, have *Cluster) clusterkit.Effect {
		return func(want, have *Cluster) clusterkit.Effect {
			if possible(want, have) {
				return inPlace
			}
			return replaces
		}
	}
	fromBasic := inPlaceIf(func(_, have *Cluster) bool { return have.ClusterSpec == EditionBasic })
	raised := inPlaceIf(func(want, have *Cluster) bool { return apply.CompareVersions(want.Version, have.Version) > 0 })
	turnedOn := inPlaceIf(func(want, _ *Cluster) bool { return *want.EnableRRSA })
	return apply.Table[Cluster]{
		{Path: "name", Effect: inPlace, Call: modifyName},
		{Path: "clusterSpec", Effect: inPlace, EffectOf: fromBasic, Call: migrate, Note: "needs replacement unless from Basic to Pro"},
		{Path: "version", Effect: inPlace, EffectOf: raised, Skip: hasVersion, Call: upgradeControlPlane, Note: "the control plane alone; cannot be lowered"},
		{Path: "resourceGroupId", Effect: inPlace, Call: modifyResourceGroup},
		{Path: "tags", Effect: inPlace, Call: modifyTags},

		{Path: "vpcId", Effect: replaces},
		{Path: "vswitchIds", Effect: disrupts, Call: modifyVSwitches, Same: apply.AnyOrder(), Note: "restarts the control plane"},
		{Path: "zoneIds", Effect: replaces, Seen: apply.Never},
		{Path: "podCidr", Effect: replaces},
		{Path: "podVswitchIds", Effect: replaces, Seen: apply.Never},
		{Path: "serviceCidr", Effect: replaces},
		{Path: "nodeCidrMask", Effect: replaces, Seen: apply.Sometimes},
		{Path: "proxyMode", Effect: replaces},
		{Path: "ipStack", Effect: replaces, Seen: apply.Sometimes},
		{Path: "clusterDomain", Effect: replaces, Seen: apply.Sometimes},
		{Path: "newNatGateway", Effect: replaces, Seen: apply.Never},
		{Path: "slbInternetEnabled", Effect: replaces, Seen: apply.Never},
		{Path: "securityGroupId", Effect: inPlace, Call: modifySecurityGroup},
		{Path: "isEnterpriseSecurityGroup", Effect: replaces, Seen: apply.Never},

		{Path: "addons", Effect: replaces, Seen: apply.Never, Hidden: true},
		{Path: "deletionProtection", Effect: inPlace, Call: modifyProtection},
		{Path: "timezone", Effect: disrupts, Call: modifyTimezone, Note: "restarts the control plane"},
		{Path: "maintenanceWindow.enable", Effect: inPlace, Call: modifyWindow},
		{Path: "maintenanceWindow.maintenanceTime", Effect: inPlace, Call: modifyWindow, Same: apply.By(timeOfDay)},
		{Path: "maintenanceWindow.duration", Effect: inPlace, Call: modifyWindow, Same: apply.By(duration)},
		{Path: "maintenanceWindow.weeklyPeriod", Effect: inPlace, Call: modifyWindow, Same: apply.With(sameCommaList)},
		{Path: "maintenanceWindow.recurrence", Effect: inPlace, Call: modifyWindow},
		{Path: "operationPolicy.clusterAutoUpgrade.enabled", Effect: inPlace, Call: modifyPolicy},
		{Path: "operationPolicy.clusterAutoUpgrade.channel", Effect: inPlace, Call: modifyPolicy},
		{Path: "enableRrsa", Effect: inPlace, EffectOf: turnedOn, Call: modifyRRSA, Note: "needs replacement to turn off"},
	}
}

// hasVersion takes a later version as no difference where ACK installs them.
func hasVersion(want, have *Cluster) bool {
	order := apply.CompareVersions(want.Version, have.Version)
	return order == 0 || order < 0 && shape.Value(cmp.Or(want.autoUpgrade().Enabled, have.autoUpgrade().Enabled))
}

func (c *Client) diffCluster(_ context.Context, _ *apply.Run, want *Cluster, w *wireCluster) (apply.Diff, error) {
	bind := func(name string, send func(context.Context, *wireCluster, *Cluster) (apply.Receipt, error)) apply.Call[Cluster] {
		return apply.Call[Cluster]{Name: name, Send: func(ctx context.Context, patch *Cluster) (apply.Receipt, error) { return send(ctx, w, patch) }}
	}
	// A window needs Pro, an automatic upgrade needs a window, and RRSA a recent version.
	calls := []apply.Call[Cluster]{bind(migrate, c.postMigration), bind(modifyTags, c.postTags), bind(upgradeControlPlane, c.postClusterUpgrade)}
	for _, name := range []string{modifyProtection, modifyName, modifyResourceGroup, modifySecurityGroup, modifyWindow, modifyPolicy, modifyRRSA, modifyVSwitches, modifyTimezone} {
		calls = append(calls, bind(name, c.putCluster))
	}
	return clusterFields().Diff(want, w.spec(), calls...), nil
}
