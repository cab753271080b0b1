// Package process runs the real servers, and the programs to be killed, in the
// tests of the nested modules.
package process

import (
	"os"
	"os/exec"
	"testing"
	"time"
)

// Timeout bounds each wait for another process. It is long, for a busy machine.
const Timeout = 2 * time.Minute

// Find returns the path of a server's program. Without it the test is skipped,
// or fails if CLUSTERKIT_NEED_SERVERS is set.
func Find(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		stop := t.Skipf
		if os.Getenv("CLUSTERKIT_NEED_SERVERS") != "" {
			stop = t.Fatalf
		}
		stop("%s is not on PATH; docs/controllers.md says how to install it", name)
	}
	return path
}

// Until waits for something that another process brings about, and so is out of
// the reach of testing/synctest.
func Until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Timeout); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}
