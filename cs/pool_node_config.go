package cs

// KubeletConfiguration holds the settings that differ from ACK's defaults. A
// list or map that is set replaces the old one.
type KubeletConfiguration struct {
	// RegistryPullQPS limits image pulls a second, from 0 (no limit) to 50.
	RegistryPullQPS *int `json:"registryPullQps,omitzero" ack:"registryPullQPS"`
	// RegistryBurst is the burst of image pulls, from 0 to 100.
	RegistryBurst *int `json:"registryBurst,omitzero" ack:"registryBurst"`
	// SerializeImagePulls pulls one image at a time.
	SerializeImagePulls *bool `json:"serializeImagePulls,omitzero" ack:"serializeImagePulls"`
	// EventRecordQPS limits events a second, from 0 (no limit) to 50.
	EventRecordQPS *int `json:"eventRecordQps,omitzero" ack:"eventRecordQPS"`
	// EventBurst is the burst of events, from 0 to 100.
	EventBurst *int `json:"eventBurst,omitzero" ack:"eventBurst"`
	// KubeAPIQPS limits requests a second to the API server, from 0 to 50.
	KubeAPIQPS *int `json:"kubeApiQps,omitzero" ack:"kubeAPIQPS"`
	// KubeAPIBurst is the burst of those requests, from 0 to 100.
	KubeAPIBurst *int `json:"kubeApiBurst,omitzero" ack:"kubeAPIBurst"`
	// MaxPods is the most pods on a node.
	MaxPods *int `json:"maxPods,omitzero" ack:"maxPods"`
	// PodPIDsLimit is the most processes in a pod; -1 is no limit.
	PodPIDsLimit *int `json:"podPidsLimit,omitzero" ack:"podPidsLimit"`
	// ReadOnlyPort is the port that needs no authentication; 0 closes it.
	ReadOnlyPort *int `json:"readOnlyPort,omitzero" ack:"readOnlyPort"`
	// ServerTLSBootstrap has the cluster sign the kubelet's serving certificate.
	ServerTLSBootstrap *bool `json:"serverTlsBootstrap,omitzero" ack:"serverTLSBootstrap"`
	// ClusterDNS are the addresses of the pods' name servers.
	ClusterDNS []string `json:"clusterDns,omitzero" ack:"clusterDNS"`
	// AllowedUnsafeSysctls are the names or patterns, such as "net.*", that pods may set.
	AllowedUnsafeSysctls []string `json:"allowedUnsafeSysctls,omitzero" ack:"allowedUnsafeSysctls"`
	// FeatureGates turn the kubelet's features on or off.
	FeatureGates map[string]bool `json:"featureGates,omitzero" ack:"featureGates"`
	// ContainerLogMaxSize is the size at which a log rotates, such as "10Mi".
	ContainerLogMaxSize string `json:"containerLogMaxSize,omitzero" ack:"containerLogMaxSize"`
	// ContainerLogMaxFiles is how many logs a container keeps.
	ContainerLogMaxFiles *int `json:"containerLogMaxFiles,omitzero" ack:"containerLogMaxFiles"`
	// ContainerLogMaxWorkers is how many logs may rotate at once.
	ContainerLogMaxWorkers *int `json:"containerLogMaxWorkers,omitzero" ack:"containerLogMaxWorkers"`
	// ContainerLogMonitorInterval is how often logs are looked at, such as "10s".
	ContainerLogMonitorInterval string `json:"containerLogMonitorInterval,omitzero" ack:"containerLogMonitorInterval"`
	// CPUManagerPolicy is "none" or "static".
	CPUManagerPolicy string `json:"cpuManagerPolicy,omitzero" ack:"cpuManagerPolicy"`
	// CPUCFSQuota enforces the containers' CPU limits.
	CPUCFSQuota *bool `json:"cpuCfsQuota,omitzero" ack:"cpuCFSQuota"`
	// CPUCFSQuotaPeriod is the period of that quota, such as "100ms".
	CPUCFSQuotaPeriod string `json:"cpuCfsQuotaPeriod,omitzero" ack:"cpuCFSQuotaPeriod"`
	// TopologyManagerPolicy is such as "none", "best-effort" or "single-numa-node".
	TopologyManagerPolicy string `json:"topologyManagerPolicy,omitzero" ack:"topologyManagerPolicy"`
	// MemoryManagerPolicy is "None" or "Static".
	MemoryManagerPolicy string `json:"memoryManagerPolicy,omitzero" ack:"memoryManagerPolicy"`
	// ReservedMemories are what the static memory manager leaves alone.
	ReservedMemories []ReservedMemory `json:"reservedMemories,omitzero" ack:"reservedMemory" terraform:"reserved_memory"`
	// SystemReserved is kept for the operating system, such as "cpu": "200m".
	SystemReserved map[string]string `json:"systemReserved,omitzero" ack:"systemReserved"`
	// KubeReserved is kept for Kubernetes itself.
	KubeReserved map[string]string `json:"kubeReserved,omitzero" ack:"kubeReserved"`
	// EvictionHard evicts pods at once, such as at "memory.available": "500Mi".
	EvictionHard map[string]string `json:"evictionHard,omitzero" ack:"evictionHard"`
	// EvictionSoft evicts pods after a grace period.
	EvictionSoft map[string]string `json:"evictionSoft,omitzero" ack:"evictionSoft"`
	// EvictionSoftGracePeriod gives that period for each signal, such as "30s".
	EvictionSoftGracePeriod map[string]string `json:"evictionSoftGracePeriod,omitzero" ack:"evictionSoftGracePeriod"`
	// ImageGCHighThresholdPercent is the disk use at which images are removed.
	ImageGCHighThresholdPercent *int `json:"imageGcHighThresholdPercent,omitzero" ack:"imageGCHighThresholdPercent"`
	// ImageGCLowThresholdPercent is the disk use down to which they are removed.
	ImageGCLowThresholdPercent *int `json:"imageGcLowThresholdPercent,omitzero" ack:"imageGCLowThresholdPercent"`
	// Tracing sends the kubelet's traces to a collector.
	Tracing *KubeletTracing `json:"tracing,omitzero" ack:"tracing,nonzero"`
}

// ReservedMemory is the memory kept back on one NUMA node.
type ReservedMemory struct {
	// NUMANode counts from 0.
	NUMANode *int `json:"numaNode,omitzero" ack:"numaNode"`
	// Limits are such as "memory": "1Gi".
	Limits map[string]string `json:"limits,omitzero" ack:"limits"`
}

// KubeletTracing is where the kubelet sends traces.
type KubeletTracing struct {
	// Endpoint is an OpenTelemetry collector's host and port.
	Endpoint string `json:"endpoint,omitzero" ack:"endpoint"`
	// SamplingRatePerMillion is how many spans in a million are kept.
	SamplingRatePerMillion *int `json:"samplingRatePerMillion,omitzero" ack:"samplingRatePerMillion"`
}

// ContainerdConfig holds the settings that differ from ACK's defaults.
type ContainerdConfig struct {
	// MaxConcurrentDownloads is how many layers of an image are pulled at once.
	MaxConcurrentDownloads *int `json:"maxConcurrentDownloads,omitzero" ack:"maxConcurrentDownloads"`
	// IgnoreImageDefinedVolume makes no volumes for an image's VOLUME lines.
	IgnoreImageDefinedVolume *bool `json:"ignoreImageDefinedVolume,omitzero" ack:"ignoreImageDefinedVolume"`
	// LimitCore is the limit on core dumps.
	LimitCore *int `json:"limitCore,omitzero" ack:"limitCore"`
	// LimitMemLock is the limit on locked memory.
	LimitMemLock *int `json:"limitMemLock,omitzero" ack:"limitMemLock"`
	// LimitNoFile is the limit on open files.
	LimitNoFile *int `json:"limitNoFile,omitzero" ack:"limitNoFile"`
	// RegistryMirrors are each "<registry>=<mirror's URL>".
	RegistryMirrors []string `json:"registryMirrors,omitzero" ack:"registryMirrors"`
	// InsecureRegistries are hosts whose certificates are not checked.
	InsecureRegistries []string `json:"insecureRegistries,omitzero" ack:"insecureRegistries"`
}
