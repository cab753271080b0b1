package cs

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

// AuditLogConfig is a cluster's audit log.
type AuditLogConfig struct {
	// Enabled stores the API server's audit events, which is billed. The default is false.
	Enabled *bool `json:"enabled,omitzero" ack:"enabled"`
	// SLSProjectName is the log project, by default "k8s-log-<cluster ID>".
	SLSProjectName string `json:"slsProjectName,omitzero" ack:"sls_project_name"`
}

// ControlPlaneEndpointsConfig is how the API server is reached.
type ControlPlaneEndpointsConfig struct {
	// LoadBalancersConfigs are the load balancers that the API server must have.
	// ACK adds some by itself, so those that are not listed stay.
	LoadBalancersConfigs []LoadBalancerConfig `json:"loadBalancersConfigs,omitzero" ack:"load_balancers_config" terraform:"load_balancers_config"`
	// InternalDNSConfig gives the API server a private domain name.
	InternalDNSConfig *InternalDNSConfig `json:"internalDnsConfig,omitzero" ack:"internal_dns_config"`
}

// LoadBalancerConfig is a load balancer in front of the API server.
type LoadBalancerConfig struct {
	// LoadBalancerID is that of an NLB or CLB. By default ACK makes an NLB, which needs two zones.
	LoadBalancerID string `json:"loadBalancerId,omitzero" ack:"load_balancer_id"`
	// EndpointType is "private" or "public".
	EndpointType string `json:"endpointType,omitzero" ack:"endpoint_type"`
}

// InternalDNSConfig is the API server's private domain name.
type InternalDNSConfig struct {
	// BindVPCs are the VPCs in which the name resolves, besides the cluster's own.
	BindVPCs []string `json:"bindVpcs,omitzero" ack:"bind_vpcs"`
	// Enabled makes the nodes reach the API server by that name. A create sets it with a second request.
	Enabled *bool `json:"enabled,omitzero" ack:"enabled"`
}

// ClusterUpgradePolicy says what a raised version upgrades.
type ClusterUpgradePolicy struct {
	// ControlPlaneOnly leaves the nodes as they are. The default is true. With
	// false, ACK upgrades the nodes too, at its own pace.
	ControlPlaneOnly *bool `json:"controlPlaneOnly,omitzero"`
}

// DeleteOption is Terraform's word on one kind of resource.
type DeleteOption struct {
	// ResourceType is such as [ResourceSLB].
	ResourceType ResourceType `json:"resourceType,omitzero"`
	// DeleteMode is "delete" or "retain".
	DeleteMode string `json:"deleteMode,omitzero"`
}
