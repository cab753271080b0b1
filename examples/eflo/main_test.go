package main

import (
	"testing"

	"github.com/clusterkit/clusterkit/internal/testkit"
)

func TestRunsOnTheFake(t *testing.T) {
	testkit.Says(t, testkit.Output(t, func() error { return run(t.Context()) }),
		"cluster is running, with 2 nodes in group i1", "nodeGroups[train].nodes: e01-cn-00000000002 -> (none) (shrinks)", "3 nodes are free")
}
