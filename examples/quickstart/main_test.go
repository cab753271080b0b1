package main

import (
	"testing"

	"github.com/clusterkit/clusterkit/internal/testkit"
)

func TestRunsOnTheFake(t *testing.T) {
	testkit.Says(t, testkit.Output(t, func() error { return start(false, "") }),
		"create cluster: done", "ensure pool: done", "size: 2 -> 1 (shrinks)", "labels: ", "scale pool: done", "delete cluster: done")
}
