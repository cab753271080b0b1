package main

import (
	"testing"

	"github.com/clusterkit/clusterkit/internal/testkit"
)

func TestRunsOnTheFake(t *testing.T) {
	testkit.Says(t, testkit.Output(t, func() error { return run(t.Context()) }),
		"ensure cluster: done", "ensure pool: done, 2 of 2 nodes ready", "ensure add-on: done", "upgrade: done, 2 of 2 nodes ready", "delete cluster: done")
}
