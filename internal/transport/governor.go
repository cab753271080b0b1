package transport

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/wait"
)

const (
	// After so many successes in a row, or so long without a refusal, the
	// limit is taken to be out of reach again.
	calmStreak = 30
	calmAfter  = 3 * time.Minute

	longestProbe = time.Second // a slow request holds the others back no longer
)

var errHeldBack = fmt.Errorf("%w: not sent, as the service is limiting this client", clusterkit.ErrThrottled)

// governor makes a client's calls share what one of them learns about a rate
// limit. After a refusal they go one at a time, so that one call probes while
// the rest wait. The services rarely say when a limit lifts, so it remembers
// how long the last one lasted.
type governor struct {
	single wait.Lock

	mu      sync.Mutex
	pauses  *backoff.ExponentialBackOff
	until   time.Time // nothing is sent before
	began   time.Time // first refusal of the latest spell; zero when calm
	refused time.Time // its latest refusal
	probes  int       // refusals in it after the first
	lasted  time.Duration
	streak  int // successes since the latest refusal
}

func newGovernor(p wait.Pace) *governor {
	return &governor{single: wait.NewLock(), pauses: p.Doubling()}
}

// pass is leave to send one request.
type pass struct {
	governor *governor
	release  func() // nil unless the request goes alone
}

func (g *governor) state() (until time.Time, calm bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.began.IsZero() && (g.streak >= calmStreak || time.Since(g.until) > calmAfter) {
		g.began, g.lasted = time.Time{}, 0
	}
	return g.until, g.began.IsZero()
}

// await returns when the present pause is over, or at once if that is past deadline.
func (g *governor) await(ctx context.Context, deadline time.Time) error {
	for {
		until, _ := g.state()
		if !until.After(time.Now()) {
			return nil
		}
		if until.After(deadline) {
			return errHeldBack
		}
		if err := wait.Sleep(ctx, time.Until(until)); err != nil {
			return err
		}
	}
}

func (g *governor) admit(ctx context.Context, deadline time.Time) (pass, error) {
	until, calm := g.state()
	if calm {
		return pass{governor: g}, nil
	}
	if until.After(deadline) {
		return pass{}, errHeldBack
	}
	bounded, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	if g.single.Acquire(bounded) != nil {
		if ctx.Err() != nil {
			return pass{}, ctx.Err()
		}
		return pass{}, errHeldBack
	}
	release := sync.OnceFunc(g.single.Release)
	if err := g.await(ctx, deadline); err != nil {
		release()
		return pass{}, err
	}
	timer := time.AfterFunc(longestProbe, release)
	return pass{g, func() { timer.Stop(); release() }}, nil
}

func (p pass) report(sent, throttled bool, retryAfter time.Duration) {
	alone := p.release != nil
	if alone {
		defer p.release()
	}
	g := p.governor
	g.mu.Lock()
	defer g.mu.Unlock()
	if throttled {
		g.slowDown(alone, retryAfter)
	} else if sent && alone {
		g.recover()
	}
}

func (g *governor) slowDown(alone bool, retryAfter time.Duration) {
	now := time.Now()
	var pause time.Duration
	switch {
	case g.began.IsZero() || alone && g.streak > 0:
		g.pauses.Reset()
		g.began, g.refused, g.probes, g.streak = now, now, 0, 0
		pause = max(g.lasted, g.pauses.NextBackOff())
	case alone:
		g.refused = now
		g.probes++
		pause = g.pauses.NextBackOff()
	default: // it was already on its way when the spell began, and is no news
	}
	if retryAfter > 0 {
		pause = retryAfter
	}
	if until := now.Add(pause); until.After(g.until) {
		g.until = until
	}
}

func (g *governor) recover() {
	if g.streak++; g.streak > 1 {
		return
	}
	if g.probes > 0 {
		g.lasted = min(g.refused.Sub(g.began), time.Minute)
	} else {
		g.lasted /= 2 // the first probe passed, so a shorter pause may do
	}
}
