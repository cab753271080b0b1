package kapsule_test

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/internal/testkit"
	"github.com/clusterkit/clusterkit/kapsule"
)

func TestPlanCluster(t *testing.T) {
	auto := &kapsule.ClusterAutoUpgrade{Enable: new(true)}
	for _, tt := range []struct {
		name string
		auto *kapsule.ClusterAutoUpgrade
		edit func(*kapsule.Cluster)
		want string
	}{
		{"the minor alone", nil, func(c *kapsule.Cluster) { c.Version = "1.35" }, ""},
		{"a patch that auto upgrade has passed", auto, func(c *kapsule.Cluster) { c.Version = "1.35.1" }, ""},
		{"that patch, as auto upgrade goes off", auto, func(c *kapsule.Cluster) {
			c.Version, c.AutoUpgrade = "1.35.1", &kapsule.ClusterAutoUpgrade{Enable: new(false)}
		}, "(needs replacement)\n  ~ autoUpgrade.enable: true -> false (in place)"},
		{"an older patch", nil, func(c *kapsule.Cluster) { c.Version = "1.35.1" }, "(needs replacement)"},
		{"an older minor", auto, func(c *kapsule.Cluster) { c.Version = "1.34" }, "(needs replacement)"},
		{"the next minor", nil, func(c *kapsule.Cluster) { c.Version = "1.36" }, "1.35.3 -> 1.36 (in place)"},
		{"an API server's flag", nil, func(c *kapsule.Cluster) { c.APIServerCertSANs = []string{"k8s.example.com"} }, "(disrupts)"},
		{"OIDC off, as it is", nil, func(c *kapsule.Cluster) { c.OpenIDConnectConfig = &kapsule.ClusterOpenIDConnectConfig{} }, ""},
		{"a duration in other units", nil, func(c *kapsule.Cluster) {
			c.AutoscalerConfig = &kapsule.ClusterAutoscalerConfig{ScaleDownUnneededTime: "600s"}
		}, ""},
		{"a prefixed network", nil, func(c *kapsule.Cluster) { c.PrivateNetworkID = "fr-par/" + network }, ""},
		{"a type on offer", nil, func(c *kapsule.Cluster) { c.Type = kapsule.TypeKapsuleDedicated8 }, "(disrupts)"},
		{"another network plug-in", nil, func(c *kapsule.Cluster) { c.CNI = kapsule.CNICalico }, "(needs replacement)"},
		{"a call's options", nil, func(c *kapsule.Cluster) { c.DeleteAdditionalResources, c.UpgradePools = new(true), new(true) }, ""},
	} {
		testkit.Run(t, tt.name, func(t *testing.T) {
			w, spec := newWorld(t), smallCluster("apps")
			spec.AutoUpgrade = tt.auto
			testkit.Done(w.CreateCluster(t.Context(), spec))(t)
			tt.edit(&spec)
			if plan := testkit.Must(w.PlanCluster(t.Context(), spec))(t); plan.Empty() != (tt.want == "") || !strings.Contains(plan.String(), tt.want) {
				t.Errorf("plan = %s; want %q", plan, tt.want)
			}
		})
	}
}

func TestClusterChangesGoInOneRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		spec := kapsule.Cluster{Description: new("x"), Tags: []string{"a"}, AutoUpgrade: &kapsule.ClusterAutoUpgrade{MaintenanceWindowStartHour: new(4)}}
		testkit.Done(w.UpdateCluster(t.Context(), w.cluster, spec, safely))(t)
		want := `{"description":"x","tags":["a"],"auto_upgrade":{"enable":null,"maintenance_window":{"start_hour":4,"day":"any"}}}`
		if !slices.Equal(w.bodies, []string{want}) {
			t.Errorf("sent %v; want %s", w.bodies, want)
		}
	})
}

func TestAMaintenanceDayKeepsTheHourThatWasJustSet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		update := func(window kapsule.ClusterAutoUpgrade) *clusterkit.Operation {
			return testkit.Must(w.UpdateCluster(t.Context(), w.cluster, kapsule.Cluster{AutoUpgrade: &window}, safely))(t)
		}
		w.srv.Inject(clustertest.Fault{Kind: clustertest.StaleRead})
		update(kapsule.ClusterAutoUpgrade{MaintenanceWindowStartHour: new(4)})
		w.srv.Settle()
		time.Sleep(30 * time.Second)
		op := update(kapsule.ClusterAutoUpgrade{MaintenanceWindowDay: "monday"})
		w.srv.ClearFaults()
		testkit.Done(op, nil)(t)
		testkit.Says(t, w.lastWrite(), `{"start_hour":4,"day":"monday"}`)
	})
}

func TestUnknownVersionSendsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		_, err := w.UpdateCluster(t.Context(), w.cluster, kapsule.Cluster{Version: "1.99", Tags: []string{"a"}}, safely)
		if !errors.Is(err, clusterkit.ErrInvalid) || !strings.Contains(err.Error(), "1.36.1") || len(w.bodies) > 0 {
			t.Errorf("%v after %v; want ErrInvalid with the versions on offer, and no write", err, w.bodies)
		}
	})
}

func TestDeleteClusterKeepsVolumesUnlessAsked(t *testing.T) {
	for want, o := range map[string]kapsule.DeleteClusterOptions{"false": {}, "true": {DeleteAdditionalResources: true}} {
		testkit.Run(t, want, func(t *testing.T) {
			w, spec := newWorld(t), smallCluster("apps")
			spec.DeleteAdditionalResources = new(true)
			testkit.Done(w.DeleteCluster(t.Context(), testkit.Done(w.CreateCluster(t.Context(), spec))(t), o))(t)
			if got := w.lastWrite(); got != "with_additional_resources="+want {
				t.Errorf("sent %s", got)
			}
		})
	}
}

func TestClusterNames(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		testkit.Done(w.CreateCluster(t.Context(), smallCluster("apps-2")))(t)
		id := testkit.Done(w.CreateCluster(t.Context(), smallCluster("apps")))(t)
		if found := testkit.Must(w.FindCluster(t.Context(), "apps"))(t); found.ID != id || found.State != "pool_required" {
			t.Errorf("found %s, %s; want %s, pool_required", found.ID, found.State, id)
		}
		testkit.Is(t, testkit.Outcome(w.CreateCluster(t.Context(), smallCluster("apps")))(t), clusterkit.ErrExists)

		twin := map[string]string{"name": "apps", "version": "1.35.3", "cni": "cilium", "private_network_id": network}
		testkit.Is(t, w.Do(t.Context(), clusterkit.Request{Method: http.MethodPost, Path: "/k8s/v1/regions/fr-par/clusters", Body: twin}, nil), clusterkit.ErrExists)
	})
}

func TestCatalog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, ctx := newWorld(t), t.Context()
		upgrades := testkit.Must(w.ListVersions(ctx, kapsule.ListVersionsOptions{ClusterID: w.cluster}))(t)
		all := testkit.Must(w.ListClusterTypes(ctx, kapsule.ListClusterTypesOptions{}))(t)
		larger := testkit.Must(w.ListClusterTypes(ctx, kapsule.ListClusterTypesOptions{ClusterID: w.cluster}))(t)
		if len(upgrades) != 1 || upgrades[0].Name != "1.36.1" || len(all) != 8 || len(larger) != 2 || larger[0].Commitment.Hours() != 720 {
			t.Errorf("upgrades %v, %d types, of which %v", upgrades, len(all), larger)
		}
	})
}

func TestACL(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		ensure := func(o clusterkit.ApplyOptions, closed bool, rules []kapsule.ACLRule) error {
			return testkit.Outcome(w.EnsureACL(t.Context(), kapsule.ACL{ClusterID: "fr-par/" + w.cluster, ACLRules: rules, NoIPAllowed: closed}, o))(t)
		}
		office, vpn, scaleway := kapsule.ACLRule{IP: "203.0.113.0/26"}, kapsule.ACLRule{IP: "198.51.100.17"}, kapsule.ACLRule{ScalewayRanges: true}
		for i, step := range []struct{ got, want error }{
			{ensure(anyway, false, nil), nil},
			{ensure(anyway, false, []kapsule.ACLRule{}), clusterkit.ErrInvalid},
			{ensure(safely, true, nil), clusterkit.ErrNotAllowed},
			{ensure(safely, false, []kapsule.ACLRule{office}), clusterkit.ErrNotAllowed},
		} {
			if !errors.Is(step.got, step.want) || len(w.bodies) > 0 {
				t.Fatalf("step %d: %v after %v; want %v and no write", i, step.got, w.bodies, step.want)
			}
		}
		testkit.Is(t, ensure(anyway, false, []kapsule.ACLRule{office, scaleway}), nil)
		testkit.Is(t, ensure(safely, false, []kapsule.ACLRule{office, scaleway, vpn}), nil) // it only widens
		testkit.Is(t, ensure(safely, false, []kapsule.ACLRule{vpn, office, scaleway}), nil)
		if len(w.bodies) != 2 {
			t.Errorf("sent %v; want no write for the same rules in another order", w.bodies)
		}
		testkit.Is(t, ensure(anyway, true, nil), nil)
		if got := testkit.Must(w.GetACL(t.Context(), w.cluster))(t).Spec; !got.NoIPAllowed || got.ACLRules != nil {
			t.Errorf("closed, the ACL reads %+v", got)
		}
	})
}

func TestPrivateIPsAreReadOnRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		id := w.srv.AddPool(w.cluster, "web", 2)
		if w.nodes(t, id); testkit.Count(w.srv, "ListIPs") > 0 {
			t.Error("IPAM was asked unbidden")
		}
		nodes := testkit.Must(w.ListNodes(t.Context(), w.cluster, kapsule.ListNodesOptions{PrivateIPs: true}))(t)
		if ips := nodes[1].PrivateIPs; len(ips) != 2 || ips[0].String() != "172.16.0.2" || !ips[1].Is6() {
			t.Errorf("addresses = %v; want 172.16.0.2 and one of IPv6", ips)
		}
	})
}
