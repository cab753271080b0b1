package clusterkit_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/testkit"
	"github.com/clusterkit/clusterkit/kapsule"
)

func guides() []string {
	return []string{"README.md", "docs/topologies.md", "docs/rollouts.md", "docs/plan-and-ensure.md", "docs/spec-files.md"}
}

func codeBlocks(t *testing.T, page, language string) (blocks []string) {
	text := string(testkit.Must(os.ReadFile(page))(t))
	for _, found := range regexp.MustCompile("(?s)```"+language+"\r?\n(.*?)```").FindAllStringSubmatch(text, -1) {
		blocks = append(blocks, found[1])
	}
	return blocks
}

// What a fragment of a guide may take for granted.
const fragmentScope = `package guides

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/kapsule"
	"github.com/clusterkit/clusterkit/kapsule/kapsuletest"
)

var (
	ctx       context.Context
	c         *kapsule.Client
	clusterID string
	file      io.Reader
	topology  kapsule.Topology
	pool      kapsule.Pool
	drainer   clusterkit.Drainer
)
`

func TestTheGoInTheGuidesCompiles(t *testing.T) {
	var fragments strings.Builder
	for _, page := range guides() {
		for _, block := range codeBlocks(t, page, "go") {
			if !strings.HasPrefix(block, "package ") {
				fmt.Fprintf(&fragments, "\nfunc _() error {\n//line %s:1\n%s\nreturn nil\n}\n", page, block)
			}
		}
	}
	file := filepath.Join(t.TempDir(), "guides.go")
	testkit.Is(t, os.WriteFile(file, []byte(fragmentScope+fragments.String()), 0o600), nil)
	if out, err := exec.CommandContext(t.Context(), "go", "build", file).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestTheTopologiesInTheGuidesAreValid(t *testing.T) {
	for _, page := range []string{"README.md", "docs/topologies.md"} {
		var topology kapsule.Topology
		testkit.Is(t, clusterkit.Decode(strings.NewReader(codeBlocks(t, page, "yaml")[0]), &topology), nil)
		testkit.Is(t, topology.Validate(), nil)
	}
}
