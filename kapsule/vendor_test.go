package kapsule_test

import (
	"errors"
	"testing"
	"testing/synctest"

	"github.com/scaleway/scaleway-sdk-go/api/k8s/v1"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/testkit"
	"github.com/clusterkit/clusterkit/kapsule/kapsuletest"
)

func vendorAPI(t testing.TB, cfg clusterkit.Config) *k8s.API {
	t.Helper()
	keys := testkit.Must(cfg.Credentials.Retrieve(t.Context()))(t)
	return k8s.NewAPI(testkit.Must(scw.NewClient(
		scw.WithAuth(keys.AccessKey, keys.SecretKey.Reveal()), scw.WithAPIURL(cfg.Endpoint), scw.WithHTTPClient(cfg.HTTPClient),
		scw.WithDefaultRegion(scw.Region(cfg.Region)), scw.WithDefaultProjectID(cfg.ProjectID)))(t))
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
		pool := testkit.Must(api.CreatePool(&k8s.CreatePoolRequest{ClusterID: cluster.ID, NodeType: "DEV1-M", Size: 1}))(t)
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
