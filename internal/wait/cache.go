package wait

import (
	"context"
	"time"
)

type (
	pollKey     struct{}
	snapshotKey struct{}
)

// WithPoll returns a context whose cached reads are shared with the other polls
// of p's cluster.
func WithPoll(ctx context.Context, p *Poll) context.Context {
	return context.WithValue(ctx, pollKey{}, p)
}

// snapshot holds one result for each topic. Only one goroutine uses it.
type snapshot map[string]any

// WithSnapshot returns a context in which each cached read is made once, for
// work that goes through all the resources of one cluster in turn.
func WithSnapshot(ctx context.Context) context.Context {
	if _, ok := ctx.Value(snapshotKey{}).(snapshot); ok {
		return ctx
	}
	return context.WithValue(ctx, snapshotKey{}, snapshot{})
}

// Cached returns a result of read that is recent enough: it began after this
// resource was last polled, and no earlier than what this poll has read so far.
// topic names the read within the cluster. The result may go to several
// goroutines, which must not change it. Outside a poll, Cached calls read.
func Cached[T any](ctx context.Context, topic string, read func(context.Context) (T, error)) (T, error) {
	if taken, ok := ctx.Value(snapshotKey{}).(snapshot); ok {
		if value, ok := taken[topic].(T); ok {
			return value, nil
		}
		value, err := read(ctx)
		if err == nil {
			taken[topic] = value
		}
		return value, err
	}
	p, ok := ctx.Value(pollKey{}).(*Poll)
	if !ok {
		return read(ctx)
	}
	result, err := p.share(ctx, topic, func() (any, error) { return read(ctx) })
	value, _ := result.(T)
	return value, err
}

// Recent is Cached for a fact of the whole cluster that seldom changes. While
// operations on the cluster are under way, it also takes a result that began
// less than age ago, so that a burst of calls reads the fact once.
func Recent[T any](ctx context.Context, topic string, age time.Duration, read func(context.Context) (T, error)) (T, error) {
	if p, ok := ctx.Value(pollKey{}).(*Poll); ok {
		if value, ok := p.recent(topic, age).(T); ok {
			return value, nil
		}
	}
	return Cached(ctx, topic, read)
}

func (p *Poll) recent(topic string, age time.Duration) any {
	p.tracker.mu.Lock()
	defer p.tracker.mu.Unlock()
	if c := p.cluster.cache[topic]; c != nil && c.last != nil && time.Since(c.last.began) < age {
		return c.last.value
	}
	return nil
}

// Refresh makes the rest of the poll use no read that has already begun.
func Refresh(ctx context.Context) {
	if taken, ok := ctx.Value(snapshotKey{}).(snapshot); ok {
		clear(taken)
	} else if p, ok := ctx.Value(pollKey{}).(*Poll); ok {
		p.tracker.mu.Lock()
		defer p.tracker.mu.Unlock()
		p.after = p.tracker.tick()
	}
}

// Lookup is two ways to read the same thing: by itself, or in a list.
type Lookup[T any] struct {
	Topic string // names All, as for [Cached]
	One   func(context.Context) (T, error)
	All   func(context.Context) (map[string]T, error)
	// AbsentIsEmpty takes a key that All lacks as the zero T. Otherwise One
	// decides, since a list that lags must not pass for a deletion.
	AbsentIsEmpty bool
}

// Read returns the item with the given key: from the list if other polls share
// that, and otherwise by its own call.
func (l Lookup[T]) Read(ctx context.Context, key string) (T, error) {
	_, shared := ctx.Value(snapshotKey{}).(snapshot)
	p, polling := ctx.Value(pollKey{}).(*Poll)
	if shared || polling && p.worthSharing(l.Topic) {
		all, err := Cached(ctx, l.Topic, l.All)
		if item, ok := all[key]; ok || err != nil || l.AbsentIsEmpty {
			return item, err
		}
	}
	if !shared {
		Refresh(ctx)
	}
	return l.One(ctx)
}

// cachedList is one read that the polls of a cluster share.
type cachedList struct{ last, inFlight *result }

type result struct {
	order     uint64
	began     time.Time
	done      chan struct{}
	value     any
	err       error
	abandoned bool // its caller gave up, which says nothing about the service
}

func (p *Poll) worthSharing(topic string) bool {
	p.tracker.mu.Lock()
	defer p.tracker.mu.Unlock()
	if c := p.cluster.cache[topic]; c != nil && c.last != nil && c.last.order > p.after {
		return true
	}
	if p.first {
		// A first poll needs a new read, which serves only the polls under way now.
		return p.cluster.polling > 1
	}
	return !p.cluster.hasOneReader()
}

func (p *Poll) share(ctx context.Context, topic string, read func() (any, error)) (any, error) {
	for {
		r, ours := p.resultToAwait(topic)
		if ours {
			p.fill(ctx, topic, r, read)
		}
		select {
		case <-r.done:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if ours || r.order > p.after && !r.abandoned {
			p.after = r.order - 1
			if p.readAt.IsZero() {
				p.readAt = r.began
			}
			return r.value, r.err
		}
	}
}

// resultToAwait also reports whether the caller must make the read.
func (p *Poll) resultToAwait(topic string) (r *result, ours bool) {
	p.tracker.mu.Lock()
	defer p.tracker.mu.Unlock()
	c := p.cluster.cache[topic]
	if c == nil {
		c = &cachedList{}
		p.cluster.cache[topic] = c
	}
	switch {
	case c.last != nil && c.last.order > p.after:
		return c.last, false
	case c.inFlight != nil:
		return c.inFlight, false
	}
	c.inFlight = &result{order: p.tracker.tick(), began: time.Now(), done: make(chan struct{}), abandoned: true}
	return c.inFlight, true
}

func (p *Poll) fill(ctx context.Context, topic string, r *result, read func() (any, error)) {
	defer func() {
		p.tracker.mu.Lock()
		defer p.tracker.mu.Unlock()
		c := p.cluster.cache[topic]
		c.inFlight = nil
		if r.err == nil && !r.abandoned {
			c.last = r
		}
		close(r.done)
	}()
	r.value, r.err = read()
	r.abandoned = r.err != nil && ctx.Err() != nil
}

// CacheAge is how old the poll's shared read is. Taking it off the next pause
// brings the waits of a cluster into step.
func (p *Poll) CacheAge() time.Duration {
	if p.readAt.IsZero() {
		return 0
	}
	return time.Since(p.readAt)
}
