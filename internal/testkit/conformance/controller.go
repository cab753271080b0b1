package conformance

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

// testController is about a caller that keeps nothing but the token between polls.
func (s Service[F, C]) testController(t *testing.T) {
	s.inScene(t, "an idle token does not change", func(w *scene[F, C]) {
		token := testkit.Must(w.ensure("web", 2, ""))(w.t).Status().Token
		for range 3 {
			time.Sleep(time.Hour)
			if status := testkit.Must(w.ensure("web", 2, token))(w.t).Status(); !status.Done || status.Token != token {
				w.t.Fatalf("after %s the status is %+v; want Done, and the same token", token, status)
			}
		}
	})
	s.inScene(t, "a resumed operation says when to come back", func(w *scene[F, C]) {
		token := testkit.Must(w.DeletePool(w.ctx, w.Client, w.ClusterID, w.poolID))(w.t).Status().Token
		if status := testkit.Must(w.Client.Resume(token))(w.t).Status(); status.RetryAfter < time.Millisecond {
			w.t.Errorf("the status is %+v", status)
		}
	})
	s.inScene(t, "a token keeps its cluster through an edit", func(w *scene[F, C]) {
		first := w.thenStale(0, func() (*clusterkit.Operation, error) {
			return w.EnsureCluster(w.ctx, w.Client, "prod", "a", clusterkit.ApplyOptions{})
		}).Status()
		w.restart()
		w.sameResource(first, testkit.Must(w.EnsureCluster(w.ctx, w.Client, "prod", "b", clusterkit.ApplyOptions{Resume: first.Token}))(w.t))
	})
	s.inScene(t, "a token keeps its pool through an edit", func(w *scene[F, C]) {
		first := w.thenStale(0, func() (*clusterkit.Operation, error) { return w.ensure("new", 2, "") }).Status()
		w.restart()
		w.sameResource(first, testkit.Must(w.ensure("new", 3, first.Token))(w.t))
		w.endsWith("new", 3, nil)
	})
	s.inScene(t, "a token keeps its cluster through a rename", (*scene[F, C]).clusterIsRenamed)
	s.inScene(t, "a journal keeps a create through another call", (*scene[F, C]).createOutlivesCall)
	s.inScene(t, "a finished Ensure does not stand for a Create", func(w *scene[F, C]) {
		journal, spec := &clusterkit.Journal{}, w.spec("new", 1)
		id := testkit.Done(journal.Start(w.ctx, func(ctx context.Context) (*clusterkit.Operation, error) {
			return w.EnsurePool(ctx, w.Client, spec, clusterkit.ApplyOptions{})
		}), nil)(w.t)
		testkit.Done(w.DeletePool(w.ctx, w.Client, w.ClusterID, id))(w.t)
		testkit.Done(journal.Start(w.ctx, func(ctx context.Context) (*clusterkit.Operation, error) { return w.CreatePool(ctx, w.Client, spec) }), nil)(w.t)
		w.endsWith("new", 1, nil)
	})
	s.inScene(t, "a token grants nothing", (*scene[F, C]).tokenGrantsNothing)
	s.inScene(t, "an Ensure closes drift again", func(w *scene[F, C]) {
		drift := w.driftOnce(5)
		err := w.reconcile(func(_ int, token string) (*clusterkit.Operation, error) {
			op, err := w.ensure("web", 5, token)
			if err == nil && drift(op) {
				return w.ensure("web", 5, op.Status().Token)
			}
			return op, err
		})
		testkit.Is(w.t, err, nil)
		w.endsWith("web", 5, err)
	})
	s.inScene(t, "a Scale does not fight drift", (*scene[F, C]).scaleYields)
}

// createOutlivesCall loses the reply to a create. The next process makes another
// call for the same resource, and its lists are stale.
func (w *scene[F, C]) createOutlivesCall() {
	type call = func(context.Context) (*clusterkit.Operation, error)
	pool := func(o clusterkit.ApplyOptions) call {
		return func(ctx context.Context) (*clusterkit.Operation, error) {
			return w.EnsurePool(ctx, w.Client, w.spec("new", 1), o)
		}
	}
	pairs := [][2]call{{
		func(ctx context.Context) (*clusterkit.Operation, error) {
			return w.EnsureCluster(ctx, w.Client, "prod", "a", everything())
		},
		func(ctx context.Context) (*clusterkit.Operation, error) {
			return w.Topologies.ensure(ctx, w.Client, Topology{Name: "prod"}, everything())
		},
	}}
	if len(w.Machines) > 0 {
		pairs = append(pairs, [2]call{pool(everything()), pool(replacing(nil))})
	}
	for _, calls := range pairs {
		journal := &clusterkit.Journal{}
		w.offset = len(w.Server.Requests())
		w.Server.Inject(clustertest.Fault{Kind: clustertest.LoseReply, Writes: true, Times: 1})
		w.Server.Inject(clustertest.Fault{Kind: clustertest.StaleRead})
		journal.Start(w.ctx, calls[0])
		first := w.writes()
		w.restart()
		journal.Start(w.ctx, calls[1])
		if more := w.writes()[len(first):]; len(first) == 0 || slices.Contains(more, first[0]) {
			w.t.Errorf("the first call sent %v, and the second %v", first, more)
		}
		w.Server.ClearFaults()
	}
}

// driftOnce returns a function to call after each poll. Once, when the operation
// has seen its size and waits for a node, it shrinks the pool from outside.
func (w *scene[F, C]) driftOnce(size int) func(*clusterkit.Operation) (drifted bool) {
	polls := 0
	w.t.Cleanup(func() {
		if polls < 3 {
			w.t.Error("the operation ended before the drift")
		}
	})
	var held string
	return func(*clusterkit.Operation) bool {
		switch polls++; polls {
		case 1:
			w.Server.Settle()
			held = w.nodes(w.poolID)[size-1].ID
			w.Server.SetState(held, w.Nodes.Stuck)
		case 3:
			w.Server.SetState(held, w.Nodes.Ready)
			w.Server.SetSize(w.ClusterID, w.poolID, size-1)
		}
		return polls == 3
	}
}

func (w *scene[F, C]) scaleYields() {
	if w.NoScale {
		w.t.Skip("the service has no Scale")
	}
	op, drift := testkit.Must(w.resize(5))(w.t), w.driftOnce(5)
	for !drift(op) {
		time.Sleep(op.Status().RetryAfter)
		testkit.Must(op.Poll(w.ctx))(w.t)
	}
	if err := op.Wait(w.ctx); err == nil || !op.Status().Done || len(w.writes()) != 1 {
		w.t.Errorf("Done is %t with %v, after %v; want an error, and one write", op.Status().Done, err, w.writes())
	}
}

func (w *scene[F, C]) clusterIsRenamed() {
	op := testkit.Must(w.EnsureCluster(w.ctx, w.Client, "prod", "a", clusterkit.ApplyOptions{}))(w.t)
	id := testkit.Done(op, nil)(w.t)
	if w.RenameCluster == nil {
		w.t.Skip("a cluster keeps its name")
	}
	testkit.Done(w.RenameCluster(w.ctx, w.Client, id, "prod-eu"))(w.t)
	w.restart()
	o := clusterkit.ApplyOptions{AllowDisruption: true, Resume: op.Status().Token}
	w.sameResource(op.Status(), testkit.Must(w.EnsureCluster(w.ctx, w.Client, "prod", "a", o))(w.t))
}

// tokenGrantsNothing keeps the token of a create that failed, which was free to disrupt.
func (w *scene[F, C]) tokenGrantsNothing() {
	spec := w.spec("gpu", 3)
	if w.Taints {
		spec.Taint = "gpu"
	}
	w.Server.Inject(clustertest.Fault{Kind: clustertest.NodeFailure, Times: 1})
	op := testkit.Must(w.EnsurePool(w.ctx, w.Client, spec, clusterkit.ApplyOptions{AllowShrink: true, AllowDisruption: true}))(w.t)
	if err := op.Wait(w.ctx); err == nil {
		w.t.Fatal("the create did not fail")
	}
	if w.Taints { // someone takes the taint off, so that pods can use the good nodes
		untainted := spec
		untainted.Taint = "-"
		_ = w.finish(w.EnsurePool(w.ctx, w.Client, untainted, clusterkit.ApplyOptions{})) // the node has still failed
	} else {
		w.Server.SetSize(w.ClusterID, op.Status().ResourceID, 5)
	}
	time.Sleep(time.Hour)
	w.offset = len(w.Server.Requests())
	err := testkit.Outcome(w.EnsurePool(w.t.Context(), w.Client, spec, clusterkit.ApplyOptions{Resume: op.Status().Token}))(w.t)
	if _, failed := errors.AsType[*clusterkit.OperationError](err); len(w.writes()) > 0 || !failed && !errors.Is(err, clusterkit.ErrNotAllowed) {
		w.t.Errorf("with no option it sent %v, and ended with %v", w.writes(), err)
	}
}
