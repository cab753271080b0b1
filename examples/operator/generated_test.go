package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/clusterkit/clusterkit/internal/testkit"
)

// controllerGen returns the directory of what it generated.
func controllerGen(t *testing.T, args ...string) string {
	dir := t.TempDir()
	args = append([]string{"tool", "-modfile=tools.mod", "controller-gen", "crd:allowDangerousTypes=true,maxDescLen=0", "output:dir=" + dir}, args...)
	if out, err := exec.CommandContext(t.Context(), "go", args...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return dir
}

func TestGeneratedFilesAreCurrent(t *testing.T) {
	dir := controllerGen(t, "object", "rbac:roleName=clusterkit-operator", "paths=./...")
	for _, file := range []string{"api/zz_generated.deepcopy.go", "config/role.yaml", "config/clusterkit.example.com_kapsuleclusters.yaml"} {
		if !bytes.Equal(testkit.Must(os.ReadFile(file))(t), testkit.Must(os.ReadFile(filepath.Join(dir, filepath.Base(file))))(t)) {
			t.Errorf("%s is stale; run go generate", file)
		}
	}
}
