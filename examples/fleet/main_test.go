package main

import (
	"testing"

	"github.com/clusterkit/clusterkit/internal/testkit"
)

func TestScalesDownAndUpAndSaysWhatItSkipped(t *testing.T) {
	out := testkit.Output(t, func() error { return run(t.Context()) })
	testkit.Says(t, out, "eflo/web: skipped", "emr/master: skipped", "night")
	for _, service := range []string{"kapsule", "cs", "emr", "cce"} {
		testkit.Says(t, out, "night", service+"/web: done, with 1 ready", "morning", service+"/web: done, with 3 ready")
		testkit.Says(t, out, "night", service+"/batch: done, with 1 ready", "morning", service+"/batch: done, with 5 ready")
	}
}
