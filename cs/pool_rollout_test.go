package cs_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/cs"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

var replacing = clusterkit.ApplyOptions{AllowReplacement: true, Rollout: clusterkit.Rollout{Outdated: true}}

func (w *world) poolNames(t *testing.T) (names []string) {
	t.Helper()
	for _, p := range testkit.Must(w.Scaler().Pools(t.Context(), w.cluster))(t) {
		names = append(names, p.Name)
	}
	return slices.Sorted(slices.Values(names))
}

// rewrite replaces text in the replies to the actions with this prefix.
func (w *world) rewrite(prefix, from, to string) {
	w.meddle = func(x *testkit.Exchange) {
		if strings.HasPrefix(action(x), prefix) {
			x.Reply = []byte(strings.ReplaceAll(string(x.Reply), from, to))
		}
	}
}

func TestARolloutIsRefusedBeforeItWrites(t *testing.T) {
	asIs := func(*cs.NodePool) {}
	prepaid := func(p *cs.NodePool) { p.InstanceChargeType, p.Period = "PrePaid", new(1) }
	for _, tt := range []struct {
		name         string
		old, next    func(*cs.NodePool)
		quota, limit string
		want         error
		says         string
	}{
		{name: "prepaid nodes", old: prepaid, next: asIs, want: errors.ErrUnsupported, says: "prepaid"},
		{name: "a prepaid successor", old: asIs, next: prepaid, want: errors.ErrUnsupported, says: "prepaid"},
		{
			name: "a password that is not repeated", old: func(p *cs.NodePool) { p.Password = clusterkit.NewSecret("Abcdef-123") }, next: asIs,
			want: clusterkit.ErrInvalid, says: "password",
		},
		{
			name: "leaving a zone", old: asIs, next: func(p *cs.NodePool) { p.VSwitchIDs = []string{"vsw-far"} },
			want: clusterkit.ErrNotAllowed, says: "zone",
		},
		{
			name: "local disks", old: func(p *cs.NodePool) { p.InstanceTypes = []string{"ecs.i4.xlarge"} }, next: asIs,
			want: clusterkit.ErrNotAllowed, says: "disks",
		},
		{name: "no room for a pool", old: asIs, next: asIs, quota: `"cluster_nodepool_quota":500`, limit: `"cluster_nodepool_quota":1`, want: clusterkit.ErrQuota, says: "pool 2"},
		{name: "no room for a node", old: asIs, next: asIs, quota: `"node_quota":`, limit: `"node_quota":2,"was":`, want: clusterkit.ErrQuota, says: "MaxSurge"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				w.srv.SetZone("vsw-far", "cn-hangzhou-k")
				old, next := sizedPool(w.cluster, "web", 2), sizedPool(w.cluster, "web", 2)
				next.InstanceTypes = []string{"ecs.c7.xlarge"}
				tt.old(&old)
				tt.next(&next)
				testkit.Done(w.CreateNodePool(t.Context(), old))(t)
				w.bodies = nil
				w.rewrite("DescribeUserQuota", tt.quota, tt.limit)
				err := testkit.Outcome(w.EnsureNodePool(t.Context(), next, replacing))(t)
				if !errors.Is(err, tt.want) || !strings.Contains(err.Error(), tt.says) {
					t.Errorf("error = %v; want %v, about %q", err, tt.want, tt.says)
				}
				w.wrote(t)
			})
		})
	}
}

func TestAPoolWithAnAttachedInstanceIsNotRolled(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		id := w.srv.AddPool(w.cluster, "web", 1)
		testkit.Done(w.AttachInstances(t.Context(), w.cluster, id, []string{"i-mine"}, cs.AttachInstancesOptions{}))(t)
		next := smallPool(w.cluster, "web")
		next.InstanceTypes = []string{"ecs.c7.xlarge"}
		if err := testkit.Outcome(w.EnsureNodePool(t.Context(), next, replacing))(t); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("error = %v; want ErrUnsupported", err)
		}
	})
}

func TestASuccessorInheritsWhatTheSpecLeavesUnset(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		old := sizedPool(w.cluster, "web", 2)
		old.KeyName, old.Tags, old.Labels = "ops", map[string]string{"team": "a"}, []cs.Label{{Key: "tier", Value: "web"}}
		old.KubeletConfiguration, old.ContainerdConfig = &cs.KubeletConfiguration{MaxPods: new(64)}, &cs.ContainerdConfig{MaxConcurrentDownloads: new(5)}
		old.ScalingConfig = &cs.ScalingConfig{Enable: new(false), MaxSize: new(9)}
		testkit.Done(w.CreateNodePool(t.Context(), old))(t)

		w.bodies = nil
		next := cs.NodePool{ClusterID: w.cluster, NodePoolName: "web", InstanceTypes: []string{"ecs.c7.xlarge"}, VSwitchIDs: []string{"vsw-same-zone"}}
		testkit.Done(w.EnsureNodePool(t.Context(), next, replacing))(t)
		if names := w.poolNames(t); !slices.Equal(names, []string{"web-ck1"}) {
			t.Fatalf("the pools are %v; want web-ck1", names)
		}
		old.InstanceTypes, old.VSwitchIDs = next.InstanceTypes, next.VSwitchIDs
		if plan := testkit.Must(w.PlanNodePool(t.Context(), old))(t); !plan.Empty() {
			t.Errorf("the successor differs: %s", plan)
		}
		if drained := strings.Count(strings.Join(w.bodies, "\n"), "drain_node=true"); drained != 2 {
			t.Errorf("%d removals had ACK drain; want one for each node:\n%q", drained, w.bodies)
		}
	})
}
