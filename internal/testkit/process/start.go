package process

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/clusterkit/clusterkit/internal/testkit"
)

// Process is a running program. It is killed when the test ends.
type Process struct {
	// Kill sends SIGKILL, and returns when the process has gone.
	Kill func()

	output string
}

// Start runs cmd. If the test fails, the end of its output is logged.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	output := testkit.Must(os.Create(filepath.Clean(filepath.Join(t.TempDir(), "output"))))(t)
	cmd.Stdout, cmd.Stderr = output, output
	testkit.Is(t, cmd.Start(), nil)
	testkit.Is(t, output.Close(), nil)
	p := &Process{output: output.Name(), Kill: sync.OnceFunc(func() {
		_ = cmd.Process.Kill() // it may have ended by itself
		_ = cmd.Wait()         // reports the kill
	})}
	t.Cleanup(func() {
		if p.Kill(); t.Failed() {
			text := p.Output(t)
			t.Logf("output of %s:\n%s", filepath.Base(cmd.Path), text[max(0, len(text)-4000):])
		}
	})
	return p
}

// StartSelf runs the test binary again with more variables, by which its
// TestMain knows to be the program under test.
func StartSelf(t testing.TB, env ...string) *Process {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testkit.Must(os.Executable())(t)) //nolint:gosec // the test binary itself
	cmd.Env = append(os.Environ(), env...)
	return Start(t, cmd)
}

// Output returns what the process has printed so far.
func (p *Process) Output(t testing.TB) string {
	return string(testkit.Must(os.ReadFile(p.output))(t))
}
