package main

import (
	"strings"
	"testing"

	"github.com/clusterkit/clusterkit/internal/testkit"
)

func TestConvergesAcrossARestartWithOneCreate(t *testing.T) {
	out := testkit.Output(t, func() error { return run(t.Context()) })
	testkit.Says(t, out, "first process", "scaling, 0 of 3", "second process", "ready, 3 of 3 nodes ready", "sent: CreatePool")
	if strings.Count(out, "sent:") != 1 {
		t.Errorf("want one write:\n%s", out)
	}
}
