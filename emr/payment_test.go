package emr_test

import (
	"bytes"
	"context"
	"errors"
	"testing"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/emr"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

func TestConversion(t *testing.T) {
	subscribed := func(w *world) emr.NodeGroup {
		spec := w.group("web", 1)
		spec.PaymentType, spec.SubscriptionConfig = emr.Subscription, monthly()
		return spec
	}
	run(t, "a lost reply, and a restart with the token at every poll, buy once", func(t *testing.T, w *world) {
		w.srv.AddPool(w.cluster, "web", 1)
		w.srv.Inject(clustertest.Fault{Kind: clustertest.LoseReply, Writes: true})
		for st := (clusterkit.Status{}); !st.Done; time.Sleep(20 * time.Second) {
			st = testkit.Must(w.newClient(t).EnsureNodeGroup(t.Context(), subscribed(w), resuming(st.Token)))(t).Status()
		}
		w.wrote(t, "UpdateNodeGroupPaymentType")
	})
	run(t, "an order alone, or the cluster's type, converts no TASK group", func(t *testing.T, w *world) {
		id := w.srv.AddPool(w.cluster, "web", 1)
		groups := []emr.NodeGroup{{NodeGroupName: "web", SubscriptionConfig: monthly()}}
		testkit.Is(t, w.update(t, emr.Cluster{SubscriptionConfig: monthly(), NodeGroups: groups}), nil)
		w.wrote(t)
		testkit.Is(t, w.update(t, emr.Cluster{PaymentType: emr.Subscription, SubscriptionConfig: monthly(), NodeGroups: groups}), nil)
		if got := testkit.Must(w.GetNodeGroup(t.Context(), w.cluster, id))(t).Spec.PaymentType; got != emr.PayAsYouGo {
			t.Errorf("the group is %s", got)
		}
	})
	run(t, "a type that is not reported is not bought again", func(t *testing.T, w *world) {
		testkit.Done(w.CreateNodeGroup(t.Context(), subscribed(w)))(t)
		cluster := emr.Cluster{PaymentType: emr.Subscription, SubscriptionConfig: monthly()}
		testkit.Is(t, w.update(t, cluster), nil)
		w.meddle = func(_ string, x *testkit.Exchange) {
			x.Reply = bytes.ReplaceAll(x.Reply, []byte(`"PaymentType"`), []byte(`"Other"`))
		}
		equal(t, "the unchecked", changes(testkit.Must(w.PlanNodeGroup(t.Context(), subscribed(w)))(t).Unchecked), "paymentType: needs replacement")
		testkit.Done(w.EnsureNodeGroup(t.Context(), subscribed(w), safely))(t)
		testkit.Is(t, w.update(t, cluster), nil)
		w.wrote(t, "CreateNodeGroup", "IncreaseNodes", "UpdateClusterPaymentType")
	})
	run(t, "a group that went with its cluster is not bought again while its list lags", func(t *testing.T, w *world) {
		testkit.Is(t, w.update(t, emr.Cluster{PaymentType: emr.Subscription, SubscriptionConfig: monthly()}), nil)
		master := testkit.Must(w.FindNodeGroup(t.Context(), w.cluster, "master"))(t).Spec
		w.meddle = func(action string, x *testkit.Exchange) {
			if action == "ListNodeGroups" {
				x.Reply = bytes.ReplaceAll(x.Reply, []byte(`"Subscription"`), []byte(`"PayAsYouGo"`))
			}
		}
		err := testkit.Outcome(w.EnsureNodeGroup(t.Context(), master, safely))(t)
		w.wrote(t, "UpdateClusterPaymentType")
		testkit.Is(t, err, nil)
	})
	run(t, "without a term, nothing is sent", func(t *testing.T, w *world) {
		w.srv.AddPool(w.cluster, "web", 1)
		spec := w.group("web", 2)
		spec.PaymentType = emr.Subscription
		equal(t, "the faults", testkit.Fields(testkit.Outcome(w.EnsureNodeGroup(t.Context(), spec, safely))(t)), "subscriptionConfig")
		w.wrote(t)
	})
	run(t, "an unpaid order is waited for, not failed so that it is placed again", func(t *testing.T, w *world) {
		w.srv.AddPool(w.cluster, "web", 1)
		spec := subscribed(w)
		spec.SubscriptionConfig.AutoPayOrder = new(false)
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		testkit.Is(t, testkit.Must(w.EnsureNodeGroup(ctx, spec, safely))(t).Wait(ctx), context.DeadlineExceeded)
		w.wrote(t, "UpdateNodeGroupPaymentType")
	})
}

func TestGroupsInheritTheOrderOfAPartialSpec(t *testing.T) {
	run(t, "and not the term on which the cluster was bought", func(t *testing.T, w *world) {
		years := &emr.SubscriptionConfig{PaymentDuration: new(36), PaymentDurationUnit: "Month"}
		testkit.Is(t, w.update(t, emr.Cluster{PaymentType: emr.Subscription, SubscriptionConfig: years, NodeGroups: []emr.NodeGroup{smallGroup("core", emr.GroupCore, 2)}}), nil)
		testkit.Is(t, w.update(t, emr.Cluster{SubscriptionConfig: monthly(), NodeGroups: []emr.NodeGroup{{NodeGroupName: "core", NodeCount: new(3)}}}), nil)
		equal(t, "the terms", w.values("IncreaseNodes", "PaymentDuration"), "36", "3")
	})
}

func TestSubscriptionGroupCannotShrink(t *testing.T) {
	run(t, "by any call", func(t *testing.T, w *world) {
		spec := w.group("web", 2)
		spec.PaymentType, spec.SubscriptionConfig = emr.Subscription, monthly()
		id := testkit.Done(w.CreateNodeGroup(t.Context(), spec))(t)
		spec.NodeCount = new(1)
		equal(t, "the changes", changes(testkit.Must(w.PlanNodeGroup(t.Context(), spec))(t).Changes), "nodeCount: needs replacement")
		node := testkit.Must(w.Scaler().Nodes(t.Context(), w.cluster, id))(t)[0].ID
		for _, err := range []error{
			testkit.Outcome(w.ScaleNodeGroup(t.Context(), w.cluster, id, 1, manually))(t),
			testkit.Outcome(w.RemoveNodes(t.Context(), w.cluster, id, []string{node}, clusterkit.RemoveOptions{}))(t),
			testkit.Outcome(w.DeleteNodeGroup(t.Context(), w.cluster, id, emr.DeleteNodeGroupOptions{}))(t),
		} {
			testkit.Is(t, err, errors.ErrUnsupported)
		}
		if w.wrote(t, "CreateNodeGroup", "IncreaseNodes"); w.pool(t, id).CanShrink {
			t.Error("the pool says that it can shrink")
		}
	})
}
