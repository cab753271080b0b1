// Package wait holds the one poll loop and its schedule, and the tracker
// through which the waits of one cluster share reads and take turns.
package wait

import (
	"cmp"
	"context"
	"time"

	"github.com/cenkalti/backoff/v4"
)

const (
	defaultInitial = 2 * time.Second
	defaultMax     = time.Minute

	// A pause of 3% of the time waited notices the end 1.5% late on average.
	percentOfElapsed = 3
	jitter           = 0.15
)

// Pace bounds the pauses between polls.
type Pace struct{ Initial, Max time.Duration }

// NewPace fills in the defaults for what is zero or negative.
func NewPace(initial, longest time.Duration) Pace {
	return Pace{initial, longest}.Or(Pace{defaultInitial, defaultMax})
}

// Or takes what is zero or negative from defaults, and keeps Initial within Max.
func (p Pace) Or(defaults Pace) Pace {
	initial := cmp.Or(max(p.Initial, 0), defaults.Initial)
	longest := cmp.Or(max(p.Max, 0), max(defaults.Max, initial))
	return Pace{min(initial, longest), longest}
}

// Doubling returns jittered pauses that double from Initial to Max.
func (p Pace) Doubling() *backoff.ExponentialBackOff { return p.growing(2) }

func (p Pace) growing(factor float64) *backoff.ExponentialBackOff {
	return backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(p.Initial),
		backoff.WithMaxInterval(p.Max),
		backoff.WithMultiplier(factor),
		backoff.WithRandomizationFactor(jitter),
		backoff.WithMaxElapsedTime(0),
	)
}

// Schedule gives the pauses of one wait. They grow to twice Initial, stay
// there while the work is young, and then keep to a share of its age.
type Schedule struct {
	pace   Pace
	began  time.Time
	pauses *backoff.ExponentialBackOff
}

// NewSchedule paces a wait for work that began at the given time.
func NewSchedule(p Pace, began time.Time) *Schedule {
	s := &Schedule{pace: p, began: began}
	first := max(p.Initial, min(s.ceiling(), time.Since(began)))
	s.pauses = Pace{first, p.Max}.growing(1.5)
	return s
}

// Next returns the pause before the next poll.
func (s *Schedule) Next() time.Duration {
	s.pauses.MaxInterval = s.ceiling()
	return min(s.pauses.NextBackOff(), s.pace.Max)
}

func (s *Schedule) ceiling() time.Duration {
	return min(max(2*s.pace.Initial, time.Since(s.began)/100*percentOfElapsed), s.pace.Max)
}

// Loop sleeps for pause and calls look, again and again, until look says to
// stop or ctx ends.
func Loop(ctx context.Context, pause func() time.Duration, look func() (stop bool)) error {
	for {
		if err := Sleep(ctx, pause()); err != nil {
			return err
		}
		if look() {
			return nil
		}
	}
}

// Sleep returns after d, or with the error of ctx.
func Sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return ctx.Err()
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
