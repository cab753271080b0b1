package clusterkit_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

type look struct {
	clusterkit.Status
	err error
}

// scripted returns an operation that sees the looks in turn, and then the last again.
func scripted(b clusterkit.Backoff, looks ...look) (op *clusterkit.Operation, polls *int) {
	polls = new(0)
	return clusterkit.NewOperation(func(context.Context) (clusterkit.Status, error) {
		l := looks[min(*polls, len(looks)-1)]
		*polls++
		return l.Status, l.err
	}, b), polls
}

func working(state string) look {
	return look{Status: clusterkit.Status{ResourceID: "p-1", State: state, Ready: 1, Desired: 3}}
}

func ended(err error) look { return look{clusterkit.Status{ResourceID: "p-1", Done: true}, err} }

func TestWatchYieldsEachChangeOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		op, _ := scripted(clusterkit.Backoff{}, working("a"), working("a"), working("b"), working("b"), ended(clusterkit.ErrQuota))
		var seen []string
		for st, err := range op.Watch(t.Context()) {
			seen = append(seen, fmt.Sprintf("%s %t %v", st.State, st.Done, err))
		}
		if want := []string{"a false <nil>", "b false <nil>", " true quota exceeded"}; !slices.Equal(seen, want) {
			t.Errorf("saw %q; want %q", seen, want)
		}
	})
}

func TestLeavingWatchStopsThePolls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		op, polls := scripted(clusterkit.Backoff{}, working("a"))
		for _, err := range op.Watch(t.Context()) {
			testkit.Is(t, err, nil)
			break
		}
		if time.Sleep(time.Hour); *polls != 1 {
			t.Errorf("%d polls; want 1", *polls)
		}
	})
}

func TestAnOperationEndsOnceForEveryCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		op, polls := scripted(clusterkit.Backoff{}, working("a"), working("b"), ended(clusterkit.ErrNoCapacity))
		var wg sync.WaitGroup
		for range 8 {
			wg.Go(func() {
				if err := op.Wait(t.Context()); !errors.Is(err, clusterkit.ErrNoCapacity) {
					t.Errorf("Wait = %v", err)
				}
			})
		}
		wg.Wait()
		st, err := op.Poll(t.Context())
		if *polls != 3 || !st.Done || st.RetryAfter != 0 || !errors.Is(err, clusterkit.ErrNoCapacity) {
			t.Errorf("%+v, %v after %d polls; want the same end, and 3", st, err, *polls)
		}
	})
}

func TestAWaitThatEndsEarlySaysWhatItSawAndCanGoOn(t *testing.T) {
	paused := working("scaling")
	paused.Paused = true
	for class, second := range map[error]look{
		clusterkit.ErrUnavailable: {err: clusterkit.ErrUnavailable},
		clusterkit.ErrPaused:      paused,
		context.DeadlineExceeded:  working("scaling"),
	} {
		testkit.Run(t, class.Error(), func(t *testing.T) {
			op, _ := scripted(clusterkit.Backoff{Initial: time.Minute, Timeout: 90 * time.Second}, working("scaling"), second, ended(nil))
			err := op.Wait(t.Context())
			testkit.Is(t, err, class)
			testkit.Says(t, err.Error(), "last seen: p-1, scaling, 1 of 3 nodes ready")
			if op.Status().Done {
				t.Error("it is done")
			}
			testkit.Is(t, op.Wait(t.Context()), nil)
		})
	}
}

func TestWaitAllOutlastsAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		quick, _ := scripted(clusterkit.Backoff{}, ended(clusterkit.ErrQuota))
		slow, _ := scripted(clusterkit.Backoff{}, working("a"), working("a"), ended(nil))
		late, _ := scripted(clusterkit.Backoff{}, working("a"), ended(clusterkit.ErrNoCapacity))
		err := clusterkit.WaitAll(t.Context(), quick, slow, late, nil)
		for _, class := range []error{clusterkit.ErrQuota, clusterkit.ErrNoCapacity, clusterkit.ErrInvalid} {
			testkit.Is(t, err, class)
		}
		if !slow.Status().Done {
			t.Error("it left an operation running")
		}
	})
}

// waitFor returns how late a wait at the default pace notices the end of work, and its polls, as means.
func waitFor(t *testing.T, work time.Duration) (late time.Duration, polls int) {
	const runs = 100
	for range runs {
		end := time.Now().Add(work)
		testkit.Is(t, clusterkit.NewOperation(func(context.Context) (clusterkit.Status, error) {
			polls++
			return clusterkit.Status{Done: !time.Now().Before(end)}, nil
		}, clusterkit.Backoff{}).Wait(t.Context()), nil)
		late += time.Since(end)
	}
	return late / runs, polls / runs
}

func TestWaitsNoticeTheEndSoon(t *testing.T) {
	// The least, median and greatest seconds that Kapsule's operations took in the recordings.
	recorded := []time.Duration{5, 10, 15, 30, 45, 46, 49, 60, 66, 70, 71, 75, 76, 81, 86, 89, 90, 96, 112, 121, 131, 150, 167, 180, 242, 265, 345, 657}
	const turn = 125 * time.Second // where 2% is 2.5 s
	synctest.Test(t, func(t *testing.T) {
		var short, long, seconds, percent, worst float64
		for _, work := range recorded {
			late, _ := waitFor(t, work*time.Second)
			if work*time.Second <= turn {
				short, seconds, worst = short+1, seconds+late.Seconds(), max(worst, late.Seconds())
			} else {
				long, percent = long+1, percent+100*late.Seconds()/float64(work)
			}
		}
		late, polls := waitFor(t, 10*time.Hour)
		t.Logf("up to %s: %.1f s late (the worst duration: %.1f s); longer: %.1f%%; ten hours: %s late, %d polls",
			turn, seconds/short, worst, percent/long, late.Round(time.Second), polls)
		if seconds/short > 2.5 || percent/long > 2 || late > 10*time.Hour/50 || polls >= 1500 {
			t.Error("want within 2.5 s or 2%, and under 1,500 polls")
		}
	})
}
