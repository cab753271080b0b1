package cce_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core/auth/provider"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/cce"
	"github.com/clusterkit/clusterkit/cce/ccetest"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

func TestAnUnknownRegionIsAnError(t *testing.T) {
	t.Setenv("HUAWEICLOUD_SDK_REGIONS_FILE", filepath.Join(t.TempDir(), "none"))
	for _, region := range []string{"xx-nowhere-1", ""} {
		_, err := cce.New(clusterkit.Config{Region: region})
		equal(t, "the fields", testkit.Fields(err), []string{"Region"})
	}
}

func TestEndpointsComeFromTheRegion(t *testing.T) {
	t.Setenv("HUAWEICLOUD_SDK_IAM_ENDPOINT", "")
	var asked []string
	cfg := clusterkit.Config{Region: "eu-west-101", Credentials: clusterkit.Credentials{AccessKey: "made-up", SecretKey: clusterkit.NewSecret("made-up")}}
	cfg = testkit.Serve(cfg, func(w http.ResponseWriter, r *http.Request) { // it stands in for both hosts
		asked = append(asked, r.URL.String())
		_, _ = io.WriteString(w, `{"projects":[{"id":"p1"}],"items":[]}`)
	})
	testkit.Must(testkit.Must(cce.New(cfg))(t).ListClusters(t.Context(), cce.ListClustersOptions{}))(t)
	equal(t, "the requests", asked, []string{
		"https://iam.eu-west-101.myhuaweicloud.eu/v3/projects?name=eu-west-101",
		"https://cce.eu-west-101.myhuaweicloud.eu/api/v3/projects/p1/clusters?errorStatus=true",
	})
}

func TestTheProjectIsLookedUpOnceOnFirstUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := testkit.Virtual()
		o.Latency = time.Second
		srv := ccetest.NewServer(o)
		defer srv.Close()
		cfg := srv.Config()
		cfg.ProjectID, cfg.Retry.Timeout = "", -1
		c := testkit.Must(cce.New(cfg))(t)
		equal(t, "the requests of New", len(srv.Requests()), 0)

		srv.Inject(clustertest.Fault{Kind: clustertest.ServerError, Times: 1})
		_, err := c.ListClusters(t.Context(), cce.ListClustersOptions{})
		testkit.Is(t, err, clusterkit.ErrUnavailable)
		var wg sync.WaitGroup
		for range 8 {
			wg.Go(func() {
				if _, err := c.ListClusters(t.Context(), cce.ListClustersOptions{}); err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
		equal(t, "the look-ups, with the failed one", testkit.Count(srv, "KeystoneListProjects"), 2)

		cfg.Region = "cn-east-3" // where the account has no project
		_, err = testkit.Must(cce.New(cfg))(t).ListClusters(t.Context(), cce.ListClustersOptions{})
		equal(t, "the fields", testkit.Fields(err), []string{"ProjectID"})
	})
}

// Each case gives the chain its keys at the first or second step, so it never goes on to a metadata address.
func TestKeysComeFromTheEnvironmentOrTheProfile(t *testing.T) {
	for _, source := range []string{"environment", "profile"} {
		t.Run(source, func(t *testing.T) {
			srv := ccetest.NewServer(clustertest.Options{InMemory: true})
			defer srv.Close()
			cfg, home := srv.Config(), t.TempDir()
			keys := cfg.Credentials.(clusterkit.Credentials)
			profile := filepath.Join(t.TempDir(), "credentials")
			testkit.Is(t, os.WriteFile(profile, fmt.Appendf(nil, "[basic]\nak = %s\nsk = %s\n", keys.AccessKey, keys.SecretKey.Reveal()), 0o600), nil)
			t.Setenv("HOME", home)
			t.Setenv("HUAWEICLOUD_SDK_CREDENTIALS_FILE", profile)
			for name, value := range map[string]string{"AK": keys.AccessKey, "SK": keys.SecretKey.Reveal(), "PROJECT_ID": cfg.ProjectID, "SECURITY_TOKEN": "", "IDP_ID": "", "ID_TOKEN_FILE": ""} {
				if source == "profile" {
					value = ""
				}
				t.Setenv("HUAWEICLOUD_SDK_"+name, value)
			}
			testkit.Must(provider.BasicCredentialProfileProvider().GetCredentials())(t) // or the chain would go on
			// The fake's in-memory transport answers for any host.
			cfg.Credentials, cfg.ProjectID, cfg.Endpoint, cfg.IAMEndpoint = nil, "", "https://fake.invalid", "https://fake.invalid"
			testkit.Must(testkit.Must(cce.New(cfg))(t).ListClusters(t.Context(), cce.ListClustersOptions{}))(t)
			equal(t, "looked the project up", testkit.Count(srv, "KeystoneListProjects") == 1, source == "profile")
			equal(t, "the files in the home directory", len(testkit.Must(os.ReadDir(home))(t)), 0)
		})
	}
}

func TestErrorEnvelopes(t *testing.T) {
	for _, tt := range []struct {
		status     int
		body, code string
		class      error
		says       []string
	}{
		{400, `{"kind":"Status","code":400,"errorCode":"CCE.01400001","errorMessage":"Invalid request.","error_code":"CCE_CM.0004","error_msg":"Request is invalid","message":"the detail"}`,
			"CCE.01400001", clusterkit.ErrInvalid, []string{"the detail", "CCE_CM.0004"}},
		{400, `{"errorCode":"CCE.03400001","error":{"code":"SVCSTG.CCE-ADDONMGR.4000002","message":"the detail"}}`, "CCE.03400001", clusterkit.ErrInvalid, []string{"the detail", "4000002"}},
		{400, `{"error":{"code":"SVCSTG.CCE-ADDONMGR.4040204","message":"no such add-on"}}`, "SVCSTG.CCE-ADDONMGR.4040204", clusterkit.ErrNotFound, []string{"no such add-on"}},
		{400, `{"errorCode":"CCE.01400001","message":"Need authorize CCE first"}`, "CCE.01400001", clusterkit.ErrForbidden, nil},
		{400, `{"errorCode":"CCE.01400008"}`, "CCE.01400008", clusterkit.ErrQuota, nil},
		{400, `{"errorCode":"CCE.01400023"}`, "CCE.01400023", clusterkit.ErrBusy, nil},
		{403, `{"errorCode":"CCE.01403006"}`, "CCE.01403006", clusterkit.ErrBusy, nil},
		{403, `{"errorCode":"CCE.01403001"}`, "CCE.01403001", clusterkit.ErrForbidden, nil},
		{429, `{"errorCode":"CCE.01429002"}`, "CCE.01429002", clusterkit.ErrBusy, nil},
		{429, `{"error_code":"APIGW.0308","request_id":"r1"}`, "APIGW.0308", clusterkit.ErrThrottled, []string{"request r1"}},
		{404, `{"error_code":"APIGW.0101"}`, "APIGW.0101", nil, nil},
		{502, `<html>`, "", clusterkit.ErrUnavailable, nil},
	} {
		cfg := clusterkit.Config{
			Region: regionID, ProjectID: "p1", Endpoint: "http://fake.invalid", Retry: clusterkit.Backoff{Timeout: -1},
			Credentials: clusterkit.Credentials{AccessKey: "made-up", SecretKey: clusterkit.NewSecret("made-up")},
		}
		_, err := testkit.Must(cce.New(testkit.Serve(cfg, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(tt.status)
			_, _ = io.WriteString(w, tt.body)
		})))(t).GetCluster(t.Context(), "c1")
		refusal, ok := errors.AsType[*clusterkit.APIError](err)
		if !ok {
			t.Fatalf("for %s: %v; want an APIError", tt.body, err)
		}
		equal(t, tt.body, []any{refusal.StatusCode, refusal.Code, refusal.Class}, []any{tt.status, tt.code, tt.class})
		testkit.Says(t, err.Error(), tt.says...)
	}
}

func TestAGateway404IsNotDeleted(t *testing.T) {
	for _, call := range []string{"ShowNodePool", "DeleteNodePool"} {
		inWorld(t, func(t *testing.T, w *world) {
			w.meddle = func(name string, x *testkit.Exchange) {
				if name == call {
					x.Status, x.Reply = http.StatusNotFound, []byte(`{"error_code":"APIGW.0101","error_msg":"The API does not exist"}`)
				}
			}
			err := testkit.Outcome(w.DeleteNodePool(t.Context(), w.cluster, w.srv.AddPool(w.cluster, "web", 1), cce.DeleteNodePoolOptions{}))(t)
			if err == nil || errors.Is(err, clusterkit.ErrNotFound) {
				t.Errorf("at %s: %v; want an error that is not ErrNotFound", call, err)
			}
		})
	}
}

func TestDoSignsAnyQuery(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		srv := ccetest.NewServer(testkit.Virtual())
		defer srv.Close()
		c := testkit.Must(cce.New(srv.Config()))(t)
		query := url.Values{"b c": {"2 +/é", "1"}, "a": {""}}
		testkit.Is(t, c.Do(t.Context(), clusterkit.Request{Path: "/api/v3/addontemplates", Query: query}, nil), nil)
		testkit.Is(t, c.Do(t.Context(), clusterkit.Request{Path: "/api/v3/addons/a%20b", Query: query}, nil), clusterkit.ErrNotFound)
	})
}

func TestTimesOfBothFormsAreRead(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.rewriting("ShowCluster", `"updateTimestamp":"2000-01-01 00:00:00 +0000 UTC"`, `"updateTimestamp":"2000-01-01T01:00:00Z"`)
		info := testkit.Must(w.GetCluster(t.Context(), w.cluster))(t)
		equal(t, "the ages", []time.Duration{time.Since(info.CreatedAt), time.Since(info.UpdatedAt)}, []time.Duration{0, -time.Hour})
	})
}

func TestEndpointsMayComeFromTheEnvironment(t *testing.T) {
	t.Setenv("HUAWEICLOUD_SDK_REGION_CCE_XX_MADEUP_1", "https://cce.fake.invalid")
	t.Setenv("HUAWEICLOUD_SDK_IAM_ENDPOINT", "iam.fake.invalid")
	var hosts []string
	cfg := clusterkit.Config{Region: "xx-madeup-1", Credentials: clusterkit.Credentials{AccessKey: "made-up", SecretKey: clusterkit.NewSecret("made-up")}}
	cfg = testkit.Serve(cfg, func(w http.ResponseWriter, r *http.Request) { // it stands in for both hosts
		hosts = append(hosts, r.URL.Host)
		_, _ = io.WriteString(w, `{"projects":[{"id":"p1"}],"items":[]}`)
	})
	testkit.Must(testkit.Must(cce.New(cfg))(t).ListClusters(t.Context(), cce.ListClustersOptions{}))(t)
	equal(t, "the hosts", hosts, []string{"iam.fake.invalid", "cce.fake.invalid"})
}
