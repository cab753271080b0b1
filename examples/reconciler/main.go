// Reconciler is the loop of a Kubernetes operator or a workflow engine. It
// never waits for the cloud, keeps nothing but a journal's token,
// and is restarted midway.
package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/kapsule"
	"github.com/clusterkit/clusterkit/kapsule/kapsuletest"
)

// resource is what outlives the process, as a custom resource does.
type resource struct {
	Spec   kapsule.Pool
	Token  string
	Status string
}

// reconcile makes one poll, and returns when to come back: zero once the pool is
// in line, or the work has failed.
func reconcile(ctx context.Context, c *kapsule.Client, r *resource) (requeue time.Duration, err error) {
	journal := clusterkit.Journal{Token: r.Token, Save: func(_ context.Context, token string) error {
		r.Token = token // an operator writes it to the resource's status here
		return nil
	}}
	op := journal.Start(ctx, func(ctx context.Context) (*clusterkit.Operation, error) {
		return c.EnsurePool(ctx, r.Spec, clusterkit.ApplyOptions{})
	})
	st, err := op.Status(), op.Err()
	r.Status = fmt.Sprintf("%s, %d of %d nodes ready", st.State, st.Ready, st.Desired)
	if err != nil {
		r.Status = clusterkit.Reason(err) + ": " + err.Error()
	}
	if !st.Done {
		return st.RetryAfter, nil // also after an error, which then only says that it could not look
	}
	return 0, err
}

// process runs the loop on a new client, until the pool is in line or it has polled so many times.
func process(ctx context.Context, cfg clusterkit.Config, r *resource, polls int) error {
	cfg.Retry.Timeout = 5 * time.Second // a longer outage is the work queue's to wait out
	c, err := kapsule.New(cfg)
	if err != nil {
		return err
	}
	for range polls {
		before := r.Status
		requeue, err := reconcile(ctx, c, r)
		if r.Status != before {
			fmt.Println(" ", r.Status)
		}
		if err != nil || requeue == 0 {
			return err
		}
		time.Sleep(requeue) // an operator's work queue does this
	}
	return nil
}

func run(ctx context.Context) error {
	srv := kapsuletest.NewServer(clustertest.Options{})
	defer srv.Close()
	r := &resource{Spec: kapsule.Pool{ClusterID: srv.AddCluster(), Name: "web", NodeType: "DEV1-M", Size: new(3)}}

	fmt.Println("first process")
	srv.Pause() // so that it stops with the pool half made
	if err := process(ctx, srv.Config(), r, 2); err != nil {
		return err
	}
	srv.Unpause()

	fmt.Println("second process")
	if err := process(ctx, srv.Config(), r, 10_000); err != nil {
		return err
	}
	for _, request := range srv.Requests() {
		if request.Write {
			fmt.Println("sent:", request.Call)
		}
	}
	return nil
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}
