package clusterkit_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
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
	link := regexp.MustCompile(`\]\(([^)#:]+)[)#]`)
	for _, page := range append(testkit.Must(filepath.Glob("docs/*.md"))(t), "README.md") {
		for _, found := range link.FindAllStringSubmatch(string(testkit.Must(os.ReadFile(page))(t)), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), found[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}
