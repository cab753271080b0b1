package clustertest_test

import (
	"context"
	"fmt"

	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/kapsule"
	"github.com/clusterkit/clusterkit/kapsule/kapsuletest"
)

// The reply to a create is lost. The client finds the pool, and makes no second one.
func ExampleServer_Inject() {
	srv := kapsuletest.NewServer(clustertest.Options{})
	defer srv.Close()
	srv.Inject(clustertest.Fault{Call: "CreatePool", Kind: clustertest.LoseReply, Times: 1})

	ctx := context.Background()
	c, _ := kapsule.New(srv.Config())
	op, _ := c.CreatePool(ctx, kapsule.Pool{ClusterID: srv.AddCluster(), Name: "web", NodeType: "DEV1-M", Size: new(1)})
	fmt.Println("error:", op.Wait(ctx))
	for _, r := range srv.Requests() {
		if r.Write {
			fmt.Println("write:", r.Call)
		}
	}
	// Output:
	// error: <nil>
	// write: CreatePool
}
