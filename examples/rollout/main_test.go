package main

import (
	"testing"

	"github.com/clusterkit/clusterkit/internal/testkit"
)

func TestGoesOnAfterItIsKilled(t *testing.T) {
	testkit.Says(t, testkit.Output(t, func() error { return run(t.Context()) }),
		"at most 5 nodes will exist", "drain node", "killed", "generation: web -> web-ck1", "web-ck1 4/4", "web has 4 nodes of type gp1_xs")
}
