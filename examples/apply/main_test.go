package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

func TestAppliesItsSamples(t *testing.T) {
	out := testkit.Output(t, func() error { return run(t.Context(), options{}, nil) })
	testkit.Says(t, out, "cce.nodepool.yaml: update", "initialNodeCount: 2 -> 3", "cs.nodepool.json: create", "+ desiredSize: 2", `"release":"1.30"`)
	if n := strings.Count(out, "is in line"); n != 5 {
		t.Errorf("%d are in line; want 5:\n%s", n, out)
	}
}

func TestPlanStopsAfterThePlan(t *testing.T) {
	out := testkit.Output(t, func() error { return run(t.Context(), options{planOnly: true}, nil) })
	if testkit.Says(t, out, "size: 2 -> 4 (in place)"); strings.Contains(out, "in line") {
		t.Error(out)
	}
}

func TestAShrinkNeedsItsFlag(t *testing.T) {
	path := filepath.Join(t.TempDir(), "web.yaml")
	testkit.Is(t, os.WriteFile(path, []byte("\ufeffname: web\r\nnode_type: dev1_m\r\nsize: '1'\r\n"), 0o600), nil)
	testkit.Says(t, fmt.Sprint(run(t.Context(), options{}, []string{path})), "-kind", "kapsule/pool")

	o := options{kind: "kapsule/pool"}
	testkit.Is(t, run(t.Context(), o, []string{path}), clusterkit.ErrNotAllowed)
	o.AllowShrink = true
	testkit.Is(t, run(t.Context(), o, []string{path}), nil)
}
