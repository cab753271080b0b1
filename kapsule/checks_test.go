package kapsule_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/testkit"
	"github.com/clusterkit/clusterkit/kapsule"
)

// refused checks the error's class and words, and that nothing was written.
func (w *world) refused(t *testing.T, err, class error, words string) {
	t.Helper()
	if !errors.Is(err, class) || !strings.Contains(fmt.Sprint(err), words) || len(w.bodies) > 0 {
		t.Errorf("error = %v after %v; want %v with %q, and no write", err, w.bodies, class, words)
	}
}

func (w *world) clusterSpec(t *testing.T) kapsule.Cluster {
	t.Helper()
	return testkit.Must(w.GetCluster(t.Context(), w.cluster))(t).Spec
}

// start makes the world's cluster anew, and forgets that write.
func (w *world) start(t *testing.T, spec kapsule.Cluster) {
	t.Helper()
	w.cluster, w.bodies = testkit.Done(w.CreateCluster(t.Context(), spec))(t), nil
}

// forbidding returns a client whose key may not read the paths that end so.
func (w *world) forbidding(t *testing.T, suffix string) *kapsule.Client {
	t.Helper()
	denial := testkit.Serve(w.srv.Config(), func(rw http.ResponseWriter, _ *http.Request) {
		http.Error(rw, `{"type":"permissions_denied"}`, http.StatusForbidden)
	}).HTTPClient.Transport
	return testkit.Must(kapsule.New(testkit.Through(w.srv.Config(), func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if strings.HasSuffix(r.URL.Path, suffix) {
			next = denial
		}
		return next.RoundTrip(r)
	})))(t)
}

func TestClusterChangesThatScalewayWouldRefuse(t *testing.T) {
	for _, tt := range []struct {
		name  string
		edit  func(*kapsule.Cluster)
		class error
		words string
	}{
		{"two minors ahead", func(c *kapsule.Cluster) { c.Version = "1.36" }, clusterkit.ErrInvalid, "upgrades to 1.35.3"},
		{"a patch that does not exist", func(c *kapsule.Cluster) { c.Version = "1.34.10" }, clusterkit.ErrInvalid, "upgrades to 1.35.3"},
		{"a smaller type during the commitment", func(c *kapsule.Cluster) { c.Type = kapsule.TypeKapsule }, clusterkit.ErrNotAllowed, "2000-01-31"},
		{"a type that is sold out", func(c *kapsule.Cluster) { c.Type = kapsule.TypeKapsuleDedicated16 }, clusterkit.ErrNoCapacity, "dedicated-16"},
		{"a type that does not exist", func(c *kapsule.Cluster) { c.Type = "kapsule-huge" }, clusterkit.ErrInvalid, "dedicated-4"},
		{"an unknown feature gate", func(c *kapsule.Cluster) { c.FeatureGates = []string{"Warp"} }, clusterkit.ErrInvalid, "ImageVolume"},
		{"an unknown plug-in", func(c *kapsule.Cluster) { c.AdmissionPlugins = []string{"Warp"} }, clusterkit.ErrInvalid, "AlwaysPullImages"},
	} {
		testkit.Run(t, tt.name, func(t *testing.T) {
			w, spec := newWorld(t), smallCluster("apps")
			spec.Version, spec.Type = "1.34", kapsule.TypeKapsuleDedicated8
			w.start(t, spec)
			w.srv.SetStock(string(kapsule.TypeKapsuleDedicated16), 0)
			spec.Description = new("this would go first")
			tt.edit(&spec)
			_, err := w.PlanCluster(t.Context(), spec)
			w.refused(t, err, tt.class, tt.words)
			w.refused(t, testkit.Outcome(w.EnsureCluster(t.Context(), spec, anyway))(t), tt.class, tt.words)
		})
	}
}

func TestUpgradeWithoutTheListOfUpgrades(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, spec := newWorld(t), smallCluster("apps")
		spec.Version = "1.34"
		w.start(t, spec)
		c := w.forbidding(t, "/available-versions")
		w.refused(t, testkit.Outcome(c.UpgradeCluster(t.Context(), w.cluster, "1.36", kapsule.UpgradeClusterOptions{}))(t), clusterkit.ErrInvalid, "one minor")
		testkit.Done(c.UpgradeCluster(t.Context(), w.cluster, "1.35", kapsule.UpgradeClusterOptions{}))(t)
	})
}

func TestASmallerTypeComesAfterTheCommitment(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		time.Sleep(31 * 24 * time.Hour)
		testkit.Done(w.UpdateCluster(t.Context(), w.cluster, kapsule.Cluster{Type: kapsule.TypeKapsule}, anyway))(t)
		spec := w.clusterSpec(t)
		if spec.Type != kapsule.TypeKapsule {
			t.Errorf("the type is %s", spec.Type)
		}
		w.bodies = nil
		w.refused(t, testkit.Outcome(w.UpdateCluster(t.Context(), w.cluster, kapsule.Cluster{Type: kapsule.TypeMulticloud}, anyway))(t), clusterkit.ErrNotAllowed, "type")
	})
}

func TestRename(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		taken := w.clusterSpec(t).Name
		w.cluster = w.srv.AddCluster()
		rename := func(name string, o clusterkit.ApplyOptions) error {
			return testkit.Outcome(w.UpdateCluster(t.Context(), w.cluster, kapsule.Cluster{Name: name}, o))(t)
		}
		w.refused(t, rename("other", safely), clusterkit.ErrNotAllowed, "AllowDisruption")
		w.refused(t, rename(taken, anyway), clusterkit.ErrExists, taken)
		testkit.Is(t, rename("other", anyway), nil)
	})
}

func TestOIDCCanBeTurnedOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, spec := newWorld(t), smallCluster("apps")
		spec.OpenIDConnectConfig = &kapsule.ClusterOpenIDConnectConfig{IssuerURL: "https://idp.example", ClientID: "k8s", GroupsClaims: []string{"groups"}}
		w.start(t, spec)
		spec = kapsule.Cluster{}
		testkit.Is(t, clusterkit.Decode(strings.NewReader("{name: apps, version: '1.35', cni: cilium, openIdConnectConfig: {}}"), &spec), nil)
		w.refused(t, testkit.Outcome(w.EnsureCluster(t.Context(), spec, safely))(t), clusterkit.ErrNotAllowed, "openIdConnectConfig")
		for range 2 {
			testkit.Done(w.EnsureCluster(t.Context(), spec, anyway))(t)
		}
		if got := w.clusterSpec(t).OpenIDConnectConfig; got != nil || len(w.bodies) != 1 || !strings.Contains(w.lastWrite(), `"groups_claim":[]`) {
			t.Errorf("OIDC is %+v after %v; want none, after one write that clears every field", got, w.bodies)
		}
	})
}

func TestUpgradePoolsCatchesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.srv.AddPool(w.cluster, "a", 1)
		w.srv.AddPool(w.cluster, "b", 1)
		testkit.Done(w.UpgradeCluster(t.Context(), w.cluster, "1.36", kapsule.UpgradeClusterOptions{}))(t)
		spec := w.clusterSpec(t)
		spec.UpgradePools, w.bodies = new(true), nil
		w.refused(t, testkit.Outcome(w.EnsureCluster(t.Context(), spec, safely))(t), clusterkit.ErrNotAllowed, "pools[a].version")
		testkit.Done(w.EnsureCluster(t.Context(), spec, anyway))(t)
		for _, p := range testkit.Must(w.ListPools(t.Context(), w.cluster, kapsule.ListPoolsOptions{}))(t) {
			if nodes := w.nodes(t, p.ID); p.Version != "1.36.1" || len(nodes) != 1 || !nodes[0].Ready {
				t.Errorf("pool %s is at %s, with %+v", p.Spec.Name, p.Version, nodes)
			}
		}
	})
}

func TestKosmosKeepsScalewaysRanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.start(t, kapsule.Cluster{Name: "apps", Version: "1.35", CNI: kapsule.CNIKilo, Type: kapsule.TypeMulticloud})
		office := kapsule.ACL{ClusterID: w.cluster, ACLRules: []kapsule.ACLRule{{IP: "203.0.113.0/24"}}}
		for _, spec := range []kapsule.ACL{office, {ClusterID: w.cluster, NoIPAllowed: true}} {
			w.refused(t, testkit.Outcome(w.EnsureACL(t.Context(), spec, anyway))(t), clusterkit.ErrInvalid, "scalewayRanges")
		}
		office.ACLRules = append(office.ACLRules, kapsule.ACLRule{ScalewayRanges: true})
		testkit.Done(w.EnsureACL(t.Context(), office, anyway))(t)
	})
}

func TestAClusterWithoutTheACLFeatureIsNotCalledClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		testkit.Done(w.EnsureACL(t.Context(), kapsule.ACL{ClusterID: w.cluster, NoIPAllowed: true}, anyway))(t)
		c := testkit.Must(kapsule.New(testkit.Through(w.srv.Config(), func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			resp := testkit.Must(next.RoundTrip(r))(t)
			body := bytes.ReplaceAll(testkit.Must(io.ReadAll(resp.Body))(t), []byte(`"acl_available":true`), []byte(`"acl_available":false`))
			resp.Body, resp.ContentLength = io.NopCloser(bytes.NewReader(body)), -1
			return resp, nil
		})))(t)
		_, err := c.GetACL(t.Context(), w.cluster)
		testkit.Is(t, err, errors.ErrUnsupported)
	})
}

func TestPoolsThatScalewayWouldRefuse(t *testing.T) {
	for _, tt := range []struct {
		field   string
		newOnly bool
		edit    func(*kapsule.Pool)
	}{
		{"size", false, func(p *kapsule.Pool) { p.Size = new(0) }},
		{"version", false, func(p *kapsule.Pool) { p.Version = "1.36" }},
		{"kubeletArgs", false, func(p *kapsule.Pool) { p.KubeletArgs = map[string]string{"warp": "9"} }},
		{"maxTerminationGracePeriod", false, func(p *kapsule.Pool) { p.MaxTerminationGracePeriod = "2h" }},
		{"nodeType", true, func(p *kapsule.Pool) { p.NodeType = "external" }},
		{"nodeType", true, func(p *kapsule.Pool) { p.NodeType = "DEV1-S" }},
		{"zone", true, func(p *kapsule.Pool) { p.Zone = "nl-ams-1" }},
		{"rootVolumeType", true, func(p *kapsule.Pool) { p.RootVolumeType = "b_ssd" }},
	} {
		testkit.Run(t, tt.field, func(t *testing.T) {
			w := newWorld(t)
			w.start(t, smallCluster("apps"))
			spec := w.pool("web", 1)
			spec.Labels = map[string]string{"this": "would go first"}
			tt.edit(&spec)
			_, err := w.PlanPool(t.Context(), spec)
			w.refused(t, err, clusterkit.ErrInvalid, tt.field)
			testkit.Is(t, testkit.Outcome(w.CreatePool(t.Context(), spec))(t), clusterkit.ErrInvalid)
			if w.bodies = nil; !tt.newOnly {
				w.srv.AddPool(w.cluster, "web", 1)
				w.refused(t, testkit.Outcome(w.EnsurePool(t.Context(), spec, anyway))(t), clusterkit.ErrInvalid, tt.field)
			}
		})
	}
}

func TestPoolVersion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		id, spec := w.srv.AddPool(w.cluster, "web", 1), w.pool("web", 1)
		testkit.Done(w.UpgradeCluster(t.Context(), w.cluster, "1.36", kapsule.UpgradeClusterOptions{}))(t)
		spec.Version, spec.Autohealing, w.bodies = "1.36", new(true), nil
		w.refused(t, testkit.Outcome(w.EnsurePool(t.Context(), spec, safely))(t), clusterkit.ErrNotAllowed, "version")
		testkit.Done(w.EnsurePool(t.Context(), spec, anyway))(t)
		spec.Version = "1.35"
		testkit.Done(w.EnsurePool(t.Context(), spec, safely))(t)
		if want := []string{`{"autohealing":true}`, `{"version":"1.36.1"}`}; !slices.Equal(w.bodies, want) || len(w.nodes(t, id)) != 1 {
			t.Errorf("sent %v; want %v", w.bodies, want)
		}
	})
}

func TestAMaximumBelowTheSizeConverges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		id, spec := w.srv.AddPool(w.cluster, "web", 1), w.pool("web", 3)
		spec.MaxSize = new(2)
		for range 2 {
			testkit.Done(w.EnsurePool(t.Context(), spec, safely))(t)
		}
		if got := testkit.Must(w.GetPool(t.Context(), w.cluster, id))(t).Spec; *got.MaxSize != 3 || len(w.bodies) != 1 {
			t.Errorf("maxSize is %d after %v; want 3, after one write", *got.MaxSize, w.bodies)
		}
	})
}

func TestUserDataIsComparedAndHidden(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		spec := w.pool("web", 1)
		spec.UserData = map[string]string{"cloud-init": "hunter2"}
		testkit.Done(w.CreatePool(t.Context(), spec))(t)
		spec.UserData = map[string]string{"cloud-init": "hunter3"}
		if plan := testkit.Must(w.PlanPool(t.Context(), spec))(t); len(plan.Changes) != 1 || plan.Changes[0].Effect != clusterkit.NeedsReplacement || strings.Contains(plan.String(), "hunter") {
			t.Errorf("plan = %s; want a replacement that shows neither text", plan)
		}
		if plan := testkit.Must(w.forbidding(t, "/user-data").PlanPool(t.Context(), spec))(t); len(plan.Unchecked) != 1 {
			t.Errorf("without the permission, plan = %s; want userData unchecked", plan)
		}
	})
}

func TestATerraformPoolIsCreatedOnce(t *testing.T) {
	for name, more := range map[string]string{
		"autoscaled": "min_size: 1\nmax_size: 10\nautoscaling: true\nautohealing: true\ncontainer_runtime: containerd\n" +
			"labels: {team: web}\ntaints: [{key: k, value: v, effect: NoSchedule}]",
		"placed": "placement_group_id: fr-par-1/" + network,
	} {
		testkit.Run(t, name, func(t *testing.T) {
			w := newWorld(t)
			var spec kapsule.Pool
			file := "cluster_id: fr-par/" + w.cluster + "\nname: web\nversion: 1.35.3\nnode_type: DEV1-M\nsize: 3\n" + more
			testkit.Is(t, clusterkit.Decode(strings.NewReader(file), &spec), nil)
			for range 2 {
				testkit.Done(w.EnsurePool(t.Context(), spec, safely))(t)
			}
			if writes := testkit.Writes(w.srv); !slices.Equal(writes, []string{"CreatePool"}) {
				t.Errorf("sent %v", writes)
			}
		})
	}
}

func TestAPoolIsReplacedAtTheEndOfAnUpgradePath(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, o := newWorld(t), anyway
		spec := kapsule.Topology{Cluster: new(smallCluster("apps")), Pools: []kapsule.Pool{{Name: "web", NodeType: "DEV1-M", Size: new(1)}}}
		spec.Cluster.Version, o.AllowReplacement = "1.34", true
		w.cluster = testkit.Done(w.EnsureTopology(t.Context(), spec, o))(t)
		spec.Cluster.Version, spec.Pools[0].Version, spec.Pools[0].NodeType = "1.36", "1.36", "PRO2-S"
		testkit.Done(w.EnsureTopology(t.Context(), spec, o))(t)
		if pool := testkit.Must(w.FindPool(t.Context(), w.cluster, "web"))(t); pool.Version != "1.36.1" || pool.Spec.NodeType != "pro2_s" {
			t.Errorf("the pool is %s at %s; want pro2_s at 1.36.1", pool.Spec.NodeType, pool.Version)
		}
	})
}
