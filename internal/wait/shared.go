package wait

import (
	"context"
	"time"
)

// feed is one list call that the waits of a cluster share.
type feed struct{ last, flight *reading }

type reading struct {
	order     uint64
	began     time.Time
	done      chan struct{}
	value     any
	err       error
	abandoned bool // its caller gave up, which says nothing about the service
}

// Source is two ways to read the same thing. What All returns goes to several
// goroutines, which must not change it.
type Source[T any] struct {
	Topic string // names All within the cluster
	Own   func(context.Context) (T, error)
	All   func(context.Context) (map[string]T, error)
	// AbsentIsEmpty takes a key that All lacks as the zero T. Otherwise Own
	// decides, since a list that lags must not pass for a deletion.
	AbsentIsEmpty bool
}

// Read returns the item with the given key: from a list shared with the other
// waits on the cluster, or by its own call when there are none or v is nil.
func (s Source[T]) Read(ctx context.Context, v *Visit, key string) (T, error) {
	if v != nil && v.worthSharing(s.Topic) {
		all, err := Share(ctx, v, s.Topic, s.All)
		if item, ok := all[key]; ok || err != nil || s.AbsentIsEmpty {
			return item, err
		}
	}
	v.Refresh()
	return s.Own(ctx)
}

func (v *Visit) worthSharing(topic string) bool {
	v.board.mu.Lock()
	defer v.board.mu.Unlock()
	if f := v.room.feeds[topic]; f != nil && f.last != nil && f.last.order > v.mark {
		return true
	}
	if v.first {
		// A first look needs a new read, which serves only those here now.
		return v.room.inside > 1
	}
	return !v.room.alone()
}

// Share returns a result of read that began after this resource was last
// looked at or changed, and no earlier than what the visit has read so far.
// With a nil v it calls read.
func Share[T any](ctx context.Context, v *Visit, topic string, read func(context.Context) (T, error)) (T, error) {
	if v == nil {
		return read(ctx)
	}
	for {
		r, lead := v.join(topic)
		if lead {
			v.lead(ctx, topic, r, func() (any, error) { return read(ctx) })
		}
		select {
		case <-r.done:
		case <-ctx.Done():
			var zero T
			return zero, ctx.Err()
		}
		if lead || r.order > v.mark && !r.abandoned {
			v.mark = r.order - 1
			if v.read.IsZero() {
				v.read = r.began
			}
			value, _ := r.value.(T)
			return value, r.err
		}
	}
}

// join returns the reading to wait for, and whether the caller must make it.
func (v *Visit) join(topic string) (r *reading, lead bool) {
	v.board.mu.Lock()
	defer v.board.mu.Unlock()
	f := v.room.feeds[topic]
	if f == nil {
		f = &feed{}
		v.room.feeds[topic] = f
	}
	switch {
	case f.last != nil && f.last.order > v.mark:
		return f.last, false
	case f.flight != nil:
		return f.flight, false
	}
	f.flight = &reading{order: v.board.tick(), began: time.Now(), done: make(chan struct{}), abandoned: true}
	return f.flight, true
}

func (v *Visit) lead(ctx context.Context, topic string, r *reading, read func() (any, error)) {
	defer func() {
		v.board.mu.Lock()
		defer v.board.mu.Unlock()
		f := v.room.feeds[topic]
		f.flight = nil
		if r.err == nil && !r.abandoned {
			f.last = r
		}
		close(r.done)
	}()
	r.value, r.err = read()
	r.abandoned = r.err != nil && ctx.Err() != nil
}

// Refresh makes the rest of the visit take no shared read that has already begun.
func (v *Visit) Refresh() {
	if v == nil {
		return
	}
	v.board.mu.Lock()
	defer v.board.mu.Unlock()
	v.mark = v.board.tick()
}

// Age is how old the visit's shared read is. Taking it off the next pause
// brings the waits of a cluster into step.
func (v *Visit) Age() time.Duration {
	if v.read.IsZero() {
		return 0
	}
	return time.Since(v.read)
}
