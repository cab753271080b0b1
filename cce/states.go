package cce

// The states of a cluster, as [ClusterInfo.State] has them. CCE may add others.
const (
	ClusterCreating       = "Creating"
	ClusterAvailable      = "Available"
	ClusterUnavailable    = "Unavailable" // the API server does not answer, which may pass
	ClusterScalingUp      = "ScalingUp"
	ClusterScalingDown    = "ScalingDown"
	ClusterUpgrading      = "Upgrading"
	ClusterResizing       = "Resizing"
	ClusterRollingBack    = "RollingBack"
	ClusterRollbackFailed = "RollbackFailed"
	ClusterHibernating    = "Hibernating"
	ClusterHibernated     = "Hibernation"
	ClusterAwaking        = "Awaking"
	ClusterDeleting       = "Deleting"
	ClusterError          = "Error" // its creation or deletion has failed
)

// The states of a pool, as [NodePoolInfo.State] has them.
const (
	NodePoolAvailable     = ""
	NodePoolSynchronizing = "Synchronizing"
	NodePoolSynchronized  = "Synchronized" // still scaling, despite the name
	NodePoolSoldOut       = "SoldOut"      // out of stock or quota
	NodePoolDeleting      = "Deleting"
	NodePoolError         = "Error" // as a rule, its deletion has failed
)

// The states of a node, as [NodeInfo.State] has them.
const (
	NodeBuilding     = "Build"
	NodeInstalling   = "Installing"
	NodeActive       = "Active"
	NodeAbnormal     = "Abnormal" // not ready in Kubernetes, which may pass
	NodeUpgrading    = "Upgrading"
	NodeRepairing    = "Repairing"
	NodeRepairFailed = "RepairFailed"
	NodeDeleting     = "Deleting"
	NodeError        = "Error"
)

// The states of an add-on, as [AddonInfo.State] has them.
const (
	AddonInstalling     = "installing"
	AddonRunning        = "running"
	AddonAvailable      = "available" // only some replicas run
	AddonAbnormal       = "abnormal"
	AddonUpgrading      = "upgrading"
	AddonRollingBack    = "rollbacking"
	AddonDeleting       = "deleting"
	AddonInstallFailed  = "installFailed"
	AddonUpgradeFailed  = "upgradeFailed"
	AddonRollbackFailed = "rollbackFailed"
	AddonDeleteFailed   = "deleteFailed"
	AddonUnknown        = "unknown"
)
