package emr

// The states of a cluster, as in [ClusterInfo.State].
const (
	ClusterStarting             = "STARTING"
	ClusterBootstrapping        = "BOOTSTRAPPING"
	ClusterRunning              = "RUNNING"
	ClusterStartFailed          = "START_FAILED"
	ClusterTerminating          = "TERMINATING"
	ClusterTerminateFailed      = "TERMINATE_FAILED"
	ClusterTerminated           = "TERMINATED"
	ClusterTerminatedWithErrors = "TERMINATED_WITH_ERRORS"
)

// The known states of a node group, as in [NodeGroupInfo.State]. Alibaba
// publishes no full list.
const (
	NodeGroupRunning    = "RUNNING"
	NodeGroupResizing   = "RESIZING"
	NodeGroupIncreasing = "INCREASING"
	NodeGroupDecreasing = "DECREASING"
	NodeGroupTerminated = "TERMINATED"
)

// The states of a node, as in [NodeInfo.State].
const (
	NodePending    = "Pending"
	NodeStarting   = "Starting"
	NodeRunning    = "Running"
	NodeStopping   = "Stopping"
	NodeStopped    = "Stopped"
	NodeTerminated = "Terminated"
)

// The states of a component, as in [ComponentInstance.State].
const (
	ComponentWaiting       = "WAITING"
	ComponentInstalling    = "INSTALLING"
	ComponentInstalled     = "INSTALLED"
	ComponentInstallFailed = "INSTALL_FAILED"
	ComponentStarting      = "STARTING"
	ComponentStarted       = "STARTED"
	ComponentStartFailed   = "START_FAILED"
	ComponentStopping      = "STOPPING"
	ComponentStopped       = "STOPPED"
	ComponentStopFailed    = "STOP_FAILED"
)

// The states of a scaling activity, as in [ScalingActivity.State].
const (
	ActivityInProgress = "IN_PROGRESS"
	ActivitySuccessful = "SUCCESSFUL"
	ActivityFailed     = "FAILED"
	ActivityRejected   = "REJECTED"
)
