// Package cce manages Huawei Cloud CCE: Standard and Turbo clusters, their node
// pools, single and attached nodes, add-ons, log settings and upgrades.
//
// [Client.EnsureTopology] makes a whole cluster match one spec, and
// [Client.EnsureNodePool] can replace a pool's machines by a rollout.
//
// [New] needs a region. Keys come from the Config or else from Huawei's own
// chain, and a project that neither names is looked up at IAM on first use.
//
// CCE has no idempotency tokens, so a create whose reply is lost is looked for
// by name and never sent again. It takes about ten writes a minute; a client
// slows down to that, and its operations are Queued meanwhile.
//
// An update never changes a pool's node count unless the spec asks for it.
// Attaching a server, resetting a node, upgrading a pool and undoing an attach
// all reinstall the OS and wipe disks. Prepaid orders are paid at once from the
// account's balance.
//
// Package ccetest is a fake to test against.
package cce
