package emr

// NodeGroup is the spec of a node group. Of the fields that change, most are
// sure to reach only nodes that are made afterwards.
type NodeGroup struct {
	// ClusterID is required, but for Update. Inside a [Cluster] it is left empty.
	ClusterID string `json:"clusterId,omitzero"`
	// NodeGroupName is required, unique in the cluster, and of at most 128
	// characters. UpdateNodeGroup can change it.
	NodeGroupName string `json:"nodeGroupName,omitzero"`
	// NodeGroupType is required, and cannot change.
	NodeGroupType NodeGroupType `json:"nodeGroupType,omitzero"`
	// NodeCount is required, and at most 1,000 at creation. Lowering it shrinks.
	// While the group has scaling rules it counts only at creation.
	NodeCount *int `json:"nodeCount,omitzero"`
	// InstanceTypes are 1 to 100 ECS types, such as "ecs.g7.xlarge". They are
	// required without AckConfig, and ignored with it. A change reaches new nodes.
	InstanceTypes []string `json:"instanceTypes,omitzero"`
	// SystemDisk is required, and cannot change.
	SystemDisk *Disk `json:"systemDisk,omitzero"`
	// DataDisks is required, and has one entry, whose Count gives more disks.
	// Only its Size can change: it grows in place, unless the disks are local.
	DataDisks []Disk `json:"dataDisks,omitzero"`
	// VSwitchIDs are up to 20 vSwitches of the cluster's VPC. They cannot change.
	VSwitchIDs []string `json:"vswitchIds,omitzero"`
	// AdditionalSecurityGroupIDs are up to 2 groups besides the cluster's. A
	// change reaches new nodes, and cannot leave the list empty.
	AdditionalSecurityGroupIDs []string `json:"additionalSecurityGroupIds,omitzero"`
	// WithPublicIP gives each node a public address. The default is false, and it cannot change.
	WithPublicIP *bool `json:"withPublicIp,omitzero"`
	// DeploymentSetStrategy spreads nodes over hosts: "NONE" (the default),
	// "CLUSTER" or "NODE_GROUP". It cannot change.
	DeploymentSetStrategy string `json:"deploymentSetStrategy,omitzero"`
	// PaymentType defaults to the cluster's. A change to Subscription is a
	// purchase, and cannot be undone.
	PaymentType PaymentType `json:"paymentType,omitzero"`
	// SubscriptionConfig is the order for Subscription nodes; the cluster's by default.
	SubscriptionConfig *SubscriptionConfig `json:"subscriptionConfig,omitzero"`
	// GracefulShutdown lets a node finish its work before it is removed. The
	// default is false, and it changes in place.
	GracefulShutdown *bool `json:"gracefulShutdown,omitzero"`
	// SpotStrategy is NoSpot by default. A change reaches new nodes.
	SpotStrategy SpotStrategy `json:"spotStrategy,omitzero"`
	// SpotBidPrices are up to 100 limits, which count under SpotWithPriceLimit.
	// A change reaches new nodes, and cannot leave the list empty.
	SpotBidPrices []SpotBidPrice `json:"spotBidPrices,omitzero"`
	// SpotInstanceRemedy replaces spot nodes that are about to be reclaimed. The
	// default is false, and it changes in place.
	SpotInstanceRemedy *bool `json:"spotInstanceRemedy,omitzero"`
	// NodeResizeStrategy picks the type of a new node: "PRIORITY" (the default)
	// or "COST_OPTIMIZED". A change reaches new nodes.
	NodeResizeStrategy string `json:"nodeResizeStrategy,omitzero"`
	// CostOptimizedConfig tunes "COST_OPTIMIZED". A change reaches new nodes.
	CostOptimizedConfig *CostOptimizedConfig `json:"costOptimizedConfig,omitzero"`
	// CompensateWithOnDemand buys pay-as-you-go nodes when spot ones are short.
	// It needs "COST_OPTIMIZED", and cannot change.
	CompensateWithOnDemand *bool `json:"compensateWithOnDemand,omitzero"`
	// PrivatePoolOptions draw on reserved capacity. They need a pay-as-you-go
	// TASK group, and cannot change.
	PrivatePoolOptions *PrivatePoolOptions `json:"privatePoolOptions,omitzero"`
	// ComponentTags choose the components that the nodes run. They are never
	// read back, and cannot change.
	ComponentTags []string `json:"componentTags,omitzero"`
	// AutoScalingPolicy changes in place. One with neither part removes the policy.
	AutoScalingPolicy *AutoScalingPolicy `json:"autoScalingPolicy,omitzero"`
	// AckConfig runs the nodes as pods in an ACK cluster. It cannot be added to
	// a group that has none.
	AckConfig *AckConfig `json:"ackConfig,omitzero"`
}

// NodeGroupType is the part that a group's nodes play.
type NodeGroupType string

// The types of group. A MASTER group never grows, and only TASK and GATEWAY groups shrink.
const (
	GroupMaster       NodeGroupType = "MASTER"
	GroupCore         NodeGroupType = "CORE"
	GroupTask         NodeGroupType = "TASK"
	GroupGateway      NodeGroupType = "GATEWAY"
	GroupMasterExtend NodeGroupType = "MASTER-EXTEND"
)

func (t NodeGroupType) grows() bool         { return t != GroupMaster }
func (t NodeGroupType) shrinks() bool       { return t == GroupTask || t == GroupGateway }
func (t NodeGroupType) paysAsCluster() bool { return t == GroupMaster || t == GroupCore }

// Disk is a system disk, or a set of equal data disks.
type Disk struct {
	// Category is required.
	Category DiskCategory `json:"category,omitzero"`
	// Size is in GiB, at least 40, and is required.
	Size *int `json:"size,omitzero"`
	// PerformanceLevel is "PL0" to "PL3", and "PL1" by default. Only DiskESSD has one.
	PerformanceLevel string `json:"performanceLevel,omitzero"`
	// Count is how many such disks each node has. The default is 1.
	Count *int `json:"count,omitzero"`
}

// DiskCategory is a kind of disk. Other values than these pass.
type DiskCategory string

// The kinds of disk. The local ones are for data only, and cannot grow.
const (
	DiskESSD        DiskCategory = "cloud_essd"
	DiskEfficiency  DiskCategory = "cloud_efficiency"
	DiskSSD         DiskCategory = "cloud_ssd"
	DiskBasic       DiskCategory = "cloud"
	DiskLocal       DiskCategory = "local_disk"
	DiskLocalHDDPro DiskCategory = "local_hdd_pro"
	DiskLocalSSDPro DiskCategory = "local_ssd_pro"
)

// SpotStrategy says whether nodes are spot instances, and at what price.
type SpotStrategy string

// The strategies: no spot nodes, those within SpotBidPrices, or at the market's price.
const (
	NoSpot             SpotStrategy = "NoSpot"
	SpotWithPriceLimit SpotStrategy = "SpotWithPriceLimit"
	SpotAsPriceGo      SpotStrategy = "SpotAsPriceGo"
)

// SpotBidPrice is the most to pay for a spot node of one type.
type SpotBidPrice struct {
	// InstanceType is required.
	InstanceType string `json:"instanceType,omitzero"`
	// BidPrice is per hour, to three decimals, and is required.
	BidPrice *float64 `json:"bidPrice,omitzero"`
}

// CostOptimizedConfig mixes pay-as-you-go and spot nodes. A new one needs all three fields.
type CostOptimizedConfig struct {
	// OnDemandBaseCapacity is how many nodes are never spot, from 0 to 1,000.
	OnDemandBaseCapacity *int `json:"onDemandBaseCapacity,omitzero"`
	// OnDemandPercentageAboveBaseCapacity is the share of the others that are not spot, from 0 to 100.
	OnDemandPercentageAboveBaseCapacity *int `json:"onDemandPercentageAboveBaseCapacity,omitzero"`
	// SpotInstancePools is how many of the cheapest types spot nodes are spread over, from 0 to 10.
	SpotInstancePools *int `json:"spotInstancePools,omitzero"`
}

// PrivatePoolOptions say which reserved capacity new nodes use.
type PrivatePoolOptions struct {
	// MatchCriteria is "None" (the default), "Open" for any open pool, or "Target".
	MatchCriteria string `json:"matchCriteria,omitzero"`
	// PrivatePoolIDs are required with "Target".
	PrivatePoolIDs []string `json:"privatePoolIds,omitzero"`
}

func groupName(g NodeGroup) string { return g.NodeGroupName }
