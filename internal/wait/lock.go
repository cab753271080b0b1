package wait

import "context"

// Lock is a mutex that may be held across I/O: waiting for it obeys a context,
// goes in order of arrival, and counts as blocked for testing/synctest.
type Lock chan struct{}

// NewLock returns a lock that no one holds.
func NewLock() Lock { return make(Lock, 1) }

// Acquire takes the lock, or returns the error of ctx.
func (l Lock) Acquire(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case l <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Release gives the lock up.
func (l Lock) Release() { <-l }
