// Quickstart creates a Kapsule cluster and a pool, plans a change, scales, and
// deletes it all. It runs on the fake, and on Scaleway with -live.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/kapsule"
	"github.com/clusterkit/clusterkit/kapsule/kapsuletest"
)

func main() {
	live := flag.Bool("live", false, "run on Scaleway, with the keys, region and project of its profile")
	network := flag.String("network", "", "with -live, the `ID` of a Private Network for the cluster")
	flag.Parse()
	if err := start(*live, *network); err != nil {
		log.Fatal(err)
	}
}

func start(live bool, network string) error {
	if !live {
		srv := kapsuletest.NewServer(clustertest.Options{})
		defer srv.Close()
		return run(context.Background(), srv.Config(), "44444444-4444-4444-a444-444444444444")
	}
	fmt.Print("This creates a cluster named quickstart and up to 3 DEV1-M nodes, which are billed,\nand then deletes them. Type yes to go on: ")
	var answer string
	if _, err := fmt.Scanln(&answer); err != nil || answer != "yes" {
		return errors.New("nothing was created")
	}
	return run(context.Background(), clusterkit.Config{}, network)
}

func run(ctx context.Context, cfg clusterkit.Config, network string) (err error) {
	cfg.Poll.Timeout = 30 * time.Minute
	c, err := kapsule.New(cfg)
	if err != nil {
		return err
	}

	op, err := c.CreateCluster(ctx, kapsule.Cluster{Name: "quickstart", Version: "1.35", CNI: kapsule.CNICilium, PrivateNetworkID: network})
	clusterID, err := follow(ctx, "create cluster", op, err)
	if clusterID != "" { // even a create that failed can leave a cluster
		defer func() {
			op, failure := c.DeleteCluster(ctx, clusterID, kapsule.DeleteClusterOptions{})
			_, failure = follow(ctx, "delete cluster", op, failure)
			err = errors.Join(err, failure)
		}()
	}
	if err != nil {
		return err
	}

	pool := kapsule.Pool{ClusterID: clusterID, Name: "web", NodeType: "DEV1-M", Size: new(2)}
	op, err = c.EnsurePool(ctx, pool, clusterkit.ApplyOptions{})
	poolID, err := follow(ctx, "ensure pool", op, err)
	if err != nil {
		return err
	}

	pool.Size, pool.Labels = new(1), map[string]string{"tier": "web"}
	plan, err := c.PlanPool(ctx, pool) // only reads
	if err != nil {
		return err
	}
	fmt.Println("plan:", plan)

	op, err = c.ScalePool(ctx, clusterID, poolID, 3, clusterkit.ScaleOptions{})
	_, err = follow(ctx, "scale pool", op, err)
	return err
}

// follow prints an operation's progress to its end, and returns the resource's ID.
func follow(ctx context.Context, what string, op *clusterkit.Operation, err error) (string, error) {
	if err != nil {
		return "", err
	}
	for st, err := range op.Watch(ctx) {
		switch {
		case err != nil:
			return st.ResourceID, err
		case st.Done:
			fmt.Printf("%s: done\n", what)
		case st.Desired > 0:
			fmt.Printf("%s: %s, %d of %d nodes ready\n", what, st.State, st.Ready, st.Desired)
		default:
			fmt.Printf("%s: %s\n", what, st.State)
		}
	}
	return op.Status().ResourceID, nil
}
