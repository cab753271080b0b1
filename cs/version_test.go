package cs_test

import (
	"slices"
	"testing"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/cs"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

func TestVersionsAndUpgradesAreListed(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		all, creatable := testkit.Must(w.ListVersions(t.Context(), cs.ListVersionsOptions{}))(t), testkit.Must(w.ListVersions(t.Context(), cs.ListVersionsOptions{Creatable: true}))(t)
		if len(all) != 5 || all[4].Creatable || !slices.Equal(all[:4], creatable) {
			t.Errorf("the versions are %v, of which %v are creatable", all, creatable)
		}
		if got := testkit.Must(w.ListVersions(t.Context(), cs.ListVersionsOptions{ClusterID: w.cluster}))(t); len(got) != 1 || got[0].Name != nextVersion || !slices.Contains(all, got[0]) {
			t.Errorf("the upgrades are %v", got)
		}
	})
}

func TestTwoMinorsAheadIsRefusedBeforeAnyWrite(t *testing.T) {
	for _, denied := range []string{"", "DescribeKubernetesVersionMetadata"} {
		inWorld(t, func(t *testing.T, w *world) {
			spec := cs.Cluster{Name: w.clusterInfo(t).Spec.Name, Version: "1.34", Tags: map[string]string{"a": "b"}}
			w.deny(denied)
			_, err := w.PlanCluster(t.Context(), spec)
			testkit.Is(t, err, clusterkit.ErrNotAllowed)
			testkit.Is(t, testkit.Outcome(w.EnsureCluster(t.Context(), spec, anyway))(t), clusterkit.ErrNotAllowed)
			testkit.Is(t, testkit.Outcome(w.UpgradeCluster(t.Context(), w.cluster, "1.34", cs.UpgradeClusterOptions{}))(t), clusterkit.ErrNotAllowed)
			w.wrote(t)
		})
	}
}

func TestAFailedPreCheckStopsEveryWrite(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		id, spec := w.srv.AddPool(w.cluster, "web", 1), cs.Cluster{Version: "1.33", Tags: map[string]string{"a": "b"}}
		testkit.Is(t, w.updateCluster(t, spec, safely), clusterkit.ErrNotAllowed) // the API server restarts
		w.srv.FailChecks(w.cluster, "a deprecated API is in use")
		testkit.Says(t, failure(t, w.updateCluster(t, spec, anyway)).Message, "pre-check", "a deprecated API")
		w.wrote(t, `{"type":"MasterUpgrade"}`)

		w.srv.FailChecks(w.cluster, "")
		w.deny("RunClusterCheck") // which does not stop an upgrade
		testkit.Done(w.UpgradeCluster(t.Context(), w.cluster, "1.33", cs.UpgradeClusterOptions{}))(t)
		w.deny()
		w.bodies = nil

		w.srv.FailChecks(w.cluster, "a disk is full")
		err := testkit.Outcome(w.UpgradeNodePool(t.Context(), w.cluster, id, "1.33", cs.UpgradeNodePoolOptions{RuntimeVersion: "2.1.1"}))(t)
		testkit.Says(t, failure(t, err).Message, "a disk is full")
		w.wrote(t, `{"target":"`+id+`","type":"NodePoolUpgrade"}`)
		before := w.pool(t, id).Version
		w.srv.FailChecks(w.cluster, "")
		testkit.Done(w.UpgradeNodePool(t.Context(), w.cluster, id, "", cs.UpgradeNodePoolOptions{}))(t)
		if after := w.pool(t, id).Version; before != "1.32.1-aliyun.1" || after != nextVersion {
			t.Errorf("the pool went from %s to %s", before, after)
		}
	})
}
