package cs

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"

	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

const (
	prePaid      = "PrePaid"
	maxAttached  = 100
	largestBatch = 10
)

var (
	namePattern     = regexp.MustCompile(`^[\pL\pN_][\pL\pN_-]{0,62}$`)
	diskNamePattern = regexp.MustCompile(`^\pL.{1,127}$`)
	versionPattern  = regexp.MustCompile(`^\d+\.\d+(\.\d+)?(-[\w.]+)?$`)
)

// Validate reports every fault of the spec at once, with no network.
func (p NodePool) Validate() error { return check.Validate(&p, (*NodePool).check) }

func (p *NodePool) check(v check.V) {
	v.Required("clusterId", p.ClusterID != "")
	v.ID("clusterId", p.ClusterID)
	v.Required("nodePoolName", p.NodePoolName != "" || p.Name != "")
	v.Hard().Exclusive(map[string]bool{"nodePoolName": p.NodePoolName != "", "name": p.Name != ""})
	checkName(v, "nodePoolName", p.NodePoolName)
	checkName(v, "name", p.Name)
	p.checkSize(v)
	p.checkMachines(v)
	p.checkBilling(v)
	p.checkDisks(v)
	p.checkAccess(v)
	p.checkKubernetes(v)
	p.checkUpkeep(v)
	p.checkAutoMode(v)
}

// settableInAutoMode returns the part of the spec that an Auto Mode pool heeds.
func (p *NodePool) settableInAutoMode() NodePool {
	kept := NodePool{
		ClusterID: p.ClusterID, NodePoolName: p.NodePoolName, Name: p.Name, Type: p.Type, AutoMode: p.AutoMode, ResourceGroupID: p.ResourceGroupID,
		VSwitchIDs: p.VSwitchIDs, InstanceTypes: p.InstanceTypes, InstancePatterns: p.InstancePatterns, DataDisks: p.DataDisks,
		Tags: p.Tags, Labels: p.Labels, Taints: p.Taints,
		UpdateNodes: p.UpdateNodes, RollingPolicy: p.RollingPolicy, ForceDelete: p.ForceDelete,
	}
	if s := p.ScalingConfig; s != nil {
		kept.ScalingConfig = &ScalingConfig{MinSize: s.MinSize, MaxSize: s.MaxSize}
		if shape.Value(s.Enable) {
			kept.ScalingConfig.Enable = s.Enable
		}
	}
	return kept
}

// checkAutoMode refuses what ACK would take and ignore, leaving a difference for ever.
func (p *NodePool) checkAutoMode(v check.V) {
	if !p.AutoMode.on() {
		return
	}
	refuseRest := func(v check.V, all, kept reflect.Value) {
		for name, f := range shape.Fields(all.Type()) {
			if !all.FieldByIndex(f.Index).IsZero() && kept.FieldByIndex(f.Index).IsZero() {
				v.Addf(name, "is set; an Auto Mode pool decides it for itself")
			}
		}
	}
	kept := p.settableInAutoMode()
	refuseRest(v, reflect.ValueOf(*p), reflect.ValueOf(kept))
	refuseRest(v.At("scalingConfig"), reflect.ValueOf(shape.Value(p.ScalingConfig)), reflect.ValueOf(shape.Value(kept.ScalingConfig)))
}

func checkName(v check.V, field, name string) {
	v.Match(field, name, namePattern, "1 to 63 letters, digits, '-' and '_', not starting with '-'")
}

func checkVersion(v check.V, field, version string) {
	v.Match(field, version, versionPattern, `a version such as "1.32.1-aliyun.1"`)
}

func (p *NodePool) checkSize(v check.V) {
	check.AtLeast(v, "desiredSize", p.DesiredSize, 0)
	check.AtLeast(v, "nodeCount", p.NodeCount, 0)
	v.Exclusive(map[string]bool{
		"desiredSize": p.DesiredSize != nil, "nodeCount": p.NodeCount != nil, "instances": p.Instances != nil,
		"scalingConfig": p.ScalingConfig != nil && enabled(p.ScalingConfig.Enable),
	})
	if len(p.Instances) > 0 {
		checkInstances(v, "instances", p.Instances)
	}
	check.OneOf(v, "scalingPolicy", p.ScalingPolicy, "release", "recycle")
	s, v := p.ScalingConfig, v.At("scalingConfig")
	if s == nil {
		return
	}
	check.Range(v, "minSize", s.MinSize, 0, 2000)
	check.Range(v, "maxSize", s.MaxSize, 0, 2000)
	check.Ordered(v, "minSize", s.MinSize, "maxSize", s.MaxSize)
	if v.Creating() && shape.Value(s.MinSize) > 0 && !p.AutoMode.on() {
		v.Required("maxSize", s.MaxSize != nil)
	}
	check.OneOf(v, "type", s.Type, "cpu", "gpu", "gpushare", "spot")
	check.OneOf(v, "eipInternetChargeType", s.EIPInternetChargeType, "PayByBandwidth", "PayByTraffic")
	check.Range(v, "eipBandwidth", s.EIPBandwidth, 1, 500)
}

// enabled reads the Enable of a block that is there.
func enabled(enable *bool) bool { return enable == nil || *enable }

func checkInstances(v check.V, field string, ids []string) {
	v.NeedIDs(field, ids)
	v.MaxItems(field, len(ids), maxAttached)
}

// ecs reports whether a scaling group of ECS instances stands behind the pool.
func (p *NodePool) ecs() bool { return cmp.Or(p.Type, "ess") == "ess" }

func (p *NodePool) checkMachines(v check.V) {
	if p.ecs() {
		v.Required("vswitchIds", len(p.VSwitchIDs) > 0)
		v.Required("instanceTypes", len(p.InstanceTypes)+len(p.InstancePatterns) > 0 || p.AutoMode.on())
	}
	v.MaxItems("vswitchIds", len(p.VSwitchIDs), 8)
	v.MaxItems("instanceTypes", len(p.InstanceTypes), 10)
	v.Exclusive(map[string]bool{"instanceTypes": len(p.InstanceTypes) > 0, "instancePatterns": len(p.InstancePatterns) > 0})
	for i, pattern := range p.InstancePatterns {
		check.Ordered(v.Item("instancePatterns", i), "minCpuCores", pattern.MinCPUCores, "maxCpuCores", pattern.MaxCPUCores)
		check.Ordered(v.Item("instancePatterns", i), "minMemorySize", pattern.MinMemorySize, "maxMemorySize", pattern.MaxMemorySize)
	}
	if g := p.EfloNodeGroup; g != nil {
		v.Required("efloNodeGroup.clusterId", g.ClusterID != "")
		v.Required("efloNodeGroup.groupId", g.GroupID != "")
	}
	check.OneOf(v, "multiAzPolicy", p.MultiAZPolicy, "PRIORITY", "COST_OPTIMIZED", "BALANCE")
	check.OneOf(v, "privatePoolOptions.privatePoolOptionsMatchCriteria", shape.Value(p.PrivatePoolOptions).MatchCriteria, "Open", "Target", "None")
	v.Exclusive(map[string]bool{"securityHardeningOs": shape.Value(p.SecurityHardeningOS), "socEnabled": shape.Value(p.SOCEnabled)})
	alibaba.TagRules{MaxCount: 20}.Check(v, "tags", p.Tags)
}

func (p *NodePool) checkBilling(v check.V) {
	check.OneOf(v, "instanceChargeType", p.InstanceChargeType, "PostPaid", prePaid)
	check.OneOf(v, "periodUnit", p.PeriodUnit, "Month", "Week")
	v.Required("period", p.Period != nil || p.InstanceChargeType != prePaid)
	among := func(field string, n *int, allowed ...int) {
		if n != nil && !slices.Contains(allowed, *n) {
			v.Addf(field, "is %d; must be one of %v for the unit %s", *n, allowed, cmp.Or(p.PeriodUnit, "Month"))
		}
	}
	if p.PeriodUnit == "Week" {
		among("period", p.Period, 1, 2, 3, 4)
		among("autoRenewPeriod", p.AutoRenewPeriod, 1, 2, 3)
	} else {
		among("period", p.Period, 1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 24, 36, 48, 60)
		among("autoRenewPeriod", p.AutoRenewPeriod, 1, 2, 3, 6, 12, 24, 36, 48, 60)
	}
	check.OneOf(v, "spotStrategy", p.SpotStrategy, "NoSpot", "SpotWithPriceLimit", "SpotAsPriceGo")
	for i, bid := range p.SpotPriceLimits {
		v.Item("spotPriceLimits", i).Required("instanceType", bid.InstanceType != "")
		check.AtLeast(v.Item("spotPriceLimits", i), "priceLimit", &bid.PriceLimit, 0)
	}
	check.Range(v, "spotInstancePools", p.SpotInstancePools, 1, 10)
	check.Range(v, "onDemandBaseCapacity", p.OnDemandBaseCapacity, 0, 1000)
	check.Range(v, "onDemandPercentageAboveBaseCapacity", p.OnDemandPercentageAboveBaseCapacity, 0, 100)
}

func (p *NodePool) checkDisks(v check.V) {
	least, most := systemDiskSizes(p.SystemDiskCategory, p.SystemDiskPerformanceLevel)
	check.Range(v, "systemDiskSize", p.SystemDiskSize, least, most)
	checkPerformance(v, "systemDiskPerformanceLevel", p.SystemDiskPerformanceLevel, "systemDiskProvisionedIops", p.SystemDiskProvisionedIOPS, p.SystemDiskSize)
	v.MaxItems("dataDisks", len(p.DataDisks), 16)
	for i, d := range p.DataDisks {
		v := v.Item("dataDisks", i)
		v.Match("name", d.Name, diskNamePattern, "2 to 128 characters, starting with a letter")
		v.Required("size", d.Size != nil || d.SnapshotID != "")
		check.Range(v, "size", d.Size, 40, 32768)
		checkPerformance(v, "performanceLevel", d.PerformanceLevel, "provisionedIops", d.ProvisionedIOPS, d.Size)
	}
}

// systemDiskSizes are in GiB, and widest where the category is not known.
func systemDiskSizes(category DiskCategory, level string) (least, most int) {
	switch category {
	case DiskBasic:
		return 20, 500
	case DiskESSD:
		return max(1, map[string]int{"PL1": 20, "PL2": 461, "PL3": 1261}[level]), 2048
	case DiskEfficiency, DiskSSD, DiskESSDEntry:
		return 20, 2048
	}
	return 1, 2048
}

func checkPerformance(v check.V, levelField, level, iopsField string, iops, size *int) {
	check.OneOf(v, levelField, level, "PL0", "PL1", "PL2", "PL3")
	most := 50_000
	if size != nil {
		base := min(1800+50**size, 50_000)
		most = max(0, min(most, 1000**size-base))
	}
	check.Range(v, iopsField, iops, 0, most)
}

func (p *NodePool) checkAccess(v check.V) {
	v.Exclusive(map[string]bool{"keyName": p.KeyName != "", "password": !p.Password.IsZero(), "kmsEncryptedPassword": p.KMSEncryptedPassword != ""})
	alibaba.CheckPassword(v, "password", p.Password)
	check.OneOf(v, "internetChargeType", p.InternetChargeType, "PayByBandwidth", "PayByTraffic")
	check.Range(v, "internetMaxBandwidthOut", p.InternetMaxBandwidthOut, 0, 100)
	if s := shape.Value(p.ScalingConfig); p.InternetChargeType != "" && (shape.Value(s.IsBondEIP) || s.EIPBandwidth != nil || s.EIPInternetChargeType != "") {
		v.Addf("internetChargeType", "is set together with the EIP fields of scalingConfig; set only one of them")
	}
	check.OneOf(v, "instanceMetadataOptions.httpTokens", shape.Value(p.InstanceMetadataOptions).HTTPTokens, "optional", "required")
}

func (p *NodePool) checkKubernetes(v check.V) {
	for i, l := range p.Labels {
		v.Item("labels", i).Required("key", l.Key != "")
	}
	check.Unique(v, "labels", "key", p.Labels, func(l Label) string { return l.Key })
	for i, t := range p.Taints {
		v.Item("taints", i).Taint(t.Key, t.Effect)
	}
	check.OneOf(v, "cpuPolicy", p.CPUPolicy, "none", "static")
	v.Base64("userData", shape.Value(p.UserData))
	v.Base64("preUserData", shape.Value(p.PreUserData))

	k, v := shape.Value(p.KubeletConfiguration), v.At("kubeletConfiguration")
	check.Range(v, "registryPullQps", k.RegistryPullQPS, 0, 50)
	check.Range(v, "registryBurst", k.RegistryBurst, 0, 100)
	check.Range(v, "eventRecordQps", k.EventRecordQPS, 0, 50)
	check.Range(v, "eventBurst", k.EventBurst, 0, 100)
	check.Range(v, "kubeApiQps", k.KubeAPIQPS, 0, 50)
	check.Range(v, "kubeApiBurst", k.KubeAPIBurst, 0, 100)
	check.Range(v, "readOnlyPort", k.ReadOnlyPort, 0, 65535)
	check.AtLeast(v, "maxPods", k.MaxPods, 0)
	check.Range(v, "imageGcHighThresholdPercent", k.ImageGCHighThresholdPercent, 0, 100)
	check.Range(v, "imageGcLowThresholdPercent", k.ImageGCLowThresholdPercent, 0, 100)
	check.OneOf(v, "cpuManagerPolicy", k.CPUManagerPolicy, "none", "static")
}

func (p *NodePool) checkUpkeep(v check.V) {
	m := shape.Value(p.Management)
	check.Range(v, "management.maxUnavailable", m.MaxUnavailable, 0, 1000)
	check.AtLeast(v, "management.surge", m.Surge, 0)
	check.Range(v, "management.surgePercentage", m.SurgePercentage, 0, 100)
	for _, level := range shape.CommaList(shape.Value(m.AutoVulFixPolicy).VulLevel) {
		check.OneOf(v, "management.autoVulFixPolicy.vulLevel", level, "asap", "later", "nntf")
	}
	shape.Value(p.RollingPolicy).check(v.At("rollingPolicy"))
	if most := shape.Value(shape.Value(p.RollingPolicy).MaxParallelism); most > largestBatch {
		v.Addf("rollingPolicy.maxParallelism", "is %d; must be at most %d", most, largestBatch)
	}

	u, v := shape.Value(p.UpgradePolicy), v.At("upgradePolicy")
	checkVersion(v, "kubernetesVersion", u.KubernetesVersion)
	if u.ImageID != "" && !shape.Value(u.UseReplace) && !v.Whole() { // only an Update sends it
		v.Addf("imageId", "is set; a new image wipes each node's system disk, and needs useReplace")
	}
	agree := func(field, target, poolField, own string) {
		if target != "" && own != "" && target != own {
			v.Addf(field, "is %.80q; must be the pool's %s (%.80q)", target, poolField, own)
		}
	}
	agree("imageId", u.ImageID, "imageId", p.ImageID)
	agree("runtime", u.Runtime, "runtimeName", p.RuntimeName)
	agree("runtimeVersion", u.RuntimeVersion, "runtimeVersion", p.RuntimeVersion)
}

// check leaves out the largest batch, which a stored token may exceed.
func (r RollingPolicy) check(v check.V) {
	check.AtLeast(v, "maxParallelism", r.MaxParallelism, 1)
	check.OneOf(v, "pausePolicy", r.PausePolicy, "FirstBatch", "EveryBatch", "NotPause")
	check.Range(v, "batchInterval", r.BatchInterval, 0, 120)
	if r.NodeNames != nil {
		v.NeedIDs("nodeNames", r.NodeNames) // to ACK, none means every node
	}
}
