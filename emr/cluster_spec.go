package emr

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// Cluster is the spec of a cluster, with its groups.
type Cluster struct {
	// Required. ClusterName is 1 to 128 letters, Chinese characters, digits and ":_.-",
	// starting with one of the first two. UpdateCluster can change it.
	ClusterName string `json:"clusterName,omitzero"`
	// Description is free text about the cluster. It changes in place.
	Description *string `json:"description,omitzero"`
	// Required. ClusterType is what the cluster is for, such as "DATALAKE". It cannot
	// change.
	ClusterType ClusterType `json:"clusterType,omitzero"`
	// Required. ReleaseVersion is the release of EMR, such as "EMR-5.16.0". It cannot
	// change.
	ReleaseVersion string `json:"releaseVersion,omitzero"`
	// DeployMode is "NORMAL" (the default), with one master, or "HA", with at
	// least three. It cannot change.
	DeployMode string `json:"deployMode,omitzero"`
	// SecurityMode is "NORMAL" (the default) or "KERBEROS". It cannot change.
	SecurityMode string `json:"securityMode,omitzero"`
	// PaymentType is PayAsYouGo by default. A change to Subscription is a
	// purchase that takes the MASTER and CORE groups along, and cannot be undone.
	PaymentType PaymentType `json:"paymentType,omitzero"`
	// SubscriptionConfig is the order by which the cluster is bought, and is required to
	// become Subscription. Groups inherit it.
	SubscriptionConfig *SubscriptionConfig `json:"subscriptionConfig,omitzero"`
	// DeletionProtection makes DeleteCluster fail. The default is false, and it changes in place.
	DeletionProtection *bool `json:"deletionProtection,omitzero"`
	// LogCollectStrategy is JSON text, such as {"open":["all"],"close":[""]}. It changes in place.
	LogCollectStrategy string `json:"logCollectStrategy,omitzero"`
	// ResourceGroupID is the resource group that holds the cluster; the account's default
	// one if unset. It changes in place.
	ResourceGroupID string `json:"resourceGroupId,omitzero"`
	// Tags are up to 20, and change in place. Alibaba's own are left alone.
	Tags map[string]string `json:"tags,omitzero"`
	// Required. Applications are the 1 to 100 applications to install, such as "HDFS".
	// None can be added later. Others that the cluster has are no difference.
	Applications []string `json:"applications,omitzero"`
	// ApplicationConfigs are up to 1,000 settings, which change in place. One
	// that is left out keeps its value. They are not read back into a Spec.
	ApplicationConfigs []ApplicationConfig `json:"applicationConfigs,omitzero"`
	// Required. NodeAttributes are the network, login and encryption that all nodes share.
	// They cannot change.
	NodeAttributes *NodeAttributes `json:"nodeAttributes,omitzero"`
	// BootstrapScripts are up to 10, which run in this order on each new node.
	// They are matched by name, and those that are left out are deleted.
	BootstrapScripts []BootstrapScript `json:"bootstrapScripts,omitzero"`
	// Required. NodeGroups are the cluster's 1 to 100 groups. They are matched by name:
	// new ones are made, and those that are left out are never deleted.
	NodeGroups []NodeGroup `json:"nodeGroups,omitzero"`
	// ManagedScalingPolicy lets the service size the pay-as-you-go TASK groups, whose
	// NodeCount then counts only at creation. It changes in place, and cannot be removed.
	ManagedScalingPolicy *ManagedScalingPolicy `json:"managedScalingPolicy,omitzero"`
}

// ClusterType is what a cluster is for.
type ClusterType string

// The types of cluster. TypeHadoop is legacy.
const (
	TypeDataLake    ClusterType = "DATALAKE"
	TypeOLAP        ClusterType = "OLAP"
	TypeDataFlow    ClusterType = "DATAFLOW"
	TypeDataServing ClusterType = "DATASERVING"
	TypeCustom      ClusterType = "CUSTOM"
	TypeHadoop      ClusterType = "HADOOP"
)

// NodeAttributes are what all nodes of a cluster share. None can change.
type NodeAttributes struct {
	// Required. VPCID is the VPC that the nodes are in.
	VPCID string `json:"vpcId,omitzero"`
	// Required. ZoneID is the zone of all nodes, such as "cn-hangzhou-i".
	ZoneID string `json:"zoneId,omitzero"`
	// Required. SecurityGroupID is the nodes' security group, which must be a basic one.
	SecurityGroupID string `json:"securityGroupId,omitzero"`
	// RAMRole is the nodes' role; "AliyunECSInstanceForEMRRole" by default.
	RAMRole string `json:"ramRole,omitzero"`
	// KeyPairName is the ECS key pair to log in with.
	KeyPairName string `json:"keyPairName,omitzero"`
	// MasterRootPassword is root's on the master nodes. It is never read back.
	MasterRootPassword clusterkit.Secret `json:"masterRootPassword,omitzero"`
	// DataDiskEncrypted encrypts the data disks. The default is false.
	DataDiskEncrypted *bool `json:"dataDiskEncrypted,omitzero"`
	// DataDiskKMSKeyID is the KMS key of the data disks. It needs DataDiskEncrypted.
	DataDiskKMSKeyID string `json:"dataDiskKmsKeyId,omitzero"`
	// SystemDiskEncrypted encrypts the system disks. The default is false.
	SystemDiskEncrypted *bool `json:"systemDiskEncrypted,omitzero"`
	// SystemDiskKMSKeyID is the KMS key of the system disks. It needs SystemDiskEncrypted.
	SystemDiskKMSKeyID string `json:"systemDiskKmsKeyId,omitzero"`
}

var clusterNamePattern = regexp.MustCompile(`^[A-Za-z\p{Han}][A-Za-z\p{Han}0-9:_.-]*$`)

// Validate reports every fault of the spec at once, with no network.
func (c Cluster) Validate() error { return check.Validate(&c, (*Cluster).check) }

const mostTags = 20

func (c *Cluster) check(v check.V) {
	c.checkOwnFields(v)
	v.Required("nodeGroups", len(c.NodeGroups) > 0 || !v.Creating()) // a listed cluster lacks them
	c.checkGroups(v)
}

// checkOwnFields leaves out the groups, which a topology keeps apart.
func (c *Cluster) checkOwnFields(v check.V) {
	v.Required("clusterName", c.ClusterName != "")
	v.MaxLen("clusterName", c.ClusterName, 128)
	v.Match("clusterName", c.ClusterName, clusterNamePattern, `letters, Chinese characters, digits and ":_.-", starting with a letter or Chinese character`)
	v.Required("clusterType", c.ClusterType != "")
	check.OneOf(v, "clusterType", c.ClusterType, TypeDataLake, TypeOLAP, TypeDataFlow, TypeDataServing, TypeCustom, TypeHadoop)
	v.Required("releaseVersion", c.ReleaseVersion != "")
	check.OneOf(v, "deployMode", c.DeployMode, "NORMAL", "HA")
	check.OneOf(v, "securityMode", c.SecurityMode, "NORMAL", "KERBEROS")
	check.OneOf(v, "paymentType", c.PaymentType, PayAsYouGo, Subscription)
	c.SubscriptionConfig.check(v.At("subscriptionConfig"))
	if c.LogCollectStrategy != "" && !json.Valid([]byte(c.LogCollectStrategy)) {
		v.Addf("logCollectStrategy", `is %.80q; must be JSON text such as {"open":["all"],"close":[""]}`, c.LogCollectStrategy)
	}
	v.ID("resourceGroupId", c.ResourceGroupID)
	alibaba.TagRules{MaxCount: mostTags, AliyunValue: true}.Check(v, "tags", c.Tags)
	if v.Creating() { // a listed cluster lacks these
		v.Required("subscriptionConfig", c.SubscriptionConfig != nil || c.PaymentType != Subscription)
		v.Required("applications", len(c.Applications) > 0)
		v.Required("nodeAttributes", c.NodeAttributes != nil)
		c.checkManagedFits(v, c.mayHaveYARN())
	}
	c.checkApplications(v)
	c.NodeAttributes.check(v.At("nodeAttributes"))
	checkScripts(v, c.BootstrapScripts)
	c.ManagedScalingPolicy.check(v.At("managedScalingPolicy"))
}

func (c *Cluster) mayHaveYARN() bool {
	return len(c.Applications) == 0 || slices.ContainsFunc(c.Applications, func(name string) bool { return strings.EqualFold(name, yarn) })
}

// checkNewGroup holds what RunCluster asks of a group, beyond its own rules.
func (c *Cluster) checkNewGroup(v check.V, g NodeGroup) {
	v.Required("vswitchIds", len(g.VSwitchIDs) > 0)
	if g.PaymentType == Subscription && c.PaymentType != Subscription {
		v.Required("subscriptionConfig", cmp.Or(g.SubscriptionConfig, c.SubscriptionConfig) != nil)
	}
	if g.PaymentType == "" && g.NodeGroupType == GroupTask {
		g.PaymentType = c.PaymentType
		g.checkAutoscales(v)
	}
	g.AutoScalingPolicy.checkLoadRules(v.At("autoScalingPolicy"), c.mayHaveYARN())
}

func (a *NodeAttributes) check(v check.V) {
	if a == nil {
		return
	}
	for _, id := range [][2]string{{"vpcId", a.VPCID}, {"zoneId", a.ZoneID}, {"securityGroupId", a.SecurityGroupID}} {
		v.Required(id[0], id[1] != "")
		v.ID(id[0], id[1])
	}
	key := func(disk, id string, encrypted *bool) {
		if id != "" && !shape.Value(encrypted) && (v.Whole() || encrypted != nil) {
			v.Addf(disk+"KmsKeyId", "is %.80q, but counts only when %sEncrypted is true", id, disk)
		}
	}
	key("dataDisk", a.DataDiskKMSKeyID, a.DataDiskEncrypted)
	key("systemDisk", a.SystemDiskKMSKeyID, a.SystemDiskEncrypted)
}

func (c *Cluster) checkGroups(v check.V) {
	check.Unique(v.Hard(), "nodeGroups", "nodeGroupName", c.NodeGroups, groupName)
	for i, g := range c.NodeGroups {
		v := v.Index("nodeGroups", i)
		if g.ClusterID != "" {
			v.Addf("clusterId", "is %.80q; must be empty inside a cluster", g.ClusterID)
		}
		if g.NodeGroupName == "" { // even in a partial spec, since groups go by name
			v.Hardf("nodeGroupName", "is required")
		}
		g.check(v)
	}
	c.checkGroupsFit(v, "nodeGroups", c.NodeGroups)
}

// checkGroupsFit holds the rules between a cluster and its groups, which stand at field.
func (c *Cluster) checkGroupsFit(v check.V, field string, groups []NodeGroup) {
	v.MaxItems(field, len(groups), 100)
	masters := 0
	for i, g := range groups {
		v := v.Index(field, i)
		if c.PaymentType == Subscription && g.PaymentType == PayAsYouGo && g.NodeGroupType.paysAsCluster() {
			v.Addf("paymentType", "is %s; a %s group of a %s cluster must be %[3]s too", PayAsYouGo, g.NodeGroupType, Subscription)
		}
		if v.Creating() {
			c.checkNewGroup(v, g)
		}
		if g.NodeGroupType == GroupMaster {
			masters += shape.Value(g.NodeCount)
		}
	}
	switch ha := c.DeployMode == "HA"; {
	case !v.Creating() || len(groups) == 0:
	case ha && masters < 3:
		v.Addf(field, "has %d MASTER nodes; deployMode HA needs at least 3", masters)
	case !ha && masters != 1:
		v.Addf(field, "has %d MASTER nodes; deployMode NORMAL needs exactly 1", masters)
	}
}
