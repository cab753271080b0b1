package clusterkit_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/cce"
	"github.com/clusterkit/clusterkit/cce/ccetest"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/internal/testkit"
	"github.com/clusterkit/clusterkit/kapsule"
)

type changingCall = func(context.Context) (*clusterkit.Operation, error)

func (g guided) scaleTo(size int) changingCall {
	return func(ctx context.Context) (*clusterkit.Operation, error) {
		return g.ScalePool(ctx, g.cluster, g.pool, size, clusterkit.ScaleOptions{})
	}
}

func (g guided) ensure(spec kapsule.Pool, o clusterkit.ApplyOptions) changingCall {
	return func(ctx context.Context) (*clusterkit.Operation, error) { return g.EnsurePool(ctx, spec, o) }
}

func (g guided) sized(name string, size int) kapsule.Pool {
	return kapsule.Pool{ClusterID: g.cluster, Name: name, NodeType: "DEV1-M", Size: &size}
}

func (g guided) nodeID(t *testing.T, i int) string {
	return testkit.Must(g.Scaler().Nodes(t.Context(), g.cluster, g.pool))(t)[i].ID
}

// with returns the same cluster with a new client.
func (g guided) with(t *testing.T, cfg clusterkit.Config) guided {
	g.Client = testkit.Must(kapsule.New(cfg))(t)
	return g
}

func (g guided) wrote(t *testing.T, want ...string) {
	t.Helper()
	if got := testkit.Writes(g.srv); !slices.Equal(got, want) {
		t.Errorf("the writes were %v; want %v", got, want)
	}
}

func TestGuideWaits(t *testing.T) {
	withGuided(t, "the call sends the first write", func(t *testing.T, g guided) {
		testkit.Must(g.scaleTo(9)(t.Context()))(t)
		g.wrote(t, "UpdatePool")
	})
	withGuided(t, "an unknown state is waited for without a limit", func(t *testing.T, g guided) {
		op := testkit.Must(g.scaleTo(9)(t.Context()))(t)
		g.srv.Settle()
		for _, id := range []string{g.pool, g.nodeID(t, 0)} {
			g.srv.SetState(id, "meditating")
			ctx, cancel := context.WithTimeout(t.Context(), 6*time.Hour)
			testkit.Is(t, op.Wait(ctx), context.DeadlineExceeded)
			cancel()
			g.srv.SetState(id, "ready")
		}
		testkit.Is(t, op.Wait(t.Context()), nil)
	})
	for _, lag := range []time.Duration{0, 10 * time.Minute} {
		withGuided(t, fmt.Sprint("an unready node gets five times a ReadLag of ", lag), func(t *testing.T, g guided) {
			cfg, node := g.srv.Config(), g.nodeID(t, 0)
			cfg.ReadLag = lag
			g.srv.SetState(node, kapsule.NodeNotReady)
			began, grace := time.Now(), 5*max(lag, time.Minute)
			err := testkit.Outcome(g.with(t, cfg).scaleTo(8)(t.Context()))(t)
			if testkit.Says(t, fmt.Sprint(err), node); time.Since(began) < grace || time.Since(began) > grace+grace/5 {
				t.Errorf("it failed after %s; want %s", time.Since(began), grace)
			}
		})
	}
	withGuided(t, "a removal waits only for its own nodes", func(t *testing.T, g guided) {
		g.srv.SetState(g.nodeID(t, 0), kapsule.NodeCreationError)
		testkit.Done(g.RemoveNodes(t.Context(), g.cluster, g.pool, []string{g.nodeID(t, 1)}, clusterkit.RemoveOptions{}))(t)
		g.hasSizes(t, "web=7")
	})
}

func TestGuideInterference(t *testing.T) {
	withGuided(t, "an Ensure makes a change again three times", func(t *testing.T, g guided) {
		node := g.nodeID(t, 0)
		g.srv.SetState(node, kapsule.NodeStarting) // which keeps the operation open
		op := testkit.Must(g.ensure(g.sized("web", 9), clusterkit.ApplyOptions{})(t.Context()))(t)
		for range 100 {
			g.srv.Settle()
			time.Sleep(time.Minute)
			had := g.sizes(t)
			if status, _ := op.Poll(t.Context()); !status.Done && had == "web=9" {
				g.srv.SetSize(g.cluster, g.pool, 8)
			}
		}
		if _, failed := errors.AsType[*clusterkit.OperationError](op.Err()); !failed {
			t.Errorf("it ended with %v", op.Err())
		}
		g.wrote(t, slices.Repeat([]string{"UpdatePool"}, 4)...)
	})
	withGuided(t, "a delete waits for no earlier call", func(t *testing.T, g guided) {
		g.srv.Inject(clustertest.Fault{Kind: clustertest.Busy, Times: 1})
		queued := testkit.Must(g.scaleTo(9)(t.Context()))(t)
		testkit.Must(g.DeletePool(t.Context(), g.cluster, g.pool, kapsule.DeletePoolOptions{}))(t)
		if g.wrote(t, "UpdatePool", "DeletePool"); !queued.Status().Queued {
			t.Errorf("the earlier call's status is %+v", queued.Status())
		}
	})
}

func TestGuideJournal(t *testing.T) {
	withGuided(t, "a finished Scale compares afresh", func(t *testing.T, g guided) {
		var journal clusterkit.Journal
		for range 2 {
			testkit.Done(journal.Start(t.Context(), g.scaleTo(9)), nil)(t)
			g.hasSizes(t, "web=9")
			g.srv.SetSize(g.cluster, g.pool, 8)
		}
	})
	withGuided(t, "a finished reboot is repeated only with an empty token", func(t *testing.T, g guided) {
		journal, node := &clusterkit.Journal{}, g.nodeID(t, 0)
		reboot := func(ctx context.Context) (*clusterkit.Operation, error) {
			return g.RebootNode(ctx, g.cluster, node, kapsule.RebootNodeOptions{})
		}
		testkit.Done(journal.Start(t.Context(), reboot), nil)(t)
		requests := len(g.srv.Requests())
		if testkit.Done(journal.Start(t.Context(), reboot), nil)(t); len(g.srv.Requests()) != requests {
			t.Errorf("it sent %v", g.srv.Requests()[requests:])
		}
		journal.Token = ""
		testkit.Done(journal.Start(t.Context(), reboot), nil)(t)
		g.wrote(t, "RebootNode", "RebootNode")
	})
	for name, change := range map[string]func(*clusterkit.Journal, *kapsule.Pool, guided){
		"the token is cleared": func(j *clusterkit.Journal, _ *kapsule.Pool, _ guided) { j.Token = "" },
		"the spec changes":     func(_ *clusterkit.Journal, spec *kapsule.Pool, _ guided) { spec.Size = new(2) },
		"the pool shows":       func(_ *clusterkit.Journal, _ *kapsule.Pool, g guided) { g.srv.AddPool(g.cluster, "api", 1) },
	} {
		withGuided(t, "an unclear create stands until "+name, func(t *testing.T, g guided) {
			journal, spec := &clusterkit.Journal{}, g.sized("api", 1)
			g.srv.Inject(clustertest.Fault{Kind: clustertest.ServerError, Writes: true, Times: 1})
			for range 2 {
				testkit.Is(t, journal.Start(t.Context(), g.ensure(spec, clusterkit.ApplyOptions{})).Wait(t.Context()), clusterkit.ErrOutcomeUnknown)
				time.Sleep(time.Hour)
			}
			g.wrote(t, "CreatePool")
			change(journal, &spec, g)
			testkit.Done(journal.Start(t.Context(), g.ensure(spec, clusterkit.ApplyOptions{})), nil)(t)
		})
	}
	withGuided(t, "a failed rollout is tried again", func(t *testing.T, g guided) {
		journal, roll := &clusterkit.Journal{}, g.ensure(g.newType, replacing(clusterkit.Rollout{}))
		g.srv.SetStock("PRO2-S", 2)
		testkit.Is(t, journal.Start(t.Context(), roll).Wait(t.Context()), clusterkit.ErrNoCapacity)
		g.srv.SetStock("PRO2-S", 100)
		testkit.Done(journal.Start(t.Context(), roll), nil)(t)
		g.hasSizes(t, "web-ck1=8")
	})
	withGuided(t, "a token that no journal made goes on", func(t *testing.T, g guided) {
		node := g.nodeID(t, 0)
		reboot := func(ctx context.Context) (*clusterkit.Operation, error) {
			return g.with(t, g.srv.Config()).RebootNode(ctx, g.cluster, node, kapsule.RebootNodeOptions{})
		}
		journal := clusterkit.Journal{Token: testkit.Must(reboot(t.Context()))(t).Status().Token}
		g.srv.Settle()
		testkit.Done(journal.Start(t.Context(), reboot), nil)(t)
		g.wrote(t, "RebootNode")
	})
}

func TestGuideTokens(t *testing.T) {
	withGuided(t, "another service refuses it", func(t *testing.T, g guided) {
		srv := ccetest.NewServer(testkit.Virtual())
		defer srv.Close()
		_, err := testkit.Must(cce.New(srv.Config()))(t).Resume(testkit.Must(g.scaleTo(9)(t.Context()))(t).Status().Token)
		testkit.Is(t, err, clusterkit.ErrInvalid)
	})
	testkit.Run(t, "another secret is the same spec", func(t *testing.T) {
		srv := ccetest.NewServer(testkit.Virtual())
		defer srv.Close()
		c, clusterID := testkit.Must(cce.New(srv.Config()))(t), srv.AddCluster()
		poolID := srv.AddPool(clusterID, "web", 1)
		token := func(password string) string {
			op := testkit.Must(c.UpdateNodePool(t.Context(), clusterID, poolID, cce.NodePool{Password: clusterkit.NewSecret(password)}, clusterkit.ApplyOptions{}))(t)
			testkit.Done(op, nil)(t)
			return op.Status().Token
		}
		if first, second := token("First-Passw0rd"), token("Second-Passw0rd"); first != second {
			t.Errorf("the tokens differ:\n%s\n%s", first, second)
		}
	})
}

func TestGuideRetries(t *testing.T) {
	withGuided(t, "pauses double from half a second to twenty", func(t *testing.T, g guided) {
		var sent []time.Time
		c := g.with(t, testkit.Watch(g.srv.Config(), func(*testkit.Exchange) { sent = append(sent, time.Now()) }))
		g.srv.Inject(clustertest.Fault{Kind: clustertest.ServerError, Times: 8})
		testkit.Must(c.GetCluster(t.Context(), g.cluster))(t)
		for i := range 8 {
			want := min(500*time.Millisecond<<i, 20*time.Second)
			if got := sent[i+1].Sub(sent[i]); got < want*3/4 || got > want*5/4 {
				t.Errorf("pause %d was %s; want about %s", i, got, want)
			}
		}
	})
	const limit = 30 * time.Second
	for _, tt := range []struct {
		throttled, next string
		waits           bool
	}{
		{http.MethodPatch, http.MethodPatch, true},
		{http.MethodPatch, http.MethodGet, false},
		{http.MethodGet, http.MethodPatch, true},
		{http.MethodGet, http.MethodGet, true},
	} {
		withGuided(t, "a "+tt.next+" after a throttled "+tt.throttled, func(t *testing.T, g guided) {
			send := func(ctx context.Context, method string) error {
				request := clusterkit.Request{Method: method, Path: "/k8s/v1/regions/fr-par/pools/" + g.pool}
				if method == http.MethodPatch {
					request.Body = map[string]bool{"autohealing": true}
				}
				return g.Do(ctx, request, nil)
			}
			g.srv.Inject(clustertest.Fault{Kind: clustertest.Throttle, Times: 1, RetryAfter: limit})
			began := time.Now()
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			testkit.Is(t, send(ctx, tt.throttled), context.DeadlineExceeded)
			testkit.Is(t, send(t.Context(), tt.next), nil)
			if waited := time.Since(began) >= limit; waited != tt.waits {
				t.Errorf("it was answered after %s", time.Since(began))
			}
		})
	}
	withGuided(t, "an unknown outcome quotes the service", func(t *testing.T, g guided) {
		c := g.with(t, testkit.Through(g.srv.Config(), func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			if r.Method == http.MethodPost {
				next = answering(http.StatusInternalServerError, `{"message":"the queue is full"}`).HTTPClient.Transport
			}
			return next.RoundTrip(r)
		}))
		err := testkit.Outcome(c.CreatePool(t.Context(), g.sized("api", 1)))(t)
		testkit.Says(t, err.Error(), "the queue is full")
		if !errors.Is(err, clusterkit.ErrOutcomeUnknown) || errors.Is(err, clusterkit.ErrUnavailable) {
			t.Errorf("error = %v; want ErrOutcomeUnknown alone", err)
		}
	})
}
