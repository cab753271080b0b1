package kapsule

import "github.com/clusterkit/clusterkit/internal/engine"

// verbs are the changing calls that need no spec, besides scaling and removing nodes.
type verbs struct {
	upgradeCluster, upgradePool                  engine.Registered[upgradeArgs]
	setType                                      engine.Registered[typeArgs]
	deleteCluster                                engine.Registered[deleteArgs]
	resetAdminToken, deletePool, reboot, replace engine.Registered[struct{}]
}

func (c *Client) registerVerbs() verbs {
	const cluster = engine.ClusterKind
	e := c.engine
	return verbs{
		upgradeCluster:  engine.Register(e, engine.Verb[upgradeArgs]{Kind: cluster, Name: "upgrade", Job: c.upgradeClusterJob}),
		setType:         engine.Register(e, engine.Verb[typeArgs]{Kind: cluster, Name: "setType", Job: c.setTypeJob}),
		resetAdminToken: engine.Register(e, engine.Verb[struct{}]{Kind: cluster, Name: "resetAdminToken", Job: c.resetAdminTokenJob, Procedure: true}),
		deleteCluster:   engine.Register(e, engine.Verb[deleteArgs]{Kind: cluster, Name: "delete", Job: c.deleteClusterJob}),
		upgradePool:     engine.Register(e, engine.Verb[upgradeArgs]{Kind: poolKind, Name: "upgrade", Job: c.upgradePoolJob}),
		deletePool:      engine.Register(e, engine.Verb[struct{}]{Kind: poolKind, Name: "delete", Job: c.deletePoolJob}),
		reboot:          engine.Register(e, engine.Verb[struct{}]{Kind: nodeKind, Name: "reboot", Job: c.rebootJob, Procedure: true}),
		replace:         engine.Register(e, engine.Verb[struct{}]{Kind: nodeKind, Name: "replace", Job: c.replaceJob, Procedure: true}),
	}
}
