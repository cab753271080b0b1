package main

import (
	"testing"

	"github.com/clusterkit/clusterkit/internal/testkit"
)

func TestRunsOnTheFake(t *testing.T) {
	testkit.Says(t, testkit.Output(t, func() error { return run(t.Context()) }),
		"web: 3 nodes ready", "systemDiskSize: 40 -> 120 (new nodes only)", "kubeletConfiguration: ", "(disrupts)", "drained and removed cn-hangzhou.", "is [redacted]")
}
