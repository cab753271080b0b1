package conformance

import (
	"context"
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

func (s Service[F, C]) testLive(t *testing.T) { s.Kinds[0].testLive(t, s) }

// testLive runs the happy path on the fake, over a socket. With the build tag
// "live" and CLUSTERKIT_LIVE set, it runs the same on a real account.
func (k Spec[F, C, S]) testLive(t *testing.T, s Service[F, C]) {
	t.Run("fake", func(t *testing.T) {
		e := s.env(t, clustertest.Options{})
		e.Server.AddPool(e.ClusterID, "theirs", 1)
		k.happyPath(t, s, s.client(t, s.watched(t, e.Server.Config())), k.place(t, e, k.Small), true)
	})
	mode, path := os.Getenv("CLUSTERKIT_LIVE"), os.Getenv("CLUSTERKIT_LIVE_"+strings.ToUpper(s.Name))
	if !liveBuild || mode != "read" && mode != "write" || path == "" {
		return
	}
	t.Run("cloud", func(t *testing.T) {
		c := s.client(t, clusterkit.Config{Region: os.Getenv("CLUSTERKIT_LIVE_REGION")})
		k.happyPath(t, s, c, decodeFile[S](t, path), mode == "write")
	})
}

func (k Spec[F, C, S]) happyPath(t *testing.T, s Service[F, C], c C, spec S, write bool) {
	ctx, clusterID := t.Context(), shape.Get(reflect.ValueOf(spec), "clusterId").String()
	for _, p := range testkit.Must(c.Scaler().Pools(ctx, clusterID))(t) {
		testkit.Must(c.Scaler().Nodes(ctx, clusterID, p.ID))(t)
		if _, err := k.Read(ctx, c, clusterID, p.ID); err != nil {
			t.Errorf("reading %s: %v", p.Name, err)
		}
	}
	if plan := testkit.Must(k.Plan(c, ctx, spec))(t); !plan.Create {
		t.Fatalf("the spec names the pool %s, which exists; give a new name", plan.ResourceID)
	}
	if !write {
		return
	}
	// By name, since even a create that fails can leave the pool behind.
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
		defer cancel()
		plan, err := k.Plan(c, ctx, spec)
		if err == nil && !plan.Create {
			op, deleteErr := s.DeletePool(ctx, c, clusterID, plan.ResourceID)
			if err = deleteErr; err == nil {
				err = errors.Join(op.Wait(ctx), Gone(k.Read(ctx, c, clusterID, plan.ResourceID)))
			}
		}
		if err != nil {
			t.Errorf("the pool may be left, and billed: %v", err)
		}
	})
	id := testkit.Done(k.Ensure(c, ctx, spec, clusterkit.ApplyOptions{}))(t)
	if err := InLine(k.Plan(c, ctx, spec)); err != nil {
		t.Error(err)
	}
	if !s.NoScale {
		size := len(testkit.Must(c.Scaler().Nodes(ctx, clusterID, id))(t)) + 1
		testkit.Done(c.Scaler().Scale(ctx, clusterID, id, size, clusterkit.ScaleOptions{}))(t)
		if nodes := testkit.Must(c.Scaler().Nodes(ctx, clusterID, id))(t); len(nodes) != size {
			t.Errorf("the nodes are %+v; want %d", nodes, size)
		}
	}
}
