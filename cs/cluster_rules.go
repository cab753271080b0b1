package cs

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// Validate reports every fault of the spec at once, with no network.
func (c Cluster) Validate() error { return check.Validate(&c, (*Cluster).check) }

func (c *Cluster) check(v check.V) {
	v.Required("name", c.Name != "")
	checkName(v, "name", c.Name)
	checkVersion(v, "version", c.Version)
	rules := alibaba.TagRules{MaxCount: 20}
	if v.Creating() {
		rules.MaxKey = 64
	}
	rules.Check(v, "tags", c.Tags)
	c.checkNetwork(v)
	for i, a := range c.Addons {
		v := v.Item("addons", i)
		v.Required("name", a.Name != "")
		if a.ClusterID != "" {
			v.Addf("clusterId", "is %.80q; must be empty inside a cluster", a.ClusterID)
		}
	}
	check.Unique(v, "addons", "name", c.Addons, func(a Addon) string { return a.Name })
	check.OneOf(v, "operationPolicy.clusterAutoUpgrade.channel", c.autoUpgrade().Channel, "patch", "stable", "rapid")
	shape.Value(c.MaintenanceWindow).check(v.At("maintenanceWindow"))
	c.checkControlPlane(v)
}

func (c *Cluster) checkControlPlane(v check.V) {
	if v.Creating() && c.AutoMode.on() && cmp.Or(c.ClusterSpec, EditionBasic) == EditionBasic {
		v.Addf("autoMode.enabled", "is true; needs a Pro clusterSpec, such as %s", EditionPro)
	}
	if c.UserCA != "" && !strings.Contains(c.UserCA, "-----BEGIN CERTIFICATE-----") {
		v.Addf("userCa", "is no PEM certificate; give the file's text, and not its path")
	}
	check.Range(v, "controlPlaneLogTtl", c.ControlPlaneLogTTL, 1, 3000)
	for i, lb := range shape.Value(c.ControlPlaneEndpointsConfig).LoadBalancersConfigs {
		check.OneOf(v.Item("controlPlaneEndpointsConfig.loadBalancersConfigs", i), "endpointType", lb.EndpointType, "private", "public")
	}
}

func (a *AutoMode) on() bool { return a != nil && shape.Value(a.Enabled) }

func (c *Cluster) autoUpgrade() ClusterAutoUpgrade {
	return shape.Value(shape.Value(c.OperationPolicy).ClusterAutoUpgrade)
}

func (c *Cluster) installs(addon string) bool {
	return slices.ContainsFunc(c.Addons, func(a Addon) bool { return a.Name == addon && !shape.Value(a.Disabled) })
}

func (c *Cluster) terway() bool {
	return c.installs("terway-eniip") || c.installs("terway-eni") || c.installs("terway") || c.AutoMode.on()
}

// flannel reports whether a new cluster gets Flannel, which is ACK's default.
func (c *Cluster) flannel() bool {
	disabled := slices.ContainsFunc(c.Addons, func(a Addon) bool { return strings.Contains(a.Name, "flannel") && shape.Value(a.Disabled) })
	return !c.terway() && !disabled && c.Profile != "Serverless" && c.Profile != "Acs"
}

func (c *Cluster) checkNetwork(v check.V) {
	if v.Creating() { // afterwards ACK reports the vSwitches and the group that it made
		v.Required("vswitchIds", len(c.VSwitchIDs)+len(c.ZoneIDs) > 0)
		switch {
		case c.flannel() && len(c.PodVSwitchIDs) > 0:
			v.Addf("podVswitchIds", "are set; they need terway-eniip among the addons")
		case c.flannel() && c.PodCIDR == "":
			v.Addf("podCidr", "is required, unless terway-eniip is among the addons")
		}
		v.Exclusive(map[string]bool{"vswitchIds": len(c.VSwitchIDs) > 0, "zoneIds": len(c.ZoneIDs) > 0})
		v.Exclusive(map[string]bool{"securityGroupId": c.SecurityGroupID != "", "isEnterpriseSecurityGroup": shape.Value(c.IsEnterpriseSecurityGroup)})
	}
	if c.VSwitchIDs != nil && len(c.VSwitchIDs) == 0 && !v.Creating() {
		v.Addf("vswitchIds", "is empty; the control plane needs at least one")
	}
	v.MaxItems("vswitchIds", len(c.VSwitchIDs), 5)
	v.MaxItems("zoneIds", len(c.ZoneIDs), 5)
	if c.installs("flannel") && c.installs("terway-eniip") {
		v.Addf("addons", "holds flannel and terway-eniip; must hold one network")
	}
	pods, services := v.CIDR("podCidr", c.PodCIDR), v.CIDR("serviceCidr", c.ServiceCIDR)
	if services.IsValid() && services.Addr().Is4() && (services.Bits() < 16 || services.Bits() > 24) {
		v.Addf("serviceCidr", "is %s; must be from a /16 to a /24", services)
	}
	if pods.Overlaps(services) {
		v.Addf("podCidr", "is %s; must not overlap serviceCidr (%s)", pods, services)
	}
	check.Range(v, "nodeCidrMask", c.NodeCIDRMask, 24, 28)
	check.OneOf(v, "proxyMode", c.ProxyMode, "ipvs", "iptables", "nftables")
	check.OneOf(v, "ipStack", c.IPStack, "ipv4", "dual")
}

func (m MaintenanceWindow) check(v check.V) {
	if m.MaintenanceTime != "" && timeOfDay(m.MaintenanceTime) == "" {
		v.Addf("maintenanceTime", `is %.80q; must be a time such as "03:00:00Z"`, m.MaintenanceTime)
	}
	if d := duration(m.Duration); m.Duration != "" && (d < time.Hour || d > 24*time.Hour) {
		v.Addf("duration", `is %.80q; must be from "1h" to "24h"`, m.Duration)
	}
	for _, day := range shape.CommaList(m.WeeklyPeriod) {
		check.OneOf(v, "weeklyPeriod", day, "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
	}
}

// timeOfDay is in UTC, or "" for text that holds none.
func timeOfDay(text string) string {
	t, err := time.Parse("15:04:05Z07:00", text[strings.IndexByte(text, 'T')+1:])
	if err != nil {
		return ""
	}
	return t.UTC().Format(time.TimeOnly)
}

// duration is zero for text that is none.
func duration(text string) time.Duration {
	d, _ := time.ParseDuration(text)
	return d
}
