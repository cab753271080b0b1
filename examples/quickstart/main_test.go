package main

import (
	"testing"

	"github.com/clusterkit/clusterkit/internal/testkit"
)

func TestRunsOnTheFake(t *testing.T) {
	testkit.Says(t, testkit.Output(t, func() error { return start(false, "") }),
		"create cluster: done", "ensure pool: done", "labels: ", "size: 2 -> 1 (shrinks)", "scale pool: done", "delete cluster: done")
}
