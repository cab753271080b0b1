//go:build !unix

package testkit

import "time"

// CPUTime stands in for the processor time with the clock.
func CPUTime() time.Duration { return time.Duration(time.Now().UnixNano()) }
