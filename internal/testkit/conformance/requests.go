package conformance

import (
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

func (e Env[F, C]) addPools(n int) (ids []string) {
	for i := range n {
		ids = append(ids, e.Server.AddPool(e.ClusterID, fmt.Sprint("pool-", i), 1))
	}
	return ids
}

// testRequests counts requests in virtual time.
func (s Service[F, C]) testRequests(t *testing.T) {
	testkit.Run(t, "a rate limit", func(t *testing.T) { s.testRateLimit(t, false) })
	testkit.Run(t, "a rate limit that says when it lifts", func(t *testing.T) { s.testRateLimit(t, true) })
	if s.NoScale {
		return
	}
	if s.Serial {
		testkit.Run(t, "turns", s.testTurns)
	}
	var work time.Duration
	synctest.Test(t, func(t *testing.T) { work = s.timeOneResize(t) })
	testkit.Run(t, "50 pools started side by side", func(t *testing.T) { s.testFleet(t, work, true) })
	testkit.Run(t, "50 pools started one after another", func(t *testing.T) { s.testFleet(t, work, false) })
}

// testTurns queues resizes behind one that is running, and drops the first in line.
func (s Service[F, C]) testTurns(t *testing.T) {
	e := s.env(t, testkit.Virtual())
	var ops []*clusterkit.Operation
	for _, id := range e.addPools(5) {
		ops = append(ops, testkit.Must(e.Client.Scaler().Scale(t.Context(), e.ClusterID, id, 2, clusterkit.ScaleOptions{}))(t))
	}
	requests := len(e.Server.Requests())
	for _, op := range ops[2:] {
		if st := testkit.Must(op.Poll(t.Context()))(t); !st.Queued || len(e.Server.Requests()) != requests {
			t.Fatalf("the status is %+v, after %v; want Queued, and no request", st, e.Server.Requests()[requests:])
		}
	}
	ended := make(chan int, len(ops))
	var wg sync.WaitGroup
	for _, i := range []int{4, 3, 2, 0} {
		wg.Go(func() {
			if ops[i].Wait(t.Context()) == nil {
				ended <- i
			}
		})
	}
	wg.Wait()
	close(ended)
	if order := fmt.Sprint(<-ended, <-ended, <-ended, <-ended); order != "0 2 3 4" {
		t.Errorf("they ended in the order %s; want 0 2 3 4", order)
	}
	testkit.Is(t, e.Pool("pool-1", 1)(t.Context()), nil)
}

// timeOneResize finds how long the fake works, to half a second.
func (s Service[F, C]) timeOneResize(t *testing.T) time.Duration {
	e := s.env(t, testkit.Virtual())
	began := time.Now()
	op := testkit.Must(e.Client.Scaler().Scale(t.Context(), e.ClusterID, e.addPools(1)[0], 2, clusterkit.ScaleOptions{}))(t)
	for !op.Status().Done {
		time.Sleep(500 * time.Millisecond)
		testkit.Must(op.Poll(t.Context()))(t)
	}
	return time.Since(began)
}

func (s Service[F, C]) testFleet(t *testing.T, work time.Duration, sideBySide bool) {
	const pools, plainLoop = 50, 5 * time.Second
	e := s.env(t, testkit.Virtual())
	ops, began := make([]*clusterkit.Operation, pools), time.Now()
	var wg sync.WaitGroup
	for i, id := range e.addPools(pools) {
		wg.Go(func() {
			var err error
			if ops[i], err = e.Client.Scaler().Scale(t.Context(), e.ClusterID, id, 2, clusterkit.ScaleOptions{}); err != nil {
				t.Error(err)
			}
		})
		if !sideBySide {
			wg.Wait()
		}
	}
	wg.Wait()
	if err := clusterkit.WaitAll(t.Context(), ops...); err != nil {
		t.Fatal(err)
	}
	took, writes := time.Since(began), len(testkit.Writes(e.Server))
	reads := len(e.Server.Requests()) - writes

	plain, total := 0, time.Duration(0)
	for range pools {
		if s.Serial || total == 0 {
			total += work
		}
		plain += int((total + plainLoop - 1) / plainLoop)
	}
	t.Logf("%s: 50 pools: %d reads against %d, %d writes, %s for %s of work", s.Name, reads, plain, writes, took.Round(100*time.Millisecond), total)
	if reads > plain/10 || took > total+total/10+5*time.Second {
		t.Error("want at most a tenth of the reads, and an end within 10% + 5 s of the work")
	}
	for i := range pools {
		if err := e.Pool(fmt.Sprint("pool-", i), 2)(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
}
