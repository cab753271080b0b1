package clustertest_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/internal/testkit"
	"github.com/clusterkit/clusterkit/kapsule"
	"github.com/clusterkit/clusterkit/kapsule/kapsuletest"
)

// scene is one pool on a fake, and a client that makes one attempt at each request.
type scene struct {
	*kapsuletest.Server
	client            *kapsule.Client
	clusterID, poolID string
}

func newScene(t *testing.T, o clustertest.Options) scene {
	s := scene{Server: kapsuletest.NewServer(o)}
	t.Cleanup(s.Close)
	cfg := s.Config()
	cfg.Retry.Timeout = -1
	s.client, s.clusterID = testkit.Must(kapsule.New(cfg))(t), s.AddCluster()
	s.poolID = s.AddPool(s.clusterID, "web", 1)
	return s
}

func (s scene) resize(t *testing.T, size int) error {
	return s.client.Do(t.Context(), clusterkit.Request{
		Method: "PATCH", Path: "/k8s/v1/regions/fr-par/pools/" + s.poolID, Body: map[string]int{"size": size},
	}, &struct{}{})
}

func (s scene) pool(t *testing.T) string {
	info := testkit.Must(s.client.GetPool(t.Context(), s.clusterID, s.poolID))(t)
	return fmt.Sprint(info.State, " ", *info.Spec.Size)
}

func TestAFaultIsCarriedOutOrNotAsItsKindSays(t *testing.T) {
	for kind, want := range map[clustertest.FaultKind]struct {
		class error
		pool  string
	}{
		clustertest.Throttle:    {clusterkit.ErrThrottled, "ready 1"},
		clustertest.Busy:        {clusterkit.ErrBusy, "ready 1"},
		clustertest.ServerError: {clusterkit.ErrOutcomeUnknown, "ready 1"},
		clustertest.Hang:        {clusterkit.ErrOutcomeUnknown, "ready 1"},
		clustertest.LoseReply:   {clusterkit.ErrOutcomeUnknown, "scaling 2"},
		clustertest.Garbage:     {clusterkit.ErrOutcomeUnknown, "scaling 2"},
	} {
		try := func(t *testing.T, o clustertest.Options) {
			s := newScene(t, o)
			s.Inject(clustertest.Fault{Call: "UpdatePool", Kind: kind, Times: 1})
			if err := s.resize(t, 2); !errors.Is(err, want.class) || s.pool(t) != want.pool {
				t.Errorf("%v, and the pool is %s; want %v", err, s.pool(t), want)
			}
		}
		testkit.Run(t, string(kind)+" in memory", func(t *testing.T) { try(t, testkit.Virtual()) })
		if kind != clustertest.Hang { // which would take real time
			t.Run(string(kind)+" on a socket", func(t *testing.T) { try(t, clustertest.Options{RealDurations: true}) })
		}
	}
}

func TestAFaultCountsOnlyWhatItMatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t, testkit.Virtual())
		s.Inject(clustertest.Fault{Writes: true, Kind: clustertest.Throttle, After: 1, Times: 2})
		var throttled []bool
		for range 4 {
			s.pool(t)
			throttled = append(throttled, errors.Is(s.resize(t, 1), clusterkit.ErrThrottled))
		}
		if !slices.Equal(throttled, []bool{false, true, true, false}) {
			t.Errorf("throttled: %v", throttled)
		}
		want := clustertest.Request{Call: "UpdatePool", Method: "PATCH", Path: "/k8s/v1/regions/fr-par/pools/" + s.poolID, Write: true}
		if log := s.Requests(); len(log) != 8 || log[3] != want {
			t.Errorf("the log is %v", log)
		}
	})
}

func TestAStaleReadHidesTheLatestWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t, testkit.Virtual())
		s.Inject(clustertest.Fault{Kind: clustertest.StaleRead, Times: 1})
		s.pool(t) // with nothing to hide, this does not use the fault up
		testkit.Is(t, s.resize(t, 2), nil)
		testkit.Says(t, s.pool(t)+s.pool(t), "ready 1", "scaling 2")
	})
}

func TestPauseHoldsWorkAndSettleEndsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t, testkit.Virtual())
		s.Pause()
		testkit.Is(t, s.resize(t, 2), nil)
		time.Sleep(time.Hour)
		s.Unpause()
		testkit.Says(t, s.pool(t), "scaling 2")
		time.Sleep(time.Hour)
		testkit.Says(t, s.pool(t), "ready 2")
		testkit.Is(t, s.resize(t, 3), nil)
		s.Settle()
		testkit.Says(t, s.pool(t), "ready 3")
	})
}
