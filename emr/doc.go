// Package emr manages Alibaba Cloud E-MapReduce clusters on ECS and their node
// groups, through version 2021-03-20 of the API.
//
// [New] takes credentials from the Config, or else from Alibaba's usual places.
// A [Cluster] holds its groups, scripts and settings, and EnsureCluster brings
// them all into line; a [NodeGroup] can also be managed by itself. A
// [Topology] holds both, and can also prune and replace groups.
//
// The service resizes only by deltas, with no token to make them safe to
// repeat. Every call here takes an absolute size, works out a delta only while
// the group is idle and its count agrees with its list of nodes, and never
// sends one twice. Two writers that grow one group at the same moment can
// still overshoot, which is reported as a failure.
//
// Package emrtest is a fake to test against.
package emr
