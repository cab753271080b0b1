package emrtest

// groupFacts are what both a group's config and its reply hold.
type groupFacts struct {
	NodeGroupName, NodeGroupType, PaymentType string

	IaaSType, DeploymentSetStrategy, SpotStrategy, NodeResizeStrategy string `json:",omitempty"`

	InstanceTypes              []string `json:",omitempty"`
	VSwitchIDs                 []string `json:"VSwitchIds,omitempty"`
	AdditionalSecurityGroupIDs []string `json:"AdditionalSecurityGroupIds"`
	SystemDisk                 *disk
	DataDisks                  []disk
	SpotBidPrices              []bid
	CostOptimizedConfig        *costConfig  `json:",omitempty"`
	PrivatePoolOptions         *privatePool `json:",omitempty"`
	AckConfig                  *ackConfig   `json:",omitempty"`

	WithPublicIP                                                 bool `json:"WithPublicIp"`
	GracefulShutdown, SpotInstanceRemedy, CompensateWithOnDemand bool
}

type groupConfig struct {
	groupFacts
	NodeCount          int
	ComponentTags      []string
	SubscriptionConfig *order
	AutoScalingPolicy  *policy
}

type wireGroup struct {
	groupFacts
	NodeGroupID            string `json:"NodeGroupId"`
	ZoneID                 string `json:"ZoneId"`
	NodeGroupState, Status string
	RunningNodeCount       int
	StateChangeReason      *reason `json:",omitempty"`
}

type disk struct {
	Category         string
	Size             int
	PerformanceLevel string `json:",omitempty"`
	Count            int    `json:",omitempty"`
}

type bid struct {
	InstanceType string
	BidPrice     float64
}

type costConfig struct {
	OnDemandBaseCapacity, OnDemandPercentageAboveBaseCapacity, SpotInstancePools *int
}

func (c *costConfig) whole() bool {
	return c == nil || c.OnDemandBaseCapacity != nil && c.OnDemandPercentageAboveBaseCapacity != nil && c.SpotInstancePools != nil
}

type privatePool struct {
	MatchCriteria  string   `json:",omitempty"`
	PrivatePoolIDs []string `json:"PrivatePoolIds,omitempty"`
}

type ackConfig struct {
	AckInstanceID string `json:"AckInstanceId"`
	Namespace     string

	RequestCPU                 float32 `json:"RequestCpu"`
	LimitCPU                   float32 `json:"LimitCpu"`
	RequestMemory, LimitMemory float32

	NodeAffinity, PodAffinity, PodAntiAffinity     string   `json:",omitempty"`
	NodeSelectors, CustomLabels, CustomAnnotations []tag    `json:",omitempty"`
	PreStartCommand                                []string `json:",omitempty"`

	Tolerations []struct {
		Key, Value, Operator, Effect string `json:",omitempty"`
	} `json:",omitempty"`
	Pvcs []struct {
		Name, Path, DataDiskStorageClass string
		DataDiskSize                     int
	} `json:",omitempty"`
	Volumes      []struct{ Name, Path, Type string } `json:",omitempty"`
	VolumeMounts []struct{ Name, Path string }       `json:",omitempty"`

	MountHostCgroup      *bool  `json:",omitempty"`
	DataDiskSize         *int   `json:",omitempty"`
	DataDiskStorageClass string `json:",omitempty"`
}

type node struct {
	NodeID      string `json:"NodeId"`
	NodeGroupID string `json:"NodeGroupId"`
	ZoneID      string `json:"ZoneId"`
	PrivateIP   string `json:"PrivateIp"`
	PublicIP    string `json:"PublicIp,omitempty"`

	NodeName, NodeGroupType, NodeState, InstanceType string
	CreateTime                                       int64
	ExpireTime                                       int64 `json:",omitempty"`
	renewal
}
