// Rollout moves a pool of four nodes to another machine type, on the fake of
// Kapsule. The first run is killed halfway. The second has a new client and no
// token, and finishes the work from what it finds in the cloud.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/kapsule"
	"github.com/clusterkit/clusterkit/kapsule/kapsuletest"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	srv := kapsuletest.NewServer(clustertest.Options{})
	defer srv.Close()
	clusterID := srv.AddCluster()
	srv.AddPool(clusterID, "web", 4)

	// What the spec leaves unset, such as the size, the new pool takes from the old.
	pool := kapsule.Pool{ClusterID: clusterID, Name: "web", NodeType: "GP1-XS"}

	doomed, kill := context.WithCancel(ctx)
	defer kill()
	pods := &drainer{drained: map[string]bool{}, killAt: 3, kill: kill}
	if err := roll(doomed, srv.Config(), pool, pods); !errors.Is(err, context.Canceled) {
		return errors.Join(errors.New("the first run was not killed"), err)
	}
	fmt.Print("\n*** killed; starting again with no token ***\n\n")
	return roll(ctx, srv.Config(), pool, pods)
}

// roll is the whole of a program that replaces a pool.
func roll(ctx context.Context, cfg clusterkit.Config, pool kapsule.Pool, drainer clusterkit.Drainer) error {
	c, err := kapsule.New(cfg)
	if err != nil {
		return err
	}
	plan, err := c.PlanPool(ctx, pool)
	if err != nil {
		return err
	}
	fmt.Printf("%s\n\n", plan)

	op, err := c.EnsurePool(ctx, pool, clusterkit.ApplyOptions{
		AllowReplacement: true,
		Rollout:          clusterkit.Rollout{MaxSurge: 1, Drainer: drainer},
	})
	if err != nil {
		return err
	}
	var shown string
	for st, err := range op.Watch(ctx) {
		if err != nil {
			return err
		}
		if line := progress(st, op.Parts()); line != shown {
			shown = line
			fmt.Println(line)
		}
	}

	info, err := c.FindPool(ctx, pool.ClusterID, pool.Name) // which finds web under any generation
	if err != nil {
		return err
	}
	fmt.Printf("\n%s has %d nodes of type %s\n", pool.Name, *info.Spec.Size, info.Spec.NodeType)
	return nil
}

// progress gives the ready nodes of each generation, and the step under way.
func progress(st clusterkit.Status, parts []clusterkit.Part) string {
	var counts strings.Builder
	for _, part := range parts {
		fmt.Fprintf(&counts, "%s %d/%d  ", part.Name, part.Status.Ready, part.Status.Desired)
	}
	if st.Done {
		return fmt.Sprintf("%-24s done", &counts)
	}
	return fmt.Sprintf("%-24s %s", &counts, st.Step)
}
