package testkit

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Output returns what f prints to standard output, and fails the test if f fails.
func Output(t *testing.T, f func() error) string {
	t.Helper()
	file, stdout := Must(os.Create(filepath.Join(t.TempDir(), "stdout")))(t), os.Stdout
	os.Stdout = file
	defer func() { os.Stdout, _ = stdout, file.Close() }()
	Is(t, f(), nil)
	return string(Must(os.ReadFile(file.Name()))(t))
}

// Says fails the test unless text holds the parts, in this order.
func Says(t testing.TB, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing, or out of order, in:\n%s", part, text)
		}
	}
}
