//go:build unix

package testkit

import (
	"syscall"
	"time"
)

// CPUTime returns the processor time that the process has used. Unlike the
// clock, it stands still while other programs run.
func CPUTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
