package clusterkit_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/cce"
	"github.com/clusterkit/clusterkit/cce/ccetest"
	"github.com/clusterkit/clusterkit/cs"
	"github.com/clusterkit/clusterkit/internal/testkit"
	"github.com/clusterkit/clusterkit/kapsule"
)

func TestGuideEnsure(t *testing.T) {
	withGuided(t, "Plan only reads, and Create refuses a name that is taken", func(t *testing.T, g guided) {
		for name, want := range map[string]bool{"web": false, "api": true} {
			if plan := testkit.Must(g.PlanPool(t.Context(), g.sized(name, 9)))(t); plan.Create != want || plan.Empty() {
				t.Errorf("the plan is %s", plan)
			}
		}
		_, err := g.CreatePool(t.Context(), g.sized("web", 8))
		testkit.Is(t, err, clusterkit.ErrExists)
		g.wrote(t)
	})
	withGuided(t, "two of a name are ambiguous", func(t *testing.T, g guided) {
		g.srv.AddPool(g.cluster, "web", 1)
		_, err := g.EnsurePool(t.Context(), g.sized("web", 8), clusterkit.ApplyOptions{})
		testkit.Is(t, err, clusterkit.ErrAmbiguous)
	})
	withGuided(t, "Update needs its resource", func(t *testing.T, g guided) {
		_, err := g.UpdatePool(t.Context(), g.cluster, g.cluster, g.sized("api", 1), clusterkit.ApplyOptions{})
		testkit.Is(t, err, clusterkit.ErrNotFound)
	})
	withGuided(t, "only an Ensure replaces, and only a pool", func(t *testing.T, g guided) {
		_, err := g.UpdatePool(t.Context(), g.cluster, g.pool, g.newType, replacing(clusterkit.Rollout{}))
		testkit.Is(t, err, clusterkit.ErrNotAllowed)
		cluster := testkit.Must(g.GetCluster(t.Context(), g.cluster))(t).Spec
		cluster.CNI = kapsule.CNICalico
		_, err = g.EnsureCluster(t.Context(), cluster, replacing(clusterkit.Rollout{}))
		testkit.Is(t, err, clusterkit.ErrNotAllowed)
		g.wrote(t)
	})
}

func TestGuideUncheckedFields(t *testing.T) {
	testkit.Run(t, "Ensure passes over a password, and Update sends it", func(t *testing.T) {
		srv := ccetest.NewServer(testkit.Virtual())
		defer srv.Close()
		c := testkit.Must(cce.New(srv.Config()))(t)
		spec := cce.NodePool{ClusterID: srv.AddCluster(), Name: "web", Password: clusterkit.NewSecret("First-Passw0rd")}
		id := srv.AddPool(spec.ClusterID, "web", 1)
		testkit.Done(c.UpdateNodePool(t.Context(), spec.ClusterID, id, spec, clusterkit.ApplyOptions{}))(t)

		spec.Password = clusterkit.NewSecret("Second-Passw0rd")
		plan := testkit.Must(c.PlanNodePool(t.Context(), spec))(t)
		shown := plan.String() + string(testkit.Must(json.Marshal(plan))(t))
		if testkit.Says(t, shown, "? password"); !plan.Empty() || strings.Contains(shown, "Passw0rd") {
			t.Errorf("the plan is %s", shown)
		}
		testkit.Done(c.EnsureNodePool(t.Context(), spec, clusterkit.ApplyOptions{}))(t)
		afterEnsure := len(testkit.Writes(srv))
		testkit.Done(c.UpdateNodePool(t.Context(), spec.ClusterID, id, spec, clusterkit.ApplyOptions{}))(t)
		if afterUpdate := len(testkit.Writes(srv)); afterEnsure != 1 || afterUpdate != 2 {
			t.Errorf("%d writes after the Ensure, and %d after the Update; want 1 and 2", afterEnsure, afterUpdate)
		}
	})
}

func TestGuideValidation(t *testing.T) {
	withGuided(t, "Plan, Create and Ensure validate before any request", func(t *testing.T, g guided) {
		spec := g.sized("api", -1)
		_, plan := g.PlanPool(t.Context(), spec)
		_, create := g.CreatePool(t.Context(), spec)
		_, ensure := g.EnsurePool(t.Context(), spec, clusterkit.ApplyOptions{})
		for _, err := range []error{plan, create, ensure} {
			if fmt.Sprint(testkit.Fields(err)) != "[size]" || len(g.srv.Requests()) > 0 {
				t.Errorf("%v after %v", err, g.srv.Requests())
			}
		}
	})
	withGuided(t, "Update checks the merged result", func(t *testing.T, g guided) {
		_, err := g.UpdatePool(t.Context(), g.cluster, g.pool, kapsule.Pool{MinSize: new(9)}, clusterkit.ApplyOptions{})
		testkit.Is(t, err, clusterkit.ErrInvalid)
		testkit.Says(t, err.Error(), "minSize", "maxSize")
		g.wrote(t)
	})
	withGuided(t, "the size is needed only to create", func(t *testing.T, g guided) {
		spec := kapsule.Pool{ClusterID: g.cluster, Name: "web", NodeType: "DEV1-M"}
		testkit.Done(g.EnsurePool(t.Context(), spec, clusterkit.ApplyOptions{}))(t)
		spec.Name = "api"
		if _, err := g.EnsurePool(t.Context(), spec, clusterkit.ApplyOptions{}); fmt.Sprint(testkit.Fields(err)) != "[size]" {
			t.Errorf("error = %v", err)
		}
	})
	withGuided(t, "an unknown type passes, and SkipValidation sends the rest", func(t *testing.T, g guided) {
		spec, cfg := g.sized("api", 1), g.srv.Config()
		spec.NodeType = "NEXT9-XL"
		testkit.Is(t, spec.Validate(), nil)
		spec.RootVolumeSizeInGB, cfg.SkipValidation = new(20_000), true
		testkit.Is(t, spec.Validate(), clusterkit.ErrInvalid)
		_, _ = g.with(t, cfg).CreatePool(t.Context(), spec) // the fake may refuse it
		g.wrote(t, "CreatePool")
	})
}

func decodesAs[S any](t *testing.T, text string, want S) {
	t.Helper()
	var got S
	if err := clusterkit.Decode(strings.NewReader(text), &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%q gives %+v, %v; want %+v", text, got, err, want)
	}
}

func TestGuideSpecFiles(t *testing.T) {
	t.Run("the examples of Terraform's names", func(t *testing.T) {
		decodesAs(t, "autoscaling: on\nautohealing: off\nupgrade_policy: [{max_surge: 1}]",
			kapsule.Pool{Autoscaling: new(true), Autohealing: new(false), UpgradePolicy: &kapsule.PoolUpgradePolicy{MaxSurge: new(1)}})
		decodesAs(t, "worker_vswitch_ids: [a]", cs.Cluster{VSwitchIDs: []string{"a"}})
		decodesAs(t, "spot_price_limit: []", cs.NodePool{SpotPriceLimits: []cs.SpotPriceLimit{}})
		var nested cce.NodePool
		testkit.Is(t, clusterkit.Decode(strings.NewReader("extendParams: {maxPods: 9, preinstall: a, postinstall: b}"), &nested), nil)
		decodesAs(t, "max_pods: 9\npreinstall: a\npostinstall: b", nested)
	})
	t.Run("keys that are refused with the reason", func(t *testing.T) {
		for key, reason := range map[string]string{"lifecycle": "only Terraform", "client_cert": "only Terraform", "id": "the service reports it"} {
			testkit.Says(t, fmt.Sprint(clusterkit.Decode(strings.NewReader(key+": a"), &cs.Cluster{})), key, reason)
		}
	})
	t.Run("the error that the page shows", func(t *testing.T) {
		err := clusterkit.Decode(strings.NewReader("upgradePolicy: {maxSurg: 1}"), &kapsule.Pool{})
		testkit.Says(t, fmt.Sprint(err), strings.TrimSpace(codeBlocks(t, "docs/spec-files.md", "text")[0]))
	})
	t.Run("a spec inside a struct of the user's", func(t *testing.T) {
		file := testkit.Must(yaml.Marshal(struct {
			Team string
			Pool kapsule.Pool `yaml:",inline"`
		}{"shop", kapsule.Pool{Name: "web"}}))(t)
		testkit.Says(t, string(file), "team: shop", "name: web")
	})
	t.Run("nesting", func(t *testing.T) {
		nested := func(levels int) string { return "values: " + strings.Repeat("[", levels) + strings.Repeat("]", levels) }
		testkit.Must(decode(nested(95)))(t)
		_, err := decode(nested(101))
		testkit.Says(t, fmt.Sprint(err), "nested too deeply")
	})
}
