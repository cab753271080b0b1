package main

import (
	"testing"

	"github.com/clusterkit/clusterkit/internal/testkit"
)

func TestRunsOnTheFake(t *testing.T) {
	testkit.Says(t, testkit.Output(t, func() error { return run(t.Context()) }),
		"with 3 nodes", "with 4 nodes", "nodeGroups[batch].autoScalingPolicy.scalingRules", "(in place)", "with 7 nodes", "with 6 nodes", "with 0 nodes")
}
