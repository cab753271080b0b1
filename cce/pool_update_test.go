package cce_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/huaweicloud/huaweicloud-sdk-go-v3/services/cce/v3/model"

	"github.com/clusterkit/clusterkit/cce"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

// obeyCount makes the fake a partner cloud, which does not know the flag that ignores an update's count.
func (w *world) obeyCount(t *testing.T, poolID, call string, x *testkit.Exchange) {
	t.Helper()
	if call == "UpdateNodePool" {
		var sent model.NodePoolUpdate
		testkit.Is(t, json.Unmarshal(x.Sent, &sent), nil)
		w.srv.SetSize(w.cluster, poolID, int(sent.Spec.InitialNodeCount))
	}
}

func TestAnUpdateKeepsNodesThatWereAddedFromOutside(t *testing.T) {
	for _, autoscaled := range []bool{false, true} {
		inWorld(t, func(t *testing.T, w *world) {
			id := w.srv.AddPool(w.cluster, "web", 3)
			testkit.Done(w.UpdateNodePool(t.Context(), w.cluster, id, cce.NodePool{ScallEnable: &autoscaled, MaxNodeCount: new(5)}, safely))(t)
			w.meddle = func(call string, x *testkit.Exchange) {
				if call == "ShowCluster" { // which comes between the read of the pool and the write
					w.srv.SetSize(w.cluster, id, 5)
				}
				w.obeyCount(t, id, call, x)
			}
			testkit.Done(w.UpdateNodePool(t.Context(), w.cluster, id, cce.NodePool{Name: "renamed"}, safely))(t)
			equal(t, "the nodes", len(w.nodeIDs(t, id)), 5)
			testkit.Says(t, w.sent["UpdateNodePool"], `"ignoreInitialNodeCount":true`)
		})
	}
}

// lagging has every read miss the next write for half a minute, and makes the two calls meanwhile.
func (w *world) lagging(t *testing.T, first, second func() (operation, error)) {
	t.Helper()
	w.srv.Inject(clustertest.Fault{Kind: clustertest.StaleRead})
	testkit.Must(first())(t)
	op := testkit.Must(second())(t)
	for range 6 {
		time.Sleep(5 * time.Second)
		testkit.Must(op.Poll(t.Context()))(t)
	}
	w.srv.ClearFaults()
	testkit.Done(op, nil)(t)
}

func TestAnUpdateDoesNotUndoTheClientsLastWrite(t *testing.T) {
	testkit.Run(t, "a resize", func(t *testing.T) {
		w := newWorld(t)
		id := w.srv.AddPool(w.cluster, "web", 3)
		w.meddle = func(call string, x *testkit.Exchange) { w.obeyCount(t, id, call, x) }
		w.lagging(t,
			func() (operation, error) { return w.ScaleNodePool(t.Context(), w.cluster, id, 5, manually) },
			func() (operation, error) {
				return w.UpdateNodePool(t.Context(), w.cluster, id, cce.NodePool{Name: "renamed"}, safely)
			})
		equal(t, "the nodes", len(w.nodeIDs(t, id)), 5)
	})
	testkit.Run(t, "a pool's bound", func(t *testing.T) {
		w := newWorld(t)
		id := w.srv.AddPool(w.cluster, "web", 3)
		update := func(spec cce.NodePool) func() (operation, error) {
			return func() (operation, error) { return w.UpdateNodePool(t.Context(), w.cluster, id, spec, safely) }
		}
		w.lagging(t, update(cce.NodePool{MaxNodeCount: new(9)}), update(cce.NodePool{Name: "renamed"}))
		equal(t, "the bound", *w.poolSpec(t, id).MaxNodeCount, 9)
	})
	testkit.Run(t, "a cluster's protection", func(t *testing.T) {
		w := newWorld(t)
		update := func(spec cce.Cluster) func() (operation, error) {
			return func() (operation, error) { return w.UpdateCluster(t.Context(), w.cluster, spec, safely) }
		}
		w.lagging(t, update(cce.Cluster{DeletionProtection: new(true)}), update(cce.Cluster{Alias: "other"}))
		equal(t, "the protection", *testkit.Must(w.GetCluster(t.Context(), w.cluster))(t).Spec.DeletionProtection, true)
	})
	testkit.Run(t, "a component's parameter", func(t *testing.T) {
		w := newWorld(t)
		set := func(name string) func() (operation, error) {
			return func() (operation, error) {
				return w.UpdateCluster(t.Context(), w.cluster, cce.Cluster{ComponentConfigurations: parameter("kube-scheduler", name)}, safely)
			}
		}
		w.lagging(t, set("first"), set("second"))
		testkit.Says(t, w.sent["UpdateNodePoolConfiguration"], "first", "second")
	})
	testkit.Run(t, "an add-on's version", func(t *testing.T) {
		w := newWorld(t)
		id := testkit.Must(w.FindAddon(t.Context(), w.cluster, "coredns"))(t).ID
		update := func(spec cce.Addon) func() (operation, error) {
			return func() (operation, error) { return w.UpdateAddon(t.Context(), w.cluster, id, spec, safely) }
		}
		w.lagging(t, update(cce.Addon{Version: "1.30.33"}), update(cce.Addon{Values: flatValues()}))
		testkit.Says(t, w.sent["UpdateAddonInstance"], `"version":"1.30.33"`)
		w.wrote(t, "UpdateAddonInstance", "UpdateAddonInstance")
	})
	testkit.Run(t, "how long logs are kept", func(t *testing.T) {
		w := newWorld(t)
		ensure := func(spec cce.LogConfig) func() (operation, error) {
			spec.ClusterID = w.cluster
			return func() (operation, error) { return w.EnsureLogConfig(t.Context(), spec, safely) }
		}
		w.lagging(t, ensure(cce.LogConfig{TTLInDays: new(30)}), ensure(cce.LogConfig{LogConfigs: []cce.LogConfigItem{{Name: "audit", Enable: new(true)}}}))
		equal(t, "the days", *testkit.Must(w.GetLogConfig(t.Context(), w.cluster))(t).Spec.TTLInDays, 30)
	})
}

func TestARefusalDoesNotEchoAScriptThatIsOnlySentBack(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		spec := smallPool(w.cluster, "web", 0)
		spec.ExtendParams = &cce.NodeExtendParams{Preinstall: new("login --token=made-up-token")}
		id := testkit.Done(w.CreateNodePool(t.Context(), spec))(t)
		w.meddle = func(call string, x *testkit.Exchange) {
			if call == "UpdateNodePool" {
				x.Status, x.Reply = http.StatusBadRequest, []byte(`{"errorCode":"CCE.01400001","message":"bad token made-up-token"}`)
			}
		}
		testkit.Says(t, fmt.Sprint(testkit.Outcome(w.UpdateNodePool(t.Context(), w.cluster, id, cce.NodePool{Name: "renamed"}, safely))(t)), "bad token [redacted]")
	})
}

func TestLabelsAndTagsAreWaitedForUnlessTheirPolicyIsToIgnore(t *testing.T) {
	some := map[string]string{"a": "b"}
	for _, tt := range []struct {
		spec  cce.NodePool
		stuck string
	}{
		{cce.NodePool{Labels: some}, "LabelSynchronizing"},
		{cce.NodePool{Labels: some, LabelPolicyOnExistingNodes: "ignore"}, ""},
		{cce.NodePool{Tags: some}, ""},
		{cce.NodePool{Tags: some, TagPolicyOnExistingNodes: "refresh"}, "UserTagsSynchronizing"},
	} {
		inWorld(t, func(t *testing.T, w *world) {
			w.srv.Pause()
			err := testkit.Outcome(w.UpdateNodePool(t.Context(), w.cluster, w.srv.AddPool(w.cluster, "web", 1), tt.spec, safely))(t)
			if tt.stuck == "" {
				testkit.Is(t, err, nil)
			} else {
				equal(t, "the code", failureOf(t, err).Code, tt.stuck)
			}
		})
	}
}
