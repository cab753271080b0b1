package main

import (
	"testing"

	"github.com/clusterkit/clusterkit/internal/testkit"
)

func TestRunsOnTheFake(t *testing.T) {
	testkit.Says(t, testkit.Output(t, func() error { return run(t.Context()) }),
		"e01-cn-00000000002: exit code 1 GPU 3 has fallen off the bus",
		"attached e01-cn-00000000003\nreported e01-cn-00000000002: FaultConfirmed\ndetached e01-cn-00000000002")
}
