// Fleet scales every pool on five services down for the night and up again in
// the morning, side by side, through the one interface that they share.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"sync"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/cce"
	"github.com/clusterkit/clusterkit/cce/ccetest"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/cs"
	"github.com/clusterkit/clusterkit/cs/cstest"
	"github.com/clusterkit/clusterkit/eflo"
	"github.com/clusterkit/clusterkit/eflo/eflotest"
	"github.com/clusterkit/clusterkit/emr"
	"github.com/clusterkit/clusterkit/emr/emrtest"
	"github.com/clusterkit/clusterkit/kapsule"
	"github.com/clusterkit/clusterkit/kapsule/kapsuletest"
)

type cluster struct {
	clusterkit.Scaler
	name, id string
}

type pool struct {
	clusterkit.PoolSummary
	cluster cluster
}

func (p pool) String() string { return p.cluster.name + "/" + p.Name }

// scalable returns the pools that can be scaled both ways, and says why the others cannot.
func scalable(ctx context.Context, clusters []cluster) (pools []pool, err error) {
	for _, c := range clusters {
		summaries, err := c.Pools(ctx, c.id)
		if err != nil {
			return nil, err
		}
		for _, summary := range summaries {
			switch p := (pool{summary, c}); {
			case p.Autoscaling:
				fmt.Printf("%s: skipped, as its autoscaler owns the size\n", p)
			case !p.CanShrink || !p.CanGrow:
				fmt.Printf("%s: skipped, as the service cannot scale it both ways\n", p)
			default:
				pools = append(pools, p)
			}
		}
	}
	return pools, nil
}

func scaleAll(ctx context.Context, pools []pool, size func(pool) int) error {
	failures := make([]error, len(pools))
	var wg sync.WaitGroup
	for i, p := range pools {
		wg.Go(func() {
			if err := scale(ctx, p, size(p)); err != nil {
				failures[i] = fmt.Errorf("%s: %w", p, err)
			}
		})
	}
	wg.Wait()
	return errors.Join(failures...)
}

func scale(ctx context.Context, p pool, size int) error {
	op, err := p.cluster.Scale(ctx, p.cluster.id, p.ID, size, clusterkit.ScaleOptions{})
	if err != nil {
		return err
	}
	for st, err := range op.Watch(ctx) {
		switch {
		case err != nil:
			return err
		case st.Done:
			fmt.Printf("%s: done, with %d ready\n", p, st.Ready)
		case st.Queued:
			fmt.Printf("%s: waiting for its turn\n", p)
		default:
			fmt.Printf("%s: working (%s)\n", p, cmp.Or(st.State, "sent"))
		}
	}
	return nil
}

func run(ctx context.Context) error {
	var f fakes
	defer f.close()
	add(&f, "kapsule", kapsuletest.NewServer, kapsule.New)
	add(&f, "cs", cstest.NewServer, cs.New)
	add(&f, "eflo", eflotest.NewServer, eflo.New)
	add(&f, "emr", emrtest.NewServer, emr.New)
	add(&f, "cce", ccetest.NewServer, cce.New)
	if f.err != nil {
		return f.err
	}

	pools, err := scalable(ctx, f.clusters)
	if err != nil {
		return err
	}
	fmt.Println("\nnight")
	night := scaleAll(ctx, pools, func(p pool) int { return min(p.Size, 1) })
	fmt.Println("\nmorning")
	return errors.Join(night, scaleAll(ctx, pools, func(p pool) int { return p.Size }))
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

// fakes stand in for real accounts.
type fakes struct {
	servers  []fake
	clusters []cluster
	err      error
}

type fake interface {
	Config() clusterkit.Config
	AddCluster() string
	AddPool(clusterID, name string, size int) string
	Close()
}

func add[F fake, C interface{ Scaler() clusterkit.Scaler }](f *fakes, name string, start func(clustertest.Options) F, connect func(clusterkit.Config) (C, error)) {
	srv := start(clustertest.Options{})
	f.servers = append(f.servers, srv)
	c, err := connect(srv.Config())
	if f.err = errors.Join(f.err, err); err != nil {
		return
	}
	id := srv.AddCluster()
	srv.AddPool(id, "web", 3)
	srv.AddPool(id, "batch", 5)
	f.clusters = append(f.clusters, cluster{c.Scaler(), name, id})
}

func (f *fakes) close() {
	for _, srv := range f.servers {
		srv.Close()
	}
}
