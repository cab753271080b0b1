package cce_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core/auth"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core/config"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core/sdkerr"
	sdk "github.com/huaweicloud/huaweicloud-sdk-go-v3/services/cce/v3"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/services/cce/v3/model"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/cce"
	"github.com/clusterkit/clusterkit/cce/ccetest"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

// vendorClient is Huawei's own client. It gets keys, a project, an endpoint and a
// user agent, without any of which it would reach a real host or write a file.
func vendorClient(t testing.TB, cfg clusterkit.Config) *sdk.CceClient {
	t.Helper()
	keys := cfg.Credentials.(clusterkit.Credentials)
	credentials := testkit.Must(auth.NewBasicCredentialsBuilder().WithAk(keys.AccessKey).WithSk(keys.SecretKey.Reveal()).WithProjectId(cfg.ProjectID).SafeBuild())(t)
	httpConfig := config.DefaultHttpConfig().WithUserAgent("test")
	if cfg.HTTPClient != nil {
		httpConfig.WithHttpRoundTripper(cfg.HTTPClient.Transport)
	}
	return sdk.NewCceClient(testkit.Must(sdk.CceClientBuilder().WithEndpoints([]string{cfg.Endpoint}).WithCredential(credentials).WithHttpConfig(httpConfig).SafeBuild())(t))
}

func vendorRefusal(t *testing.T, err error) string {
	t.Helper()
	refusal, ok := errors.AsType[*sdkerr.ServiceResponseError](err)
	if !ok || refusal.RequestId == "" {
		t.Fatalf("error = %v; want the SDK's, with a request ID", err)
	}
	return fmt.Sprint(refusal.StatusCode, " ", refusal.ErrorCode)
}

func TestHuaweisClientCompletesAPoolsLifecycle(t *testing.T) {
	srv := ccetest.NewServer(clustertest.Options{}) // on a socket
	defer srv.Close()
	srv.Pause()
	api, clusterID := vendorClient(t, srv.Config()), srv.AddCluster()
	id := *testkit.Must(api.CreateNodePool(&model.CreateNodePoolRequest{ClusterId: clusterID, Body: &model.NodePool{
		Kind: "NodePool", ApiVersion: "v3", Metadata: &model.NodePoolMetadata{Name: "web"},
		Spec: &model.NodePoolSpec{InitialNodeCount: new(int32(2)), NodeTemplate: &model.NodeTemplate{
			Flavor: new("c7.xlarge.2"), Az: new("random"), Os: new(hce), Login: &model.Login{SshKey: new("ops")},
			RootVolume: &model.Volume{Size: 50, Volumetype: "GPSSD"}, DataVolumes: &[]model.Volume{{Size: 100, Volumetype: "GPSSD"}},
		}},
	}}))(t).Metadata.Uid
	show := func() (*model.ShowNodePoolResponse, error) {
		return api.ShowNodePool(&model.ShowNodePoolRequest{ClusterId: clusterID, NodepoolId: id, AdvanceStatus: new(true)})
	}
	settlesAt := func(want int) {
		t.Helper()
		srv.Settle()
		status := testkit.Must(show())(t).Status
		nodes := testkit.Must(api.ListNodes(&model.ListNodesRequest{ClusterId: clusterID, Limit: new(int32(10))}))(t).Items
		equal(t, "the phase and counts", []any{status.Phase.Value(), int(shape.Value(status.ActiveNode)), len(*nodes)}, []any{"", want, want})
	}
	scale := func(size int32) error {
		_, err := api.ScaleNodePool(&model.ScaleNodePoolRequest{ClusterId: clusterID, NodepoolId: id, Body: &model.ScaleNodePoolRequestBody{
			Kind: "NodePool", ApiVersion: "v3", Spec: &model.ScaleNodePoolSpec{DesiredNodeCount: size, ScaleGroups: []string{"default"}},
		}})
		return err
	}
	label := func(ignoreCount bool) {
		testkit.Must(api.UpdateNodePool(&model.UpdateNodePoolRequest{ClusterId: clusterID, NodepoolId: id, Body: &model.NodePoolUpdate{
			Spec: &model.NodePoolSpecUpdate{IgnoreInitialNodeCount: &ignoreCount, NodeTemplate: &model.NodeSpecUpdate{K8sTags: map[string]string{"a": "b"}}},
		}}))(t)
	}
	equal(t, "the first phase", testkit.Must(show())(t).Status.Phase.Value(), "Synchronizing")
	settlesAt(2)
	testkit.Is(t, scale(3), nil)
	settlesAt(3)
	equal(t, "scaling to the same size", vendorRefusal(t, scale(3)), "400 CCE_CM.0004")
	label(true)
	settlesAt(3)
	label(false) // the trap
	settlesAt(0)

	jobID := testkit.Must(api.DeleteNodePool(&model.DeleteNodePoolRequest{ClusterId: clusterID, NodepoolId: id}))(t).Status.JobId
	srv.Settle()
	equal(t, "the job", *testkit.Must(api.ShowJob(&model.ShowJobRequest{JobId: *jobID}))(t).Status.Phase, "Success")
	_, err := show()
	equal(t, "the pool", vendorRefusal(t, err), "404 CCE_CM.0003")
}

func TestTheFakeChecksTheSignature(t *testing.T) {
	srv := ccetest.NewServer(clustertest.Options{InMemory: true})
	defer srv.Close()
	clusterID := srv.AddCluster()
	for name, tamper := range map[string]func(*http.Request){
		"path":  func(r *http.Request) { r.URL.Path = strings.Replace(r.URL.Path, clusterID, key, 1) },
		"query": func(r *http.Request) { r.URL.RawQuery = "a=b" },
		"body":  func(r *http.Request) { r.Body = io.NopCloser(strings.NewReader(`{"duration":2}`)) },
		"date":  func(r *http.Request) { r.Header.Set("X-Sdk-Date", "20200101T000000Z") },
		"token": func(r *http.Request) { r.Header.Set("X-Security-Token", "unsigned") },
	} {
		api := vendorClient(t, testkit.Through(srv.Config(), func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			tamper(r)
			return next.RoundTrip(r)
		}))
		_, err := api.CreateKubernetesClusterCert(&model.CreateKubernetesClusterCertRequest{ClusterId: clusterID, Body: &model.ClusterCertDuration{Duration: new(int32(1))}})
		equal(t, "with another "+name, vendorRefusal(t, err), "401 APIGW.0301")
	}
}

func TestTheFakeIsAsStrictAsTheService(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		testkit.Done(w.UpdateCluster(t.Context(), w.cluster, cce.Cluster{AgencyName: "narrow", DeletionProtection: new(true)}, safely))(t)
		testkit.Must(vendorClient(t, w.srv.Config()).UpdateCluster(&model.UpdateClusterRequest{
			ClusterId: w.cluster, Body: &model.ClusterInformation{Spec: &model.ClusterInformationSpec{Description: new("text")}},
		}))(t)
		got := testkit.Must(w.GetCluster(t.Context(), w.cluster))(t).Spec
		equal(t, "the agency and the protection are kept", []bool{got.AgencyName == "narrow", *got.DeletionProtection}, []bool{false, false})

		cfg, pool := w.srv.Config(), smallPool(w.cluster, "web", 0)
		cfg.SkipValidation, pool.Storage = true, fullStorage()
		testkit.Is(t, testkit.Outcome(testkit.Must(cce.New(cfg))(t).CreateNodePool(t.Context(), pool))(t), clusterkit.ErrInvalid)
		equal(t, "the creates that the fake refused", testkit.Count(w.srv, "CreateNodePool"), 1)
	})
}
