package conformance

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

// BenchmarkGrowth measures how cost grows with the job.
func (s Service[F, C]) BenchmarkGrowth(b *testing.B) {
	small, large := s.listCanned(b, 500), s.listCanned(b, 5000)
	testkit.Measure(b, "list/nodes=500", small)
	testkit.Measure(b, "list/nodes=5000", large)
	testkit.Ratio(b, "list/ratio", large, small)
	b.Run("inflight", func(b *testing.B) {
		var few, many cost
		for b.Loop() {
			for i := range 10 { // half before and half after, as the machine's speed drifts
				if i == 5 {
					s.holdInFlight(b, 10_000, &many)
				}
				s.holdInFlight(b, 1000, &few)
			}
		}
		b.ReportMetric(10*float64(many.took)/float64(few.took), "time-ratio")
		b.ReportMetric(10*many.bytes/few.bytes, "memory-ratio")
		b.ReportMetric(few.bytes/float64(10_000*b.N), "B/operation")
	})
}

type cost struct {
	took  time.Duration
	bytes float64
}

// listCanned lists from the fake's pages, recorded, since a fake filters all its nodes for each page.
func (s Service[F, C]) listCanned(b *testing.B, n int) func() error {
	e := s.env(b, testkit.Virtual())
	poolID, cfg := e.Server.AddPool(e.ClusterID, "big", n), e.Server.Config()
	var pages [][]byte
	e.Client = s.client(b, testkit.Watch(cfg, func(x *testkit.Exchange) { pages = append(pages, x.Reply) }))
	e.NodeIDs(b, poolID)
	cfg.HTTPClient = testkit.Canned(pages...)
	scaler := s.client(b, cfg).Scaler()
	return func() error {
		got, err := scaler.Nodes(b.Context(), e.ClusterID, poolID)
		if err == nil && len(got) != n {
			return fmt.Errorf("listed %d nodes; want %d", len(got), n)
		}
		return err
	}
}

// holdInFlight starts n operations on clusters of ten pools, polls each once
// more, and adds the time and the memory then held to sum. The fake's share is in both.
func (s Service[F, C]) holdInFlight(b *testing.B, n int, sum *cost) {
	e := s.env(b, testkit.Virtual())
	e.Server.Pause()
	cfg := e.Server.Config()
	cfg.Poll.Initial = time.Minute // or a long run would count as dropping its operations, and a short one not
	e.Client = s.client(b, cfg)
	var pools [][2]string
	for range n / 10 {
		e.ClusterID = e.Server.AddCluster()
		for _, id := range e.addPools(10) {
			pools = append(pools, [2]string{e.ClusterID, id})
		}
	}
	before, ops := heapSize(), make([]*clusterkit.Operation, n)
	began := testkit.CPUTime()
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
	sum.took += testkit.CPUTime() - began
	sum.bytes += heapSize() - before
	runtime.KeepAlive(ops)
}

func heapSize() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
