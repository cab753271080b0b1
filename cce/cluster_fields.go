package cce

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// clusterFields takes whether the cluster's version lets a pod range be dropped.
func clusterFields(canDropRanges bool) apply.Table[Cluster] {
	type row = apply.Field[Cluster]
	growing := func(path, note string, canDrop bool, get func(*Cluster) string) row {
		return row{
			Path: path, Effect: replaces, Call: updateCluster, Seen: apply.Sometimes, Note: "in place when it only adds; " + note,
			Same: apply.By(func(list string) string {
				return strings.Join(slices.Sorted(slices.Values(shape.CommaList(list))), ",")
			}),
			EffectOf: func(want, have *Cluster) clusterkit.Effect {
				wanted, had := shape.CommaList(get(want)), shape.CommaList(get(have))
				switch {
				case len(had) > 0 && !drops(wanted, had):
					return inPlace
				case canDrop && slices.ContainsFunc(had, func(item string) bool { return slices.Contains(wanted, item) }):
					return disrupts
				}
				return replaces
			},
		}
	}
	fields := apply.Table[Cluster]{
		{Path: "name", Effect: replaces},
		{Path: "alias", Effect: inPlace, Call: updateCluster},
		{Path: "description", Effect: inPlace, Call: updateCluster},
		{Path: "flavorId", Effect: replaces, Seen: apply.Custom, Note: "in place to a larger size with as many masters; that disrupts a cluster with one master"},
		{Path: "clusterVersion", Effect: disrupts, Seen: apply.Custom, Note: "compared as far as both go; cannot be lowered"},
		{Path: "hibernate", Effect: disrupts, Seen: apply.Custom, Note: "waking is in place"},
		{Path: "deletionProtection", Effect: inPlace, Call: updateCluster},
		{Path: "securityGroupId", Effect: newNodes, Call: updateCluster},
		growing("containerNetworkCidr", "dropping some of the ranges disrupts, where the cluster's version allows it", canDropRanges, func(c *Cluster) string { return c.ContainerNetworkCIDR }),
		growing("eniSubnetId", "a distributed cluster keeps the subnets that it leaves out", false, func(c *Cluster) string { return c.ENISubnetID }),
		{Path: "eip", Effect: disrupts, Seen: apply.Custom, Note: "a new address needs eipId"},
		{Path: "eipId", Seen: apply.NotState},
		{Path: "customSans", Effect: disrupts, Call: updateCluster, Same: apply.AnyOrder(), Note: "restarts the API server"},
		{Path: "agencyName", Effect: inPlace, Call: updateCluster},
		{Path: "componentConfigurations", Effect: disrupts, Seen: apply.Custom, Note: "compared by parameter; in place, but for those of kube-apiserver"},
		{Path: "tags", Effect: inPlace, Call: tagCluster},
		{Path: "masters", Effect: replaces, Same: apply.AnyOrder(), Seen: apply.Sometimes},
	}
	add := func(seen apply.Visibility, paths ...string) {
		for _, path := range paths {
			fields = append(fields, row{Path: path, Effect: replaces, Seen: seen})
		}
	}
	add(apply.Reported, "clusterType", "vpcId", "subnetId", "containerNetworkType", "ipv6Enable", "enableDistributeManagement")
	add(apply.Sometimes, "timezone", "multiAz", "serviceNetworkCidr", "kubeProxyMode", "authenticationMode", "encryptionConfig.mode", "encryptionConfig.kmsKeyId",
		"extendParams.clusterAz", "extendParams.dssMasterVolumes", "extendParams.fixPoolMask", "extendParams.decMasterFlavor",
		"extendParams.dockerUmaskMode", "extendParams.cpuManagerPolicy", "enterpriseProjectId")
	add(apply.Never, "labels", "annotations", "authenticatingProxyCa", "authenticatingProxyCert", "authenticatingProxyPrivateKey")
	fields = append(fields, billingFields[Cluster]()...)
	add(apply.NotState, "region", "deleteEvs", "deleteObs", "deleteSfs", "deleteEfs", "deleteEni", "deleteNet", "deleteAll", "ltsReclaimPolicy")
	return fields
}

// drops reports whether want lacks something of have.
func drops(want, have []string) bool {
	return slices.ContainsFunc(have, func(item string) bool { return !slices.Contains(want, item) })
}

// keepingEdgeSubnets adds to want the pod subnets that a distributed cluster
// has beyond it, since CCE appends those of the edge by itself.
func keepingEdgeSubnets(want, have *Cluster) *Cluster {
	if want.ENISubnetID == "" || !shape.Value(have.EnableDistributeManagement) {
		return want
	}
	both := *want
	both.ENISubnetID = strings.Join(distinct(shape.CommaList(have.ENISubnetID+","+want.ENISubnetID)...), ",")
	return &both
}

// canDropRanges reads the cluster's exact version only if want drops a pod range.
func (c *Client) canDropRanges(ctx context.Context, want *Cluster, live *wireCluster) (bool, error) {
	if live.Spec.Containers.Mode != NetworkVPCRouter || want.ContainerNetworkCIDR == "" || !drops(shape.CommaList(want.ContainerNetworkCIDR), live.ranges()) {
		return false, nil
	}
	info, err := c.readUpgradeInfo(ctx, live.Metadata.UID)
	if err != nil {
		return false, unlessDenied(err)
	}
	for _, first := range []string{"v1.28.15-r60", "v1.29.15-r20", "v1.30.14-r20", "v1.31.10-r20", "v1.32.6-r20", "v1.33.5-r10"} {
		if minorOf(first) == minorOf(info.Version) {
			return apply.CompareVersions(info.Version, first) >= 0, nil
		}
	}
	return apply.CompareVersions(info.Version, "v1.33") > 0, nil
}

// diffCluster wakes first and hibernates last, as all else needs running masters.
func (c *Client) diffCluster(ctx context.Context, run *apply.Run, want *Cluster, live *wireCluster) (apply.Diff, error) {
	have := live.spec()
	bind := func(name string, send func(context.Context, *wireCluster, *Cluster) (apply.Receipt, error)) apply.Call[Cluster] {
		return apply.Call[Cluster]{Name: name, Send: func(ctx context.Context, patch *Cluster) (apply.Receipt, error) { return send(ctx, live, patch) }}
	}
	components, err := c.diffComponents(ctx, want, live)
	if err != nil {
		return nil, err
	}
	eip, err := c.diffEIP(run, want, live)
	if err != nil {
		return nil, err
	}
	version, err := c.diffVersion(ctx, run, want, live)
	if err != nil {
		return nil, err
	}
	canDropRanges, err := c.canDropRanges(ctx, want, live)
	if err != nil {
		return nil, err
	}
	if text := shape.Value(want.Description); text != *have.Description && strings.ContainsAny(text, bannedInDescription) && !run.Wrote() {
		if err := c.engine.Enforce(check.Spec(want, check.Partial, refuseDescription)); err != nil {
			return nil, err
		}
	}
	diff := slices.Concat(
		clusterFields(canDropRanges).Diff(keepingEdgeSubnets(want, have), have, bind(updateCluster, c.putCluster), bind(tagCluster, c.putTags)),
		components, c.diffFlavor(want, live), eip, version)

	asleep := *have.Hibernate
	switch {
	case want.Hibernate == nil || *want.Hibernate == asleep:
		return diff, nil
	case asleep:
		return append(apply.Changed(clusterkit.Change{Field: "hibernate", From: "true", To: "false", Effect: inPlace}, c.sleepStep(live, false)), diff...), nil
	}
	return append(diff, apply.Changed(clusterkit.Change{Field: "hibernate", From: "false", To: "true", Effect: disrupts}, c.sleepStep(live, true))...), nil
}

func (c *Client) diffFlavor(want *Cluster, live *wireCluster) apply.Diff {
	from, to := live.Spec.Flavor, want.FlavorID
	switch {
	case to == "" || to == from:
		return nil
	case !canResize(from, to):
		return apply.Irreplaceable("flavorId", from, to)
	}
	change := clusterkit.Change{Field: "flavorId", From: from, To: to, Effect: inPlace}
	if parseFlavor(from).masters == 1 { // the masters restart in turn
		change.Effect = disrupts
	}
	return apply.Changed(change, c.resizeStep(live, to))
}

// diffEIP gives one step at a time: the old address goes before the new one comes.
func (c *Client) diffEIP(run *apply.Run, want *Cluster, live *wireCluster) (apply.Diff, error) {
	from := live.eip()
	if want.EIP == nil || *want.EIP == from {
		return nil, nil
	}
	change := clusterkit.Change{Field: "eip", From: from, To: *want.EIP, Effect: disrupts}
	switch {
	case run.Tried(apply.CreateStep) && want.EIPID == "":
		return apply.Irreplaceable(change.Field, change.From, change.To), nil
	case *want.EIP != "" && want.EIPID == "":
		return nil, check.Invalid("eipId", "is required to change eip to %s: CCE binds an EIP by its ID", *want.EIP)
	case from != "":
		return apply.Changed(change, c.eipStep(live, "")), nil
	}
	return apply.Changed(change, c.eipStep(live, want.EIPID)), nil
}

func (c *Client) diffVersion(ctx context.Context, run *apply.Run, want *Cluster, live *wireCluster) (apply.Diff, error) {
	from, to := live.Spec.Version, want.ClusterVersion
	switch order := apply.CompareVersions(to, from); {
	case to == "" || from == "":
		return nil, nil
	case order == 0:
		return c.joinUpgrade(ctx, run, live, to)
	case order < 0 || run.Tried(apply.CreateStep):
		return apply.Irreplaceable("clusterVersion", from, to), nil
	}
	if live.asleep() && (want.Hibernate == nil || *want.Hibernate) {
		return nil, asleepError(live.Metadata.UID)
	}
	next, err := c.upgradeStep(ctx, run, &ClusterUpgrade{ClusterID: live.Metadata.UID, TargetVersion: to}, "clusterVersion")
	if run.Visit() == nil {
		err = unlessDenied(err)
	}
	if err != nil {
		return nil, err
	}
	// With none left, the cluster's version is only late to show.
	step := cmp.Or(next, following("", ""))
	return apply.Changed(clusterkit.Change{Field: "clusterVersion", From: from, To: to, Effect: disrupts}, *step), nil
}

// joinUpgrade follows the task of an upgrade whose version shows already, since
// the cluster's phase need not tell that the task has paused or failed.
func (c *Client) joinUpgrade(ctx context.Context, run *apply.Run, live *wireCluster, version string) (apply.Diff, error) {
	if live.Status.Phase != "Upgrading" || run.Visit() == nil {
		return nil, nil
	}
	step, err := c.upgradeStep(ctx, run, &ClusterUpgrade{ClusterID: live.Metadata.UID, TargetVersion: version}, "clusterVersion")
	if step == nil || !step.Eager { // only a step that writes nothing is eager
		return nil, err
	}
	return apply.Changed(clusterkit.Change{Field: "clusterVersion", From: live.Spec.Version, To: version, Effect: inPlace}, *step), nil
}
