package clusterkit_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/clusterkit/clusterkit/internal/testkit"
)

func TestTheGoInTheREADMECompiles(t *testing.T) {
	programs := regexp.MustCompile("(?s)```go\r?\n(package .*?)```").FindAllSubmatch(testkit.Must(os.ReadFile("README.md"))(t), -1)
	if len(programs) == 0 {
		t.Fatal("the README holds no Go")
	}
	for _, program := range programs {
		file := filepath.Join(t.TempDir(), "main.go")
		testkit.Is(t, os.WriteFile(file, program[1], 0o600), nil)
		if out, err := exec.CommandContext(t.Context(), "go", "vet", file).CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, out)
		}
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]+))?\)`)
	for _, page := range append(testkit.Must(filepath.Glob("docs/*.md"))(t), "README.md") {
		for _, found := range link.FindAllStringSubmatch(string(testkit.Must(os.ReadFile(page))(t)), -1) {
			target := page
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(page), found[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if found[2] != "" && !slices.Contains(anchors(t, target), found[2]) {
				t.Errorf("%s: %s has no heading for #%s", page, target, found[2])
			}
		}
	}
}

// anchors returns the names that GitHub gives a page's headings.
func anchors(t *testing.T, page string) (names []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for line := range strings.Lines(string(testkit.Must(os.ReadFile(page))(t))) {
		if strings.HasPrefix(line, "#") {
			names = append(names, strings.ReplaceAll(strings.ToLower(strings.TrimSpace(punctuation.ReplaceAllString(line, ""))), " ", "-"))
		}
	}
	return names
}
