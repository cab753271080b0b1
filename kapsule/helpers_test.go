package kapsule_test

import (
	"net/http"
	"testing"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/testkit"
	"github.com/clusterkit/clusterkit/kapsule"
	"github.com/clusterkit/clusterkit/kapsule/kapsuletest"
)

const network = "44444444-4444-4444-a444-444444444444"

var (
	safely   = clusterkit.ApplyOptions{}
	anyway   = clusterkit.ApplyOptions{AllowShrink: true, AllowDisruption: true}
	manually = clusterkit.ScaleOptions{}
)

// world is a fake in virtual time, with one cluster, and a client of it.
type world struct {
	*kapsule.Client
	srv     *kapsuletest.Server
	cluster string
	bodies  []string // of the writes
}

func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{srv: kapsuletest.NewServer(testkit.Virtual())}
	t.Cleanup(w.srv.Close)
	w.cluster = w.srv.AddCluster()
	w.Client = testkit.Must(kapsule.New(testkit.Watch(w.srv.Config(), func(x *testkit.Exchange) {
		if x.Request.Method != http.MethodGet {
			w.bodies = append(w.bodies, string(x.Sent)+x.Request.URL.RawQuery)
		}
	})))(t)
	return w
}

func (w *world) pool(name string, size int) kapsule.Pool {
	return kapsule.Pool{ClusterID: w.cluster, Name: name, NodeType: "DEV1-M", Size: &size}
}

func (w *world) nodes(t *testing.T, poolID string) []kapsule.NodeInfo {
	t.Helper()
	return testkit.Must(w.ListNodes(t.Context(), w.cluster, kapsule.ListNodesOptions{PoolID: poolID}))(t)
}

func (w *world) lastWrite() string { return w.bodies[len(w.bodies)-1] }

func smallCluster(name string) kapsule.Cluster {
	return kapsule.Cluster{Name: name, Version: "1.35", CNI: kapsule.CNICilium, PrivateNetworkID: network}
}
