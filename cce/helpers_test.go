package cce_test

import (
	"bytes"
	"encoding/base64"
	"errors"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/cce"
	"github.com/clusterkit/clusterkit/cce/ccetest"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

const (
	vpc    = "44444444-4444-4444-a444-444444444444"
	subnet = "55555555-5555-4555-a555-555555555555"
	server = "66666666-6666-4666-a666-666666666666"
	key    = "77777777-7777-4777-a777-777777777777"

	hce    = "Huawei Cloud EulerOS 2.0" // what the fake's own nodes run
	ubuntu = "Ubuntu 22.04"
)

var (
	safely   = clusterkit.ApplyOptions{}
	anyway   = clusterkit.ApplyOptions{AllowShrink: true, AllowDisruption: true}
	manually = clusterkit.ScaleOptions{}
)

// world is a fake in virtual time, with one cluster, and a client of it whose
// traffic is checked against the SDK's types.
type world struct {
	*cce.Client
	srv     *ccetest.Server
	cluster string
	sent    map[string]string // the body and query of the latest request of each call
	// meddle, if set, may change a reply before the client reads it.
	meddle func(call string, x *testkit.Exchange)
}

func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{srv: ccetest.NewServer(testkit.Virtual()), sent: map[string]string{}}
	t.Cleanup(w.srv.Close)
	w.cluster = w.srv.AddCluster()
	cfg := testkit.Watch(againstModels(t, w.srv.Config()), func(x *testkit.Exchange) {
		call := callOf(x.Request).name
		if w.sent[call] = string(x.Sent) + x.Request.URL.RawQuery; w.meddle != nil {
			w.meddle(call, x)
		}
	})
	cfg.Poll = clusterkit.Backoff{Initial: 5 * time.Second, Max: time.Minute, Timeout: 3 * time.Hour}
	w.Client = testkit.Must(cce.New(cfg))(t)
	return w
}

func inWorld(t *testing.T, test func(*testing.T, *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, newWorld(t)) })
}

// rewriting makes the replies of the calls whose names hold name say to where they said from.
func (w *world) rewriting(name, from, to string) {
	w.meddle = func(call string, x *testkit.Exchange) {
		if strings.Contains(call, name) {
			x.Reply = bytes.ReplaceAll(x.Reply, []byte(from), []byte(to))
		}
	}
}

func (w *world) nodeIDs(t *testing.T, poolID string) []string {
	t.Helper()
	nodes := testkit.Must(w.ListNodes(t.Context(), w.cluster, cce.ListNodesOptions{PoolID: poolID}))(t)
	return shape.Map(nodes, func(n cce.NodeInfo) string { return n.ID })
}

func (w *world) poolSpec(t *testing.T, id string) cce.NodePool {
	t.Helper()
	return testkit.Must(w.GetNodePool(t.Context(), w.cluster, id))(t).Spec
}

func (w *world) wrote(t *testing.T, want ...string) {
	t.Helper()
	equal(t, "the writes", testkit.Writes(w.srv), want)
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %+v; want %+v", what, got, want)
	}
}

func failureOf(t *testing.T, err error) *clusterkit.OperationError {
	t.Helper()
	failure, ok := errors.AsType[*clusterkit.OperationError](err)
	if !ok {
		t.Fatalf("error = %v; want an OperationError", err)
	}
	return failure
}

// hashedPassword is a made-up password in CCE's own form.
func hashedPassword() string {
	return base64.StdEncoding.EncodeToString([]byte("$6$salt$" + strings.Repeat("A", 86)))
}

func disk(size int) cce.Volume { return cce.Volume{Size: &size, VolumeType: cce.VolumeGPSSD} }

// smallPool is like a pool of AddPool.
func smallPool(clusterID, name string, size int) cce.NodePool {
	return cce.NodePool{
		ClusterID: clusterID, Name: name, InitialNodeCount: &size, FlavorID: "c7.xlarge.2", AvailabilityZone: "cn-north-4a",
		OS: hce, KeyPair: "ops", RootVolume: new(disk(50)), DataVolumes: []cce.Volume{disk(100)},
	}
}

func smallNode(clusterID, name string) cce.Node {
	return cce.Node{
		ClusterID: clusterID, Name: name, FlavorID: "c7.xlarge.2", AvailabilityZone: "cn-north-4a",
		KeyPair: "ops", RootVolume: new(disk(50)), DataVolumes: []cce.Volume{disk(100)},
	}
}

func smallAttach(clusterID string) cce.NodeAttach {
	return cce.NodeAttach{ClusterID: clusterID, ServerID: server, Name: "attached", OS: hce, KeyPair: "ops"}
}

func smallCluster(name string) cce.Cluster {
	return cce.Cluster{Name: name, FlavorID: "cce.s2.small", ClusterVersion: "v1.31", VPCID: vpc, SubnetID: subnet, ContainerNetworkType: cce.NetworkVPCRouter}
}

func group(name, zone string) cce.ExtensionScaleGroup {
	return cce.ExtensionScaleGroup{Metadata: &cce.ScaleGroupMetadata{Name: name}, Spec: &cce.ScaleGroupSpec{Flavor: "c7.2xlarge.2", AZ: zone}}
}

func fullStorage() *cce.Storage {
	return &cce.Storage{
		Selectors: []cce.StorageSelector{
			{Name: "first", Type: "evs", MatchLabelSize: new(100), MatchLabelVolumeType: cce.VolumeGPSSD2, MatchLabelCount: new(1), MatchLabelMetadataEncrypted: new(1), MatchLabelMetadataCmkid: key},
			{Name: "rest"},
		},
		Groups: []cce.StorageGroup{
			{Name: "vgpaas", CCEManaged: new(true), SelectorNames: []string{"first"}, VirtualSpaces: []cce.VirtualSpace{
				{Name: "kubernetes", Size: "10%", LVMLVType: "linear"}, {Name: "runtime", Size: "90%", RuntimeLVType: "striped"},
			}},
			{Name: "vgdata", CCEManaged: new(false), SelectorNames: []string{"rest"}, VirtualSpaces: []cce.VirtualSpace{{Name: "user", Size: "100%", LVMPath: "/data"}}},
		},
	}
}
