package conformance

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

// testSickNodes is about pools whose nodes are not all well.
func (s Service[F, C]) testSickNodes(t *testing.T) {
	for _, state := range []string{s.Nodes.Failed, s.Nodes.Stuck} {
		if state == "" {
			continue
		}
		sick := func(name string, test func(*scene[F, C], clusterkit.NodeSummary)) {
			s.inScene(t, name+", "+state, func(w *scene[F, C]) {
				node := w.nodes(w.poolID)[0]
				w.Server.SetState(node.ID, state)
				w.Client = s.client(w.t, unhurried(w.Server.Config()))
				test(w, node)
			})
		}
		sick("a growth goes ahead and waits for its own nodes", (*scene[F, C]).growsBeside)
		sick("a growth goes ahead of an earlier call that waits for the node", (*scene[F, C]).growsPastAWait)
		sick("a delete goes ahead", func(w *scene[F, C], _ clusterkit.NodeSummary) {
			testkit.Is(w.t, w.finish(w.DeletePool(w.ctx, w.Client, w.ClusterID, w.poolID)), nil)
			w.endsWith("web", -1, nil)
		})
	}
	s.inScene(t, "a controller of two pools sees a failed node", (*scene[F, C]).seesFailures)
	s.inScene(t, "a node is removed by its ID alone", func(w *scene[F, C]) {
		node := w.nodes(w.poolID)[0]
		if node.Name == "" || node.Name == node.ID {
			w.t.Skip("a node has no other name")
		}
		err := w.finish(w.Client.Scaler().RemoveNodes(w.ctx, w.ClusterID, w.poolID, []string{node.Name}, clusterkit.RemoveOptions{}))
		testkit.Is(w.t, err, clusterkit.ErrInvalid)
		w.endsWith("web", 2, err)
	})
	for _, pause := range []time.Duration{0, 500 * time.Millisecond} {
		s.inScene(t, fmt.Sprint("a node that recovers fails no wait, longest pause ", pause), func(w *scene[F, C]) {
			cfg, node := w.Server.Config(), w.nodes(w.poolID)[0].ID
			cfg.Poll.Max = pause
			w.Client = s.client(w.t, cfg)
			w.Server.SetState(node, s.Nodes.Stuck)
			defer time.AfterFunc(2*time.Minute, func() { w.Server.SetState(node, s.Nodes.Ready) }).Stop()
			if err := w.finish(w.resize(2)); err != nil || w.ready() != 2 {
				w.t.Errorf("it ended with %v, and %d nodes ready", err, w.ready())
			}
		})
	}
}

func (w *scene[F, C]) growsBeside(sick clusterkit.NodeSummary) {
	op := testkit.Must(w.resize(4))(w.t)
	ctx, cancel := context.WithTimeout(w.ctx, 2*time.Hour)
	defer cancel()
	err := op.Wait(ctx)
	if w.ready() != 3 {
		w.t.Fatalf("it ended with %d nodes ready, after %v: %v; want 3", w.ready(), w.writes(), err)
	}
	if status := op.Status(); !names(fmt.Sprint(err), sick) || !status.Done && !names(status.Message+status.Step, sick) {
		w.t.Errorf("the error is %v, and the status %+v; want both to name %s", err, status, sick.ID)
	}
}

func (w *scene[F, C]) growsPastAWait(clusterkit.NodeSummary) {
	w.restart()
	earlier := testkit.Must(w.resize(3))(w.t)
	w.Server.Settle()
	ctx, cancel := context.WithTimeout(w.ctx, 2*time.Minute) // less than the node's grace period
	defer cancel()
	later := testkit.Must(w.resize(4))(w.t)
	_ = clusterkit.WaitAll(ctx, earlier, later) // neither can succeed
	if !later.Status().Applied {
		w.t.Errorf("the status is %+v after %v; want Applied", later.Status(), w.writes())
	}
}

func (w *scene[F, C]) seesFailures() {
	if w.Nodes.Failed == "" {
		w.t.Skip("no state of a node fails a wait")
	}
	other := testkit.Must(w.makePool(w.ctx, w.Service, "other", 2))(w.t)
	var wg sync.WaitGroup
	for name, id := range map[string]string{"web": w.poolID, "other": other} {
		node := w.nodes(id)[0]
		w.Server.SetState(node.ID, w.Nodes.Stuck)
		wg.Go(func() {
			defer time.AfterFunc(10*time.Second, func() { w.Server.SetState(node.ID, w.Nodes.Failed) }).Stop()
			began := time.Now()
			err := w.reconcile(func(_ int, token string) (*clusterkit.Operation, error) { return w.ensure(name, 2, token) })
			if _, failed := errors.AsType[*clusterkit.OperationError](err); !failed || !names(err.Error(), node) || time.Since(began) > 10*time.Minute {
				w.t.Errorf("%s ended after %s with %v; want a failure that names %s", name, time.Since(began), err, node.ID)
			}
		})
	}
	wg.Wait()
}
