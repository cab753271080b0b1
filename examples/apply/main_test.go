package main

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

// apply runs the command, checks its exit status, and returns all that it printed.
func apply(t *testing.T, wantStatus int, args ...string) string {
	t.Helper()
	var out strings.Builder
	if status := command(t.Context(), args, &out, &out); status != wantStatus {
		t.Fatalf("apply %q exits with %d; want %d:\n%s", args, status, wantStatus, &out)
	}
	return out.String()
}

func save(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	testkit.Is(t, os.WriteFile(path, []byte(text), 0o600), nil)
	return path
}

func TestAppliesItsSamples(t *testing.T) {
	out := apply(t, 0)
	testkit.Says(t, out, "cce.nodepool.yaml: update", "initialNodeCount: 2 -> 3", "cs.nodepool.json: create", "+ desiredSize: 2",
		`"release":"1.30"`, `create pool "gpu"`, "+ nodeType: L4-1-24G", "pool gpu: done")
	if n, want := strings.Count(out, "is in line"), len(testkit.Must(fs.Glob(samples, "samples/*"))(t)); n != want || strings.Contains(out, "\x1b") {
		t.Errorf("want %d in line, in plain text:\n%s", want, out)
	}
}

func TestAnExportPlansNothing(t *testing.T) {
	for _, service := range slices.Sorted(maps.Keys(newClouds(options{}).exporters)) {
		file := save(t, "prod."+service+".yaml", apply(t, 0, "-kind", service, "-export", "any"))
		testkit.Says(t, apply(t, 0, "-exit-code", file), "no changes to topology")
	}
}

func TestAnEditedExportIsRolled(t *testing.T) {
	file := save(t, "kapsule.yaml", strings.Replace(apply(t, 0, "-kind", "kapsule", "-export", "any"), "dev1_m", "PRO2-S", 1))
	if out := apply(t, 0, "-plan", file); strings.Contains(out, "in line") {
		t.Errorf("-plan went on:\n%s", out)
	}
	testkit.Says(t, apply(t, 2, "-plan", "-exit-code", file), `replace pool "web"`)
	testkit.Says(t, apply(t, 1, file), "set -allow-replacement", "nothing was changed")
	testkit.Says(t, apply(t, 0, "-allow-replacement", file), "pool web: done", "is in line")

	var plan clusterkit.Plan
	testkit.Is(t, json.Unmarshal([]byte(apply(t, 0, "-json", file)), &plan), nil)
	testkit.Is(t, plan.Check(clusterkit.ApplyOptions{}), clusterkit.ErrNotAllowed)
}

func TestAnEditedExportAppliesOnTheOtherServices(t *testing.T) {
	for service, types := range map[string][2]string{
		"cs": {"ecs.g7.xlarge", "ecs.g7.2xlarge"}, "emr": {"ecs.g7.xlarge", "ecs.g7.2xlarge"}, "cce": {"c7.xlarge.2", "c7.2xlarge.2"},
	} {
		others, web, _ := strings.Cut(apply(t, 0, "-kind", service, "-export", "any"), ": web\n")
		file := save(t, service+".yaml", others+": web\n"+strings.Replace(web, types[0], types[1], 1))
		testkit.Says(t, apply(t, 0, "-allow-replacement", "-replace-outdated", file), types[1], "web: done", "is in line")
	}
}

func TestOneRefusedFileStopsThemAll(t *testing.T) {
	allowed := save(t, "gpu.yaml", "name: gpu\nnodeType: DEV1-M\nsize: 1")
	shrink := save(t, "web.yaml", "\ufeffname: web\r\nnode_type: dev1_m\r\nsize: '1'\r\n")
	if out := apply(t, 1, "-kind", "kapsule/pool", allowed, shrink); strings.Contains(out, "in line") || !strings.Contains(out, "set -allow-shrink") {
		t.Error(out)
	}
	apply(t, 0, "-kind", "kapsule/pool", "-allow-shrink", allowed, shrink)
}

func TestMistakesAreNamed(t *testing.T) {
	file := save(t, "web.yaml", "pools: [{name: web, nodeTyp: DEV1-M}]")
	for want, args := range map[string][]string{
		"name it in the path or with -kind":    {file},
		"kapsule/pool":                         {"-kind", "kapsule/pol", file},
		`pools[0].nodeTyp: is not a known key`: {"-kind", "kapsule", file},
		"flags must come before the files":     {"-kind", "kapsule", file, "-plan"},
		"-export needs -kind":                  {"-export", "any"},
		"flag provided but not defined":        {"-plna"},
	} {
		testkit.Says(t, apply(t, 1, args...), want)
	}
}

func TestATerminalIsRedrawnAndAPipeGetsWhatChanged(t *testing.T) {
	growing := clusterkit.Part{Kind: "pool", Name: "web", Status: clusterkit.Status{Step: "grow", Ready: 1, Desired: 2}}
	queued := clusterkit.Part{Kind: "pool", Name: "gpu", Status: clusterkit.Status{Queued: true}}
	failed := clusterkit.Part{Kind: "pool", Name: "gpu", Status: clusterkit.Status{Done: true}, Err: errors.New("sold\nout")}
	const web = "  pool web: grow, 1 of 2 nodes ready\n"
	for terminal, want := range map[bool]string{
		false: web + "  pool gpu: queued\n  pool gpu: failed: sold out\n",
		true: clearBelow + wrapOff + web + "  pool gpu: queued\n" + wrapOn +
			"\x1b[2A" + clearBelow + wrapOff + web + "  pool gpu: failed: sold out\n" + wrapOn,
	} {
		var out strings.Builder
		screen := display{out: &out, terminal: terminal}
		for _, gpu := range []clusterkit.Part{queued, queued, failed} {
			screen.show([]clusterkit.Part{growing, gpu})
		}
		if out.String() != want {
			t.Errorf("got %q; want %q", &out, want)
		}
	}
}
