package emr_test

import (
	"errors"
	"net/http"
	"testing"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/emr"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

func TestThrottlingUnderStatus400IsRetried(t *testing.T) {
	run(t, "even on a delta", func(t *testing.T, w *world) {
		id := w.srv.AddPool(w.cluster, "web", 1)
		w.srv.Inject(clustertest.Fault{Call: "IncreaseNodes", Kind: clustertest.Throttle, Times: 2})
		var statuses []string
		w.meddle = func(action string, x *testkit.Exchange) {
			if action == "IncreaseNodes" {
				statuses = append(statuses, http.StatusText(x.Status))
			}
		}
		testkit.Done(w.ScaleNodeGroup(t.Context(), w.cluster, id, 3, manually))(t)
		if equal(t, "the statuses", statuses, "Bad Request", "Bad Request", "OK"); w.size(t, id) != 3 {
			t.Errorf("%d nodes; want 3", w.size(t, id))
		}
	})
}

func TestErrorsGoByCode(t *testing.T) {
	for code, class := range map[string]error{
		"ConflictParameters": clusterkit.ErrInvalid,
		"ResourceNotEnough":  clusterkit.ErrNoCapacity,
		"Balance.Not.Enough": clusterkit.ErrQuota,
		"NotAuthorized":      clusterkit.ErrForbidden,
		"OperationDenied":    nil,
	} {
		run(t, code, func(t *testing.T, w *world) {
			w.meddle = refusing("IncreaseNodes", code)
			_, err := w.ScaleNodeGroup(t.Context(), w.cluster, w.srv.AddPool(w.cluster, "web", 1), 2, manually)
			if refusal, ok := errors.AsType[*clusterkit.APIError](err); !ok || refusal.Code != code || !errors.Is(refusal.Class, class) {
				t.Errorf("error = %v; want an APIError of the class %v", err, class)
			}
		})
	}
}

func TestHosts(t *testing.T) {
	for region, want := range map[string]string{
		"cn-hangzhou":           "emr.aliyuncs.com",
		"cn-shanghai-finance-1": "emr.aliyuncs.com",
		"cn-north-2-gov-1":      "emr.aliyuncs.com",
		"eu-central-1":          "emr.eu-central-1.aliyuncs.com",
	} {
		var asked []string
		cfg := clusterkit.Config{Region: region, Credentials: clusterkit.Credentials{AccessKey: "madeup", SecretKey: clusterkit.NewSecret("madeup")}}
		c := testkit.Must(emr.New(testkit.Serve(cfg, func(w http.ResponseWriter, r *http.Request) { // in memory
			asked = append(asked, r.URL.Host, r.URL.Query().Get("RegionId"))
			_, _ = w.Write([]byte(`{"TotalCount": 0}`))
		})))(t)
		testkit.Must(c.ListClusters(t.Context(), emr.ListClustersOptions{}))(t)
		equal(t, "the host and region", asked, want, region)
	}
}

func TestCatalog(t *testing.T) {
	run(t, "releases and instance types", func(t *testing.T, w *world) {
		releases := testkit.Must(w.ListReleaseVersions(t.Context(), emr.TypeDataLake, emr.ListReleaseVersionsOptions{IaaSType: "ECS"}))(t)
		if want := (emr.ReleaseVersion{Name: "EMR-5.16.0", Series: "EMR-5.x", IaaSType: "ECS"}); releases[0] != want {
			t.Errorf("releases = %+v; want %+v first", releases, want)
		}
		o := emr.ListInstanceTypesOptions{Name: "ecs.d2s.5xlarge"}
		_, err := w.ListInstanceTypes(t.Context(), o)
		equal(t, "the faults", testkit.Fields(err), "ZoneID", "ClusterType", "NodeGroupType")
		o.ZoneID, o.ClusterType, o.NodeGroupType = "cn-hangzhou-i", emr.TypeDataLake, emr.GroupCore
		want := emr.InstanceType{Name: o.Name, Family: "ecs.d2s", CPUCores: 20, CPUArchitecture: "X86", LocalStorageAmount: 8, LocalStorageCapacity: 7300, Optimized: true}
		if types := testkit.Must(w.ListInstanceTypes(t.Context(), o))(t); len(types) != 1 || types[0] != want {
			t.Errorf("types = %+v; want %+v", types, want)
		}
	})
}
