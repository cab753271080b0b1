package kapsule_test

import (
	"errors"
	"io"
	"testing"
	"testing/synctest"

	"github.com/scaleway/scaleway-sdk-go/api/instance/v1"
	"github.com/scaleway/scaleway-sdk-go/api/k8s/v1"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/testkit"
	"github.com/clusterkit/clusterkit/kapsule/kapsuletest"
)

func vendorAPI(t testing.TB, cfg clusterkit.Config) *k8s.API {
	t.Helper()
	return k8s.NewAPI(vendorClient(t, cfg))
}

func vendorClient(t testing.TB, cfg clusterkit.Config) *scw.Client {
	t.Helper()
	keys := testkit.Must(cfg.Credentials.Retrieve(t.Context()))(t)
	return testkit.Must(scw.NewClient(
		scw.WithAuth(keys.AccessKey, keys.SecretKey.Reveal()), scw.WithAPIURL(cfg.Endpoint), scw.WithHTTPClient(cfg.HTTPClient),
		scw.WithDefaultRegion(scw.Region(cfg.Region)), scw.WithDefaultProjectID(cfg.ProjectID)))(t)
}

func TestVendorClientCompletesALifecycle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		srv := kapsuletest.NewServer(testkit.Virtual())
		defer srv.Close()
		api := vendorAPI(t, srv.Config())

		version := testkit.Must(api.ListVersions(&k8s.ListVersionsRequest{}))(t).Versions[0].Name
		cluster := testkit.Must(api.CreateCluster(&k8s.CreateClusterRequest{Version: version, Cni: k8s.CNICilium, PrivateNetworkID: new(network)}))(t)
		if got := testkit.Must(api.WaitForCluster(&k8s.WaitForClusterRequest{ClusterID: cluster.ID}))(t).Status; got != k8s.ClusterStatusPoolRequired {
			t.Fatalf("a cluster without pools is %s", got)
		}
		pool := testkit.Must(api.CreatePool(&k8s.CreatePoolRequest{ClusterID: cluster.ID, NodeType: "DEV1-M", Size: 1, UserData: map[string][]byte{"a": []byte("b")}}))(t)
		key := testkit.Must(api.ListUserData(&k8s.ListUserDataRequest{PoolID: pool.ID}))(t).UserData[0].Key
		file := testkit.Must(api.GetUserData(&k8s.GetUserDataRequest{PoolID: pool.ID, Key: key}))(t)
		if content := testkit.Must(io.ReadAll(file.Content))(t); string(content) != "b" || pool.MaxTerminationGracePeriod.Seconds != 900 {
			t.Errorf("user data %q, grace period %v; want b and 900 s", content, pool.MaxTerminationGracePeriod)
		}
		testkit.Must(api.WaitForPool(&k8s.WaitForPoolRequest{PoolID: pool.ID}))(t)
		testkit.Must(api.UpdatePool(&k8s.UpdatePoolRequest{PoolID: pool.ID, Size: new(uint32(25))}))(t)
		testkit.Must(api.WaitForPool(&k8s.WaitForPoolRequest{PoolID: pool.ID}))(t)

		first := testkit.Must(api.ListNodes(&k8s.ListNodesRequest{ClusterID: cluster.ID}))(t)
		all := testkit.Must(api.ListNodes(&k8s.ListNodesRequest{ClusterID: cluster.ID}, scw.WithAllPages()))(t)
		if len(first.Nodes) != 20 || len(all.Nodes) != 25 || all.Nodes[24].Status != k8s.NodeStatusReady {
			t.Errorf("%d nodes on the first page, and %d in all; want 20 and 25, ready", len(first.Nodes), len(all.Nodes))
		}
		kubeconfig := testkit.Must(api.GetClusterKubeConfig(&k8s.GetClusterKubeConfigRequest{ClusterID: cluster.ID}))(t)
		if token := testkit.Must(kubeconfig.GetToken())(t); len(token) != 56 {
			t.Errorf("the token has %d characters; want 56", len(token))
		}

		testkit.Must(api.DeleteCluster(&k8s.DeleteClusterRequest{ClusterID: cluster.ID}))(t)
		_, err := api.WaitForCluster(&k8s.WaitForClusterRequest{ClusterID: cluster.ID})
		if _, gone := errors.AsType[*scw.ResourceNotFoundError](err); !gone {
			t.Errorf("after the delete: %v; want the SDK's not-found error", err)
		}
	})
}

func TestVendorClientReadsTheSameMachines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.srv.SetStock("l4_1_24g", 0)
		api := instance.NewAPI(vendorClient(t, w.srv.Config()))
		types := testkit.Must(api.ListServersTypes(&instance.ListServersTypesRequest{Zone: scw.ZoneFrPar1}, scw.WithAllPages()))(t)
		stock := testkit.Must(api.GetServerTypesAvailability(&instance.GetServerTypesAvailabilityRequest{Zone: scw.ZoneFrPar1}, scw.WithAllPages()))(t)
		ours := testkit.Must(w.Machines(t.Context(), clusterkit.MachineFilter{Names: []string{"L4-1-24G"}}))(t)[0]
		theirs := types.Servers[ours.Name]
		if int(theirs.Ncpus) != ours.CPUs || int(theirs.RAM>>20) != ours.MemoryMiB || int(*theirs.Gpu) != ours.GPUs || theirs.GpuInfo.GpuName != ours.GPUModel {
			t.Errorf("the SDK reads %+v, and we read %+v", theirs, ours)
		}
		if got := stock.Servers[ours.Name].Availability; got != instance.ServerTypesAvailabilityShortage || !types.Servers["VC1L"].EndOfService {
			t.Errorf("the SDK reads a stock of %s, and %+v", got, types.Servers["VC1L"])
		}
	})
}
