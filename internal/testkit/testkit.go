// Package testkit holds what the tests of several packages need.
package testkit

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/clustertest"
)

// Virtual are the options of a fake in a synctest bubble.
func Virtual() clustertest.Options { return clustertest.Options{InMemory: true, RealDurations: true} }

// Run runs a subtest in a synctest bubble.
func Run(t *testing.T, name string, f func(*testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { synctest.Test(t, f) })
}

// SharedPath returns a path in the reference material beside the checkout, or
// "" where that is absent.
func SharedPath(elem ...string) string {
	for dir, _ := os.Getwd(); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err != nil {
			continue
		}
		shared := filepath.Join(filepath.Dir(dir), "shared")
		if _, err := os.Stat(filepath.Join(shared, "design.md")); err == nil {
			return filepath.Join(append([]string{shared}, elem...)...)
		}
		break
	}
	return ""
}

// Shared is SharedPath, but skips the test where the material is absent.
func Shared(t testing.TB, elem ...string) string {
	t.Helper()
	path := SharedPath(elem...)
	if path == "" && os.Getenv("CLUSTERKIT_NEED_SHARED") != "" {
		t.Fatal("CLUSTERKIT_NEED_SHARED is set, but ../shared was not found")
	} else if path == "" {
		t.Skip("the reference material in ../shared is absent")
	}
	return path
}

// Must returns a function that fails the test on an error: Must(c.GetPool(…))(t).
func Must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// Done returns a function that waits for the operation to succeed, and returns
// its resource's ID: Done(c.EnsurePool(…))(t).
func Done(op *clusterkit.Operation, err error) func(testing.TB) string {
	return func(t testing.TB) string {
		t.Helper()
		if err := Outcome(op, err)(t); err != nil {
			t.Fatal(err)
		}
		return op.Status().ResourceID
	}
}

// Outcome returns a function that gives the error of the call, or else of its wait.
func Outcome(op *clusterkit.Operation, err error) func(testing.TB) error {
	return func(t testing.TB) error {
		if err != nil {
			return err
		}
		return op.Wait(t.Context())
	}
}

// Is fails the test unless err matches class.
func Is(t testing.TB, err, class error) {
	t.Helper()
	if !errors.Is(err, class) {
		t.Fatalf("error = %v; want %v", err, class)
	}
}

// Log is a fake's request log.
type Log interface{ Requests() []clustertest.Request }

// Writes returns the names of the writes so far, in order.
func Writes(log Log) []string {
	var calls []string
	for _, r := range log.Requests() {
		if r.Write {
			calls = append(calls, r.Call)
		}
	}
	return calls
}

// Count returns how many requests so far were for the call.
func Count(log Log, call string) (n int) {
	for _, r := range log.Requests() {
		if r.Call == call {
			n++
		}
	}
	return n
}

// Fields returns the paths of a *clusterkit.ValidationError, or nil for any other error.
func Fields(err error) []string {
	invalid, ok := errors.AsType[*clusterkit.ValidationError](err)
	if !ok {
		return nil
	}
	paths := make([]string, len(invalid.Fields))
	for i, f := range invalid.Fields {
		paths[i] = f.Field
	}
	return paths
}

// HowToUpdate tells how to have [Updating] report true.
const HowToUpdate = "run the test with CLUSTERKIT_UPDATE=1 to write it"

// Updating reports whether tests are to write the files that they otherwise compare with.
func Updating() bool { return os.Getenv("CLUSTERKIT_UPDATE") != "" }
