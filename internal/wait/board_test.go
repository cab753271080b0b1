package wait

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

const lease = time.Minute

func enter(t *testing.T, b *Board, resource string, first bool) *Visit {
	t.Helper()
	v, err := b.Enter(t.Context(), "cluster", resource, first)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// slowList is a read that takes a second, and returns its number.
type slowList struct{ calls atomic.Int64 }

func (l *slowList) read(ctx context.Context) (int64, error) {
	return l.calls.Add(1), Sleep(ctx, time.Second)
}

func TestWaitsShareOneReadARound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b Board
		var l slowList
		for round := range int64(3) {
			var visits []*Visit
			for i := range 20 {
				visits = append(visits, enter(t, &b, fmt.Sprint(i), round == 0))
			}
			var wg sync.WaitGroup
			for _, v := range visits {
				wg.Go(func() {
					if got, err := Share(t.Context(), v, "pools", l.read); got != round+1 || err != nil {
						t.Errorf("round %d got read %d, %v", round+1, got, err)
					}
				})
			}
			wg.Wait()
			for _, v := range visits {
				v.Leave(lease)
			}
		}
	})
}

func TestAReadThatBeganBeforeAChangeIsNotUsedAfterIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b Board
		var l slowList
		changer, reader := enter(t, &b, "changer", true), enter(t, &b, "reader", true)
		go func() { _, _ = Share(t.Context(), reader, "pools", l.read) }()
		synctest.Wait()
		changer.Leave(lease) // its write was accepted while the read was on its way
		if got, _ := Share(t.Context(), enter(t, &b, "changer", false), "pools", l.read); got != 2 {
			t.Errorf("got read %d; want a second", got)
		}
	})
}

func TestACancelledReaderFailsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b Board
		var l slowList
		leader, follower := enter(t, &b, "leader", true), enter(t, &b, "follower", true)
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		go func() {
			if _, err := Share(ctx, leader, "pools", l.read); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("the leader got %v", err)
			}
		}()
		synctest.Wait()
		if got, err := Share(t.Context(), follower, "pools", l.read); got != 2 || err != nil {
			t.Errorf("the follower got read %d, %v; want one of its own", got, err)
		}
	})
}

func TestWhatASharedListLacksIsReadByItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b Board
		source := Source[string]{
			Own: func(context.Context) (string, error) { return "own", nil },
			All: func(context.Context) (map[string]string, error) { return map[string]string{"old": "listed"}, nil },
		}
		listed, lagging := enter(t, &b, "old", true), enter(t, &b, "new", true)
		first, _ := source.Read(t.Context(), listed, "old")
		second, _ := source.Read(t.Context(), lagging, "new")
		if first != "listed" || second != "own" {
			t.Errorf("read %q and %q", first, second)
		}
	})
}

func TestTurnsGoInOrderAndADroppedOneLapses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b Board
		for _, name := range []string{"a", "dropped", "b", "c"} {
			v := enter(t, &b, name, true)
			v.Turn()
			v.Leave(lease)
		}
		var order []string
		for began := time.Now(); len(order) < 3 && time.Since(began) < 2*lease; time.Sleep(time.Second) {
			for _, name := range []string{"c", "b", "a"} {
				if slices.Contains(order, name) {
					continue
				}
				if v := enter(t, &b, name, false); v.Turn() {
					order = append(order, name)
					v.Finish()
				} else {
					v.Leave(lease)
				}
			}
		}
		if !slices.Equal(order, []string{"a", "b", "c"}) {
			t.Errorf("the turns went to %v", order)
		}
	})
}

func TestNothingIsKeptOnceNoOneWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b Board
		finished, dropped := enter(t, &b, "finished", true), enter(t, &b, "dropped", true)
		_, _ = Share(t.Context(), finished, "pools", new(slowList).read)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := b.Enter(ctx, "cluster", "dropped", true); err == nil {
			t.Fatal("two visits to one resource overlapped")
		}
		finished.Finish()
		dropped.Turn()
		dropped.Leave(lease)
		time.Sleep(lease + time.Second)
		b.mu.Lock()
		defer b.mu.Unlock()
		if len(b.rooms) != 0 {
			t.Errorf("kept %v", b.rooms)
		}
	})
}
