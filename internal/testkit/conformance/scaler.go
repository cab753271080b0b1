package conformance

import (
	"errors"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

func (s Service[F, C]) testScaler(t *testing.T) {
	testkit.Run(t, "scale", func(t *testing.T) {
		e := s.watchedEnv(t)
		id, scaler := e.Server.AddPool(e.ClusterID, "web", 3), e.Client.Scaler()
		for _, size := range []int{5, 5, 0, 1} {
			err := testkit.Outcome(scaler.Scale(t.Context(), e.ClusterID, id, size, clusterkit.ScaleOptions{}))(t)
			if s.NoScale {
				testkit.Is(t, err, errors.ErrUnsupported)
				return
			}
			if err := errors.Join(err, e.Pool("web", size)(t.Context())); err != nil {
				t.Fatalf("to %d: %v", size, err)
			}
		}
		testkit.Is(t, testkit.Outcome(scaler.Scale(t.Context(), e.ClusterID, id, -1, clusterkit.ScaleOptions{}))(t), clusterkit.ErrInvalid)
	})
	testkit.Run(t, "remove nodes", func(t *testing.T) {
		e := s.watchedEnv(t)
		web, other := e.Server.AddPool(e.ClusterID, "web", 3), e.Server.AddPool(e.ClusterID, "other", 1)
		nodes := e.NodeIDs(t, web)
		remove := func(ids ...string) error {
			return testkit.Outcome(e.Client.Scaler().RemoveNodes(t.Context(), e.ClusterID, web, ids, clusterkit.RemoveOptions{}))(t)
		}
		testkit.Is(t, remove(), clusterkit.ErrInvalid)
		testkit.Is(t, remove(nodes[1], e.NodeIDs(t, other)[0]), clusterkit.ErrInvalid)
		if writes := testkit.Writes(e.Server); len(writes) > 0 {
			t.Fatalf("a refused removal sent %v", writes)
		}
		// The second time the node is already gone.
		if err := errors.Join(remove(nodes[1]), remove(nodes[1]), e.Pool("web", 2)(t.Context())); err != nil {
			t.Fatal(err)
		}
		if left := fmt.Sprint(e.NodeIDs(t, web)); left != fmt.Sprint([]string{nodes[0], nodes[2]}) {
			t.Errorf("left %s of %s; want all but the second", left, nodes)
		}
	})
	testkit.Run(t, "deleting what is gone succeeds", func(t *testing.T) {
		e := s.watchedEnv(t)
		id := e.Server.AddPool(e.ClusterID, "web", 1)
		testkit.Done(s.DeletePool(t.Context(), e.Client, e.ClusterID, id))(t)
		testkit.Done(s.DeletePool(t.Context(), e.Client, e.ClusterID, id))(t)
		testkit.Is(t, Gone(e.Client.Scaler().Nodes(t.Context(), e.ClusterID, id)), nil)
	})
	testkit.Run(t, "a dropped operation sends nothing", func(t *testing.T) {
		e := s.env(t, testkit.Virtual())
		id := e.Server.AddPool(e.ClusterID, "web", 2)
		e.Server.Inject(clustertest.Fault{Kind: clustertest.Throttle, Writes: true})
		op := testkit.Must(s.DeletePool(t.Context(), e.Client, e.ClusterID, id))(t)
		e.Server.ClearFaults()
		requests := len(e.Server.Requests())
		time.Sleep(time.Hour)
		if st := op.Status(); !st.Queued || len(e.Server.Requests()) != requests {
			t.Fatalf("status %+v, and %d more requests; want Queued and none", st, len(e.Server.Requests())-requests)
		}
		testkit.Done(op, nil)(t)
	})
	s.Kinds[0].testAsPool(t, s)
}

func (k Spec[F, C, S]) testAsPool(t *testing.T, s Service[F, C]) {
	testkit.Run(t, "64 goroutines make one pool", func(t *testing.T) {
		e := s.env(t, testkit.Virtual())
		c, spec := s.client(t, unhurried(e.Server.Config())), k.place(t, e, k.Small)
		before := testkit.Must(c.Scaler().Pools(t.Context(), e.ClusterID))(t)
		var wg sync.WaitGroup
		for range 64 {
			wg.Go(func() {
				if err := testkit.Outcome(k.Ensure(c, t.Context(), spec, clusterkit.ApplyOptions{}))(t); err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
		if after := testkit.Must(c.Scaler().Pools(t.Context(), e.ClusterID))(t); len(after) != len(before)+1 {
			t.Errorf("the pools are %+v; want one more than %d", after, len(before))
		}
		k.carryOut(t, e, spec)
	})
	testkit.Run(t, "nothing to change takes at most 4 reads", func(t *testing.T) {
		e := s.watchedEnv(t)
		spec := k.place(t, e, k.Small)
		for _, spec := range []S{spec, k.carryOut(t, e, spec)} {
			before := len(e.Server.Requests())
			op := testkit.Must(k.Ensure(e.Client, t.Context(), spec, clusterkit.ApplyOptions{}))(t)
			reads := e.Server.Requests()[before:]
			t.Logf("%s: %d reads for an Ensure with nothing to change", s.Name, len(reads))
			if !op.Status().Done || len(reads) > 4 {
				t.Errorf("done: %t, after %v", op.Status().Done, reads)
			}
		}
	})
	testkit.Run(t, "a token is for one resource", func(t *testing.T) { k.testTokenRules(t, s) })
	testkit.Run(t, "an empty reply makes no pool", func(t *testing.T) {
		e := s.env(t, testkit.Virtual())
		spec := k.place(t, e, k.Small)
		for _, body := range []string{"", "{}", "null"} {
			c := s.client(t, testkit.Watch(e.Server.Config(), func(x *testkit.Exchange) { x.Status, x.Reply = http.StatusOK, []byte(body) }))
			if _, err := k.Ensure(c, t.Context(), spec, everything()); !errors.Is(err, clusterkit.ErrUnavailable) || len(testkit.Writes(e.Server)) > 0 {
				t.Errorf("for %q: %v after %v; want ErrUnavailable and no write", body, err, testkit.Writes(e.Server))
			}
		}
	})
}

func (s Service[F, C]) testLists(t *testing.T) {
	many := max(s.ManyNodes, 250)
	for name, tt := range map[string]struct {
		meddle func(e Env[F, C], poolID string) func(*testkit.Exchange)
		least  int // none, for a list that must be an error
	}{
		"whole": {func(Env[F, C], string) func(*testkit.Exchange) { return func(*testkit.Exchange) {} }, many},
		"changing between pages": {func(e Env[F, C], poolID string) func(*testkit.Exchange) {
			n := 0
			return func(*testkit.Exchange) {
				n++
				e.Server.SetSize(e.ClusterID, poolID, many-n%2*7)
			}
		}, many - 7},
		"the first page for ever": {func(e Env[F, C], _ string) func(*testkit.Exchange) {
			first := map[string][]byte{}
			return func(x *testkit.Exchange) {
				log := e.Server.Requests()
				if call := log[len(log)-1].Call; first[call] == nil {
					first[call] = x.Reply
				} else {
					x.Reply = first[call]
				}
			}
		}, 0},
	} {
		testkit.Run(t, name, func(t *testing.T) {
			e := s.env(t, testkit.Virtual())
			poolID := e.Server.AddPool(e.ClusterID, "big", many)
			e.Client = s.client(t, testkit.Watch(e.Server.Config(), tt.meddle(e, poolID)))
			if tt.least == 0 {
				_, err := e.Client.Scaler().Nodes(t.Context(), e.ClusterID, poolID)
				testkit.Is(t, err, clusterkit.ErrUnavailable)
				return
			}
			seen := map[string]bool{}
			for _, id := range e.NodeIDs(t, poolID) {
				if seen[id] {
					t.Fatalf("%s is listed twice", id)
				}
				seen[id] = true
			}
			if requests := len(e.Server.Requests()); len(seen) < tt.least || requests > 30 {
				t.Errorf("%d nodes in %d requests; want at least %d, in at most 30", len(seen), requests, tt.least)
			}
		})
	}
}
