package conformance

import (
	"fmt"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/clustertest"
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

// BenchmarkGrowth measures how cost grows with the job. The fake's own share is in the figures.
func (s Service[F, C]) BenchmarkGrowth(b *testing.B) {
	for _, n := range []int{500, 5000} {
		b.Run(fmt.Sprint("list/nodes=", n), func(b *testing.B) {
			e := s.env(b, clustertest.Options{InMemory: true, RealDurations: true})
			poolID := e.Server.AddPool(e.ClusterID, "big", n)
			b.ReportAllocs()
			for b.Loop() {
				if got := testkit.Must(e.Client.Scaler().Nodes(b.Context(), e.ClusterID, poolID))(b); len(got) != n {
					b.Fatalf("listed %d nodes", len(got))
				}
			}
		})
	}
	for _, n := range []int{1000, 10_000} {
		b.Run(fmt.Sprint("inflight/operations=", n), func(b *testing.B) {
			var bytes float64
			for range b.N {
				bytes = s.holdInFlight(b, n)
			}
			b.ReportMetric(bytes, "B/operation")
		})
	}
}

// holdInFlight starts n operations on clusters of 50 pools, polls each once
// more, and returns the memory that each then holds.
func (s Service[F, C]) holdInFlight(b *testing.B, n int) float64 {
	b.StopTimer()
	e := s.env(b, clustertest.Options{InMemory: true, RealDurations: true})
	e.Server.Pause()
	var pools [][2]string
	for range n / 50 {
		e.ClusterID = e.Server.AddCluster()
		for _, id := range e.addPools(50) {
			pools = append(pools, [2]string{e.ClusterID, id})
		}
	}
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	before, ops := heap(), make([]*clusterkit.Operation, n)
	b.StartTimer()
	for i, p := range pools {
		if s.NoScale {
			ops[i] = testkit.Must(s.DeletePool(b.Context(), e.Client, p[0], p[1]))(b)
		} else {
			ops[i] = testkit.Must(e.Client.Scaler().Scale(b.Context(), p[0], p[1], 2, clusterkit.ScaleOptions{}))(b)
		}
	}
	for _, op := range ops {
		testkit.Must(op.Poll(b.Context()))(b)
	}
	b.StopTimer()
	held := heap() - before
	runtime.KeepAlive(ops)
	return held / float64(n)
}
