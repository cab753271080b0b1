package cce_test

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/cce"
	"github.com/clusterkit/clusterkit/internal/testkit"
	"github.com/clusterkit/clusterkit/internal/testkit/conformance"
)

var replacing = clusterkit.ApplyOptions{AllowReplacement: true}

func TestASuccessorKeepsItsZonesAndSettings(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		spec := threeZones(w.cluster, 6)
		spec.Tags, spec.WaitPostInstallFinish, spec.ExtendParams = map[string]string{"a": "b"}, new(true), &cce.NodeExtendParams{MaxPods: new(32), KubeReservedMem: new(512), Preinstall: new("echo hi")}
		testkit.Done(w.CreateNodePool(t.Context(), spec))(t)
		bigger := cce.NodePool{ClusterID: w.cluster, Name: "web", FlavorID: "m7.large.8", Tags: spec.Tags}
		got := w.poolSpec(t, testkit.Done(w.EnsureNodePool(t.Context(), bigger, replacing))(t))
		equal(t, "the successor", []any{got.Name, w.spread(t), *got.WaitPostInstallFinish, *got.ExtendParams.Preinstall, *got.ExtendParams.MaxPods},
			[]any{"web-ck1", [3]int{2, 2, 2}, true, "echo hi", 110})
		equal(t, "the reserved memory, and the tags", []any{got.ExtendParams.KubeReservedMem == nil, slices.Sorted(maps.Keys(got.Tags))}, []any{true, []string{"a", "clusterkit-rollout"}})
		testkit.Is(t, conformance.InLine(w.PlanNodePool(t.Context(), bigger)), nil)
	})
}

func TestARolloutIsRefusedBeforeItsFirstWrite(t *testing.T) {
	type pool = cce.NodePool
	same := func(*pool) {}
	prepaid := func(p *pool) { p.ChargingMode, p.PeriodUnit, p.Period = cce.PrePaid, "month", new(1) }
	for name, tt := range map[string]struct {
		old, next func(*pool)
		reply     [3]string // of which calls, from, to
		want      error
	}{
		"prepaid nodes":       {old: prepaid, next: func(p *pool) { p.ChargingMode = cce.PostPaid }, want: errors.ErrUnsupported},
		"a prepaid successor": {old: same, next: prepaid, want: errors.ErrUnsupported},
		"an attached node":    {same, same, [3]string{"ListNodes", `"spec":{`, `"spec":{"isStatic":true,`}, errors.ErrUnsupported},
		"a password":          {old: func(p *pool) { p.KeyPair, p.Password = "", clusterkit.NewSecret("Some-Passw0rd") }, next: same, want: clusterkit.ErrInvalid},
		"another zone":        {old: same, next: func(p *pool) { p.AvailabilityZone = "cn-north-4b" }, want: clusterkit.ErrNotAllowed},
		"a random zone":       {old: func(p *pool) { p.AvailabilityZone = "random" }, next: same, want: clusterkit.ErrNotAllowed},
		"local disks":         {old: func(p *pool) { p.FlavorID, p.DataVolumes = "ir7.xlarge.4", nil }, next: func(p *pool) { p.DataVolumes = []cce.Volume{disk(100)} }, want: clusterkit.ErrNotAllowed},
		"the account's quota": {same, same, [3]string{"ShowServerLimits", "-1", "1"}, clusterkit.ErrQuota},
		"the cluster's limit": {old: same, next: func(p *pool) { p.InitialNodeCount = new(900) }, want: clusterkit.ErrQuota},
		"a group that autoscales": {old: func(p *pool) {
			p.ExtensionScaleGroups = []cce.ExtensionScaleGroup{group("b", "cn-north-4b")}
			p.ExtensionScaleGroups[0].Spec.Autoscaling = &cce.ScaleGroupAutoscaling{Enable: new(true)}
		}, next: same, want: errors.ErrUnsupported},
	} {
		testkit.Run(t, name, func(t *testing.T) {
			w := newWorld(t)
			old, next := smallPool(w.cluster, "web", 1), pool{ClusterID: w.cluster, Name: "web", FlavorID: "m7.large.8"}
			tt.old(&old)
			tt.next(&next)
			testkit.Done(w.CreateNodePool(t.Context(), old))(t)
			before := testkit.Writes(w.srv)
			w.rewriting(tt.reply[0], tt.reply[1], tt.reply[2])
			testkit.Is(t, testkit.Outcome(w.EnsureNodePool(t.Context(), next, replacing))(t), tt.want)
			w.wrote(t, before...)
		})
	}
}

func TestAGroupsAutoscalingComesAtTheEndOfARollout(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		spec := threeZones(w.cluster, 3)
		testkit.Done(w.CreateNodePool(t.Context(), spec))(t)
		spec.FlavorID, spec.ExtensionScaleGroups[0].Spec.Autoscaling = "m7.large.8", &cce.ScaleGroupAutoscaling{Enable: new(true)}
		testkit.Done(w.EnsureNodePool(t.Context(), spec, replacing))(t)
		equal(t, "the successor was made with autoscaling", strings.Contains(w.sent["CreateNodePool"], `"enable":true`), false)
		testkit.Is(t, conformance.InLine(w.PlanNodePool(t.Context(), spec)), nil)
	})
}

func TestARolloutDoesWithoutTheQuota(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.srv.AddPool(w.cluster, "web", 1)
		spec := cce.NodePool{ClusterID: w.cluster, Name: "web", FlavorID: "m7.large.8"}
		cfg := w.srv.Config() // its transport answers in memory for any host
		cfg.Endpoint, cfg.ComputeEndpoint = "https://fake.invalid", ""
		testkit.Done(testkit.Must(cce.New(cfg))(t).EnsureNodePool(t.Context(), spec, replacing))(t)
		equal(t, "the reads of the quota beside an Endpoint", testkit.Count(w.srv, "ShowServerLimits"), 0)

		w.meddle = func(call string, x *testkit.Exchange) {
			if call == "ShowServerLimits" {
				x.Status, x.Reply = http.StatusForbidden, []byte(`{"error":{"code":"MadeUp","message":"not allowed"}}`)
			}
		}
		spec.FlavorID = "c7.2xlarge.2"
		testkit.Done(w.EnsureNodePool(t.Context(), spec, replacing))(t)
		equal(t, "the quota was asked for", testkit.Count(w.srv, "ShowServerLimits") > 0, true)

		w.rewriting("ShowServerLimits", "-1", "0")
		spec.FlavorID = "c7.xlarge.2"
		testkit.Done(w.EnsureNodePool(t.Context(), spec, replacing))(t)
	})
}

func TestAPlanWarnsThatTheMarkMayNotFit(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.srv.AddPool(w.cluster, "web", 1)
		spec := cce.NodePool{ClusterID: w.cluster, Name: "web", FlavorID: "m7.large.8", Tags: map[string]string{}}
		for _, key := range "abcdefgh" {
			spec.Tags[string(key)] = ""
		}
		testkit.Says(t, testkit.Must(w.PlanNodePool(t.Context(), spec))(t).String(), "the successor has 9 tags")
	})
}
