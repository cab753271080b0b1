package kapsule

// The states of clusters, pools and nodes, as in the State of their Info.
// Scaleway may add others.
const (
	StateReady    = "ready"
	StateCreating = "creating" // a cluster or a node
	StateDeleting = "deleting"
	StateDeleted  = "deleted"
	StateLocked   = "locked" // by Scaleway, until its support acts

	StateUpdating     = "updating"      // a cluster
	StatePoolRequired = "pool_required" // a cluster without pools, whose control plane is shut down

	StateScaling   = "scaling"   // a pool
	StateUpgrading = "upgrading" // a pool or a node
	StateWarning   = "warning"   // a pool that has a fault; see its Message

	StateStarting      = "starting"       // a node
	StateRegistering   = "registering"    // a node
	StateNotReady      = "not_ready"      // a node
	StateRebooting     = "rebooting"      // a node
	StateCreationError = "creation_error" // a node
)
