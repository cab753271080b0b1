// Package kapsule manages Scaleway Kapsule and Kosmos clusters, their pools,
// nodes and access rules.
//
// [New] takes credentials, region and project from the Config, or else from
// Scaleway's environment variables and profile. IDs may be pasted from
// Terraform, as "fr-par/<uuid>".
//
// Scaleway has no tasks, and shows a change's target values before the work is
// done. An operation therefore ends only when the resource has settled and its
// pool has exactly as many ready nodes as its size. A cluster without pools
// settles in the state "pool_required", with its control plane shut down.
//
// [Client.EnsureTopology] makes a whole cluster match one [Topology]. A change
// that Scaleway cannot make to a pool, such as another node type, replaces the
// pool by a rollout if [clusterkit.ApplyOptions] allow it.
//
// Package kapsuletest is a fake to test against.
package kapsule
