package kapsule

// The states of a cluster, as in [ClusterInfo.State]. Scaleway may add others.
const (
	ClusterCreating     = "creating"
	ClusterReady        = "ready"
	ClusterUpdating     = "updating"
	ClusterPoolRequired = "pool_required" // it has no pool, so its control plane is shut down
	ClusterLocked       = "locked"        // by Scaleway, until its support acts
	ClusterDeleting     = "deleting"
	ClusterDeleted      = "deleted"
)

// The states of a pool, as in [PoolInfo.State]. Scaleway may add others.
const (
	PoolReady     = "ready"
	PoolScaling   = "scaling"
	PoolUpgrading = "upgrading"
	PoolWarning   = "warning" // it has a fault; see its Message
	PoolLocked    = "locked"
	PoolDeleting  = "deleting"
	PoolDeleted   = "deleted"
)

// The states of a node, as in [NodeInfo.State]. Scaleway may add others.
const (
	NodeCreating      = "creating"
	NodeStarting      = "starting"
	NodeRegistering   = "registering"
	NodeReady         = "ready"
	NodeNotReady      = "not_ready"
	NodeUpgrading     = "upgrading"
	NodeRebooting     = "rebooting"
	NodeCreationError = "creation_error"
	NodeLocked        = "locked"
	NodeDeleting      = "deleting"
	NodeDeleted       = "deleted"
)
