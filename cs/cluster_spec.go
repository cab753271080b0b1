package cs

import (
	"slices"
	"strings"
	"time"

	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// Cluster is the spec of a managed cluster. Its pools are specs of their own.
type Cluster struct {
	// Name is required, and unique: 1 to 63 letters, digits, '-' and '_'. Update changes it in place.
	Name string `json:"name,omitzero" ack:"name"`
	// ClusterSpec defaults to [EditionBasic], which can move to Pro in place, and
	// is then billed. No other change is possible.
	ClusterSpec Edition `json:"clusterSpec,omitzero" ack:"cluster_spec"`
	// Version is such as "1.32.1-aliyun.1", by default the newest. Raising it
	// upgrades the control plane alone. It cannot be lowered.
	Version string `json:"version,omitzero" ack:"kubernetes_version"`
	// ResourceGroupID defaults to the account's default group. It changes in place.
	ResourceGroupID string `json:"resourceGroupId,omitzero" ack:"resource_group_id"`
	// Tags are at most 20. They change in place, and Alibaba's own are left alone.
	Tags map[string]string `json:"tags,omitzero" ack:"tags,tags"`

	// VPCID is required with VSwitchIDs. It cannot change.
	VPCID string `json:"vpcId,omitzero" ack:"vpcid"`
	// VSwitchIDs are the control plane's 1 to 5 vSwitches. A change restarts it,
	// which is disruptive.
	VSwitchIDs []string `json:"vswitchIds,omitzero" ack:"vswitch_ids"`
	// ZoneIDs, in place of VSwitchIDs, has ACK make a VPC with a vSwitch in each
	// of 1 to 5 zones. They are sent only at creation.
	ZoneIDs []string `json:"zoneIds,omitzero" ack:"zone_ids"`
	// PodCIDR is required with the flannel add-on, and must not overlap the VPC
	// or ServiceCIDR. It cannot change.
	PodCIDR string `json:"podCidr,omitzero" ack:"container_cidr"`
	// PodVSwitchIDs are for the terway-eniip add-on. They are sent only at creation.
	PodVSwitchIDs []string `json:"podVswitchIds,omitzero" ack:"pod_vswitch_ids"`
	// ServiceCIDR is from a /16 to a /24, by default 172.19.0.0/20. It cannot change.
	ServiceCIDR string `json:"serviceCidr,omitzero" ack:"service_cidr"`
	// NodeCIDRMask is the length of each node's part of PodCIDR, from 24 to 28.
	// The default is 26, where Terraform's is 24. It cannot change.
	NodeCIDRMask *int `json:"nodeCidrMask,omitzero" ack:"node_cidr_mask,string,nonzero"`
	// ProxyMode is "ipvs" (the default), "iptables" or "nftables". It cannot change.
	ProxyMode string `json:"proxyMode,omitzero" ack:"proxy_mode"`
	// IPStack is "ipv4" (the default) or "dual". It cannot change.
	IPStack string `json:"ipStack,omitzero" ack:"ip_stack"`
	// ClusterDomain defaults to "cluster.local". It cannot change.
	ClusterDomain string `json:"clusterDomain,omitzero" ack:"cluster_domain"`
	// NewNATGateway gives the VPC a billed way out to the internet. It is sent
	// only at creation; set it, as Terraform's default of true is not applied.
	NewNATGateway *bool `json:"newNatGateway,omitzero" ack:"snat_entry"`
	// SLBInternetEnabled gives the API server a public address. The default is
	// false, where Terraform's is true. It is sent only at creation.
	SLBInternetEnabled *bool `json:"slbInternetEnabled,omitzero" ack:"endpoint_public_access"`
	// SecurityGroupID defaults to a group that ACK makes. It changes in place.
	SecurityGroupID string `json:"securityGroupId,omitzero" ack:"security_group_id"`
	// IsEnterpriseSecurityGroup makes that group an advanced one, and excludes
	// SecurityGroupID. It is sent only at creation.
	IsEnterpriseSecurityGroup *bool `json:"isEnterpriseSecurityGroup,omitzero" ack:"is_enterprise_security_group"`

	// Addons are installed at creation, and never compared. One of them may be
	// the network: "flannel" or "terway-eniip".
	Addons []Addon `json:"addons,omitzero" ack:"addons"`
	// DeletionProtection makes DeleteCluster fail. The default is false. It changes in place.
	DeletionProtection *bool `json:"deletionProtection,omitzero" ack:"deletion_protection"`
	// Timezone is such as "Asia/Shanghai". A change restarts the control plane, which is disruptive.
	Timezone string `json:"timezone,omitzero" ack:"timezone"`
	// MaintenanceWindow needs a Pro cluster. It changes in place.
	MaintenanceWindow *MaintenanceWindow `json:"maintenanceWindow,omitzero" ack:"maintenance_window"`
	// OperationPolicy changes in place.
	OperationPolicy *OperationPolicy `json:"operationPolicy,omitzero" ack:"operation_policy,nonzero"`
	// EnableRRSA lets pods assume RAM roles. It can be turned on in place, and never off.
	EnableRRSA *bool `json:"enableRrsa,omitzero" ack:"rrsa_config.enabled"`
}

// Edition is a kind of control plane. Other values than these pass.
type Edition string

// The editions.
const (
	EditionBasic Edition = "ack.standard"
	EditionPro   Edition = "ack.pro.small"
)

// Addon is a component that ACK installs with a cluster.
type Addon struct {
	// Name is required.
	Name string `json:"name,omitzero" ack:"name"`
	// Version defaults to ACK's choice.
	Version string `json:"version,omitzero" ack:"version"`
	// Config is the add-on's settings, as JSON text.
	Config string `json:"config,omitzero" ack:"config"`
	// Disabled leaves out an add-on that ACK would install by default.
	Disabled *bool `json:"disabled,omitzero" ack:"disabled"`
}

// MaintenanceWindow is when ACK may upgrade and patch a cluster.
type MaintenanceWindow struct {
	// Enable defaults to false.
	Enable *bool `json:"enable,omitzero" ack:"enable"`
	// MaintenanceTime is the start, as "03:00:00Z" or a whole RFC 3339 time. Only
	// the time of day is compared.
	MaintenanceTime string `json:"maintenanceTime,omitzero" ack:"maintenance_time"`
	// Duration is from "1h" to "24h", by default "3h".
	Duration string `json:"duration,omitzero" ack:"duration"`
	// WeeklyPeriod joins days with commas, such as "Monday,Thursday".
	WeeklyPeriod string `json:"weeklyPeriod,omitzero" ack:"weekly_period"`
	// Recurrence is an RFC 5545 rule, in place of WeeklyPeriod.
	Recurrence string `json:"recurrence,omitzero" ack:"recurrence"`
}

// OperationPolicy is what ACK does to a cluster by itself.
type OperationPolicy struct {
	// ClusterAutoUpgrade upgrades the cluster in its maintenance window.
	ClusterAutoUpgrade *ClusterAutoUpgrade `json:"clusterAutoUpgrade,omitzero" ack:"cluster_auto_upgrade"`
}

// ClusterAutoUpgrade is a cluster's automatic upgrade.
type ClusterAutoUpgrade struct {
	// Enabled defaults to false. While it is on, a later version than the spec's is no difference.
	Enabled *bool `json:"enabled,omitzero" ack:"enabled"`
	// Channel is "patch", "stable" or "rapid".
	Channel string `json:"channel,omitzero" ack:"channel"`
}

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
		v.Item("addons", i).Required("name", a.Name != "")
	}
	check.Unique(v, "addons", "name", c.Addons, func(a Addon) string { return a.Name })
	check.OneOf(v, "operationPolicy.clusterAutoUpgrade.channel", c.autoUpgrade().Channel, "patch", "stable", "rapid")
	shape.Value(c.MaintenanceWindow).check(v.At("maintenanceWindow"))
}

func (c *Cluster) autoUpgrade() ClusterAutoUpgrade {
	return shape.Value(shape.Value(c.OperationPolicy).ClusterAutoUpgrade)
}

func (c *Cluster) installs(addon string) bool {
	return slices.ContainsFunc(c.Addons, func(a Addon) bool { return a.Name == addon && !shape.Value(a.Disabled) })
}

func (c *Cluster) checkNetwork(v check.V) {
	if v.Creating() { // afterwards ACK reports the vSwitches and the group that it made
		v.Required("vswitchIds", len(c.VSwitchIDs)+len(c.ZoneIDs) > 0)
		v.Required("vpcId", c.VPCID != "" || len(c.VSwitchIDs) == 0)
		v.Required("podCidr", c.PodCIDR != "" || !c.installs("flannel"))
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
