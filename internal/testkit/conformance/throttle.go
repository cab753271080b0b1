package conformance

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/clusterkit/clusterkit/internal/testkit"
)

// testRateLimit makes 200 writes from 50 goroutines against a limit of ten a
// minute. Each goroutine has a cluster of its own, so that only the limit holds it up.
func (s Service[F, C]) testRateLimit(t *testing.T, tell bool) {
	const workers, each, perMinute = 50, 4, 10
	o := testkit.Virtual()
	o.WritesPerMinute, o.TellRetryAfter = perMinute, tell
	e := s.env(t, o)
	cfg := e.Server.Config()
	cfg.Retry.Timeout = time.Hour
	c, began := s.client(t, cfg), time.Now()

	failures := make([]error, workers)
	var wg sync.WaitGroup
	for w := range workers {
		clusterID := e.Server.AddCluster()
		var poolIDs []string
		for i := range each {
			poolIDs = append(poolIDs, e.Server.AddPool(clusterID, fmt.Sprint("pool-", i), 0))
		}
		wg.Go(func() {
			for _, id := range poolIDs {
				op, err := s.DeletePool(t.Context(), c, clusterID, id)
				if e.Server.Settle(); err == nil {
					_, err = op.Poll(t.Context())
				}
				if err == nil && !op.Status().Done {
					err = errors.New("the pool is still there")
				}
				failures[w] = errors.Join(failures[w], err)
			}
		})
	}
	wg.Wait()
	testkit.Is(t, errors.Join(failures...), nil)

	const writes = workers * each
	took, least, refusals := time.Since(began), (writes/perMinute-1)*time.Minute, len(testkit.Writes(e.Server))-writes
	t.Logf("%s: %d writes at ten a minute, with Retry-After %t: %.3f times the least time, %d refusals", s.Name, writes, tell, float64(took)/float64(least), refusals)
	if took < least || took > least*115/100 || refusals >= writes {
		t.Error("want from 1 to 1.15 times the least time, and fewer than one refusal for each")
	}
}
