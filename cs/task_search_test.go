package cs_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/cs"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

// These tests are of calls that meet a task which they did not start.

func TestAnUpgradeJoinsOnlyOneThatDoesItsWork(t *testing.T) {
	inPlace, wiping := cs.UpgradeNodePoolOptions{}, cs.UpgradeNodePoolOptions{ReplaceSystemDisks: true}
	runtime := cs.UpgradeNodePoolOptions{RuntimeVersion: "2.1.1"}
	for name, tt := range map[string]struct {
		template       cs.NodePool // given to the pool beforehand
		untold         string      // a key that ACK leaves out
		running, asked cs.UpgradeNodePoolOptions
		sends          string // in its own upgrade, if it needs one
	}{
		"the same kubelet":           {running: inPlace, asked: inPlace},
		"the same new image":         {template: cs.NodePool{ImageID: "m-new"}, running: wiping, asked: wiping},
		"an image, with no results":  {template: cs.NodePool{ImageID: "m-new"}, untold: "task_result", running: wiping, asked: wiping},
		"new disks, the old image":   {running: inPlace, asked: wiping, sends: `"use_replace":true`},
		"new disks, a new image":     {template: cs.NodePool{ImageID: "m-new"}, running: inPlace, asked: wiping, sends: `"image_id":"m-new"`},
		"a runtime":                  {template: cs.NodePool{RuntimeVersion: "2.1.1"}, running: inPlace, asked: runtime, sends: `"runtime_version":"2.1.1"`},
		"a kubelet, with no version": {untold: "node_components", running: runtime, template: cs.NodePool{RuntimeVersion: "2.1.1"}, asked: cs.UpgradeNodePoolOptions{SkipPreCheck: true}, sends: `"kubernetes_version"`},
		"a kubelet, with no results": {untold: "task_result", running: inPlace, asked: inPlace, sends: `"kubernetes_version"`},
	} {
		testkit.Run(t, name, func(t *testing.T) {
			w := newWorld(t)
			id := w.srv.AddPool(w.cluster, "web", 2)
			testkit.Is(t, w.update(t, id, tt.template, safely), nil)
			w.rewrite("Describe", `"`+tt.untold+`":`, `"untold":`)
			testkit.Must(w.newClient(t).UpgradeNodePool(t.Context(), w.cluster, id, "", tt.running))(t)
			w.bodies = nil

			op := testkit.Must(w.UpgradeNodePool(t.Context(), w.cluster, id, "", tt.asked))(t)
			testkit.Done(w.newClient(t).Resume(op.Status().Token))(t)
			if tt.sends == "" {
				w.wrote(t)
			} else if len(w.bodies) != 1 || !strings.Contains(w.bodies[0], tt.sends) {
				t.Errorf("sent %q; want one upgrade with %s", w.bodies, tt.sends)
			}
		})
	}
}

func TestAnUpgradeThatFollowsAShorterOneIsWaitedFor(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		id := w.srv.AddPool(w.cluster, "web", 2)
		testkit.Done(w.UpgradeCluster(t.Context(), w.cluster, "1.33", cs.UpgradeClusterOptions{}))(t)
		testkit.Must(w.newClient(t).UpgradeNodePool(t.Context(), w.cluster, id, olderVersion, cs.UpgradeNodePoolOptions{}))(t)
		op := testkit.Must(w.UpgradeNodePool(t.Context(), w.cluster, id, "", cs.UpgradeNodePoolOptions{SkipPreCheck: true}))(t)
		time.Sleep(10 * time.Minute)
		w.srv.Inject(clustertest.Fault{Call: "UpgradeClusterNodepool", Kind: clustertest.LoseReply})
		testkit.Must(op.Poll(t.Context()))(t)
		testkit.Done(w.newClient(t).CancelTask(t.Context(), w.cluster, w.task(t, cs.TaskRunning)))(t) // after one node, which gives the pool its version
		testkit.Says(t, failure(t, op.Wait(t.Context())).Code, cs.TaskCanceled)
	})
}

func TestATaskOfOtherNodesDoesNotPassForALostOne(t *testing.T) {
	for name, call := range map[string]func(ctx context.Context, c client, clusterID, poolID string, node cs.NodeInfo) (operation, error){
		"repair": func(ctx context.Context, c client, clusterID, poolID string, node cs.NodeInfo) (operation, error) {
			return c.RepairNodes(ctx, clusterID, poolID, []string{node.ID}, cs.RepairNodesOptions{})
		},
		"upgradePolicy": func(ctx context.Context, c client, clusterID, poolID string, node cs.NodeInfo) (operation, error) {
			return c.UpdateNodePool(ctx, clusterID, poolID, cs.NodePool{
				UpgradePolicy: &cs.UpgradePolicy{KubernetesVersion: olderVersion}, RollingPolicy: &cs.RollingPolicy{NodeNames: []string{node.Name}},
			}, anyway)
		},
		"upgrade": func(ctx context.Context, c client, clusterID, poolID string, node cs.NodeInfo) (operation, error) {
			return c.UpgradeNodePool(ctx, clusterID, poolID, "", cs.UpgradeNodePoolOptions{NodeIDs: []string{node.ID}})
		},
	} {
		testkit.Run(t, name, func(t *testing.T) {
			w := newWorld(t)
			id := w.srv.AddPool(w.cluster, "web", 2)
			nodes := testkit.Must(w.ListNodes(t.Context(), w.cluster, cs.ListNodesOptions{}))(t)
			w.srv.Inject(clustertest.Fault{Kind: clustertest.ServerError, Writes: true, Times: 1})
			lost := testkit.Must(call(t.Context(), w.Client, w.cluster, id, nodes[0]))(t)
			testkit.Must(call(t.Context(), w.newClient(t), w.cluster, id, nodes[1]))(t)

			testkit.Must(lost.Poll(t.Context()))(t)
			journal := clusterkit.Journal{Token: lost.Status().Token, Save: func(context.Context, string) error { return nil }}
			err := journal.Start(t.Context(), func(ctx context.Context) (operation, error) {
				return call(ctx, w.newClient(t), w.cluster, id, nodes[0])
			}).Wait(t.Context())
			testkit.Is(t, err, clusterkit.ErrOutcomeUnknown)
			testkit.Says(t, err.Error(), nodes[0].ID)
		})
	}
}

func TestAConfigurationThatStoppedHalfwayIsStillDue(t *testing.T) {
	for name, change := range map[string]func(*cs.NodePool){
		"kubelet":    func(p *cs.NodePool) { p.KubeletConfiguration = &cs.KubeletConfiguration{MaxPods: new(64)} },
		"containerd": func(p *cs.NodePool) { p.ContainerdConfig = &cs.ContainerdConfig{LimitCore: new(0)} },
	} {
		testkit.Run(t, name, func(t *testing.T) {
			w := newWorld(t)
			spec, other := sizedPool(w.cluster, "web", 3), sizedPool(w.cluster, "other", 1)
			w.create(t, spec)
			change(&other)
			w.create(t, other)
			w.srv.Settle()
			change(&spec)
			spec.RollingPolicy = &cs.RollingPolicy{MaxParallelism: new(1)}
			op := testkit.Must(w.EnsureNodePool(t.Context(), spec, anyway))(t)
			testkit.Done(w.CancelTask(t.Context(), w.cluster, op.Status().TaskID))(t)
			_ = failure(t, op.Wait(t.Context()))
			w.bodies = nil

			_ = failure(t, testkit.Outcome(w.EnsureNodePool(t.Context(), spec, resuming(op.Status().Token)))(t))
			testkit.Is(t, testkit.Outcome(w.EnsureNodePool(t.Context(), spec, safely))(t), clusterkit.ErrNotAllowed)
			testkit.Done(w.EnsureNodePool(t.Context(), other, safely))(t)
			w.wrote(t)
			testkit.Done(w.EnsureNodePool(t.Context(), spec, anyway))(t)
			testkit.Done(w.EnsureNodePool(t.Context(), spec, safely))(t)
			if len(w.bodies) != 1 {
				t.Errorf("sent %q; want the configuration once more", w.bodies)
			}
		})
	}
}

func TestAPausedTaskHoldsUpNoWaitInSilence(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		held, other := w.srv.AddPool(w.cluster, "held", 2), w.srv.AddPool(w.cluster, "other", 1)
		canary := cs.UpgradeNodePoolOptions{RollingPolicy: cs.RollingPolicy{PausePolicy: "FirstBatch"}}
		testkit.Must(w.newClient(t).UpgradeNodePool(t.Context(), w.cluster, held, "", canary))(t)
		scale := testkit.Must(w.ScaleNodePool(t.Context(), w.cluster, other, 2, manually))(t)
		w.srv.Settle()
		taskID := w.task(t, cs.TaskPaused)

		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		wait := func(op operation, err error) error {
			if err != nil {
				return err
			}
			return op.Wait(ctx)
		}
		for _, err := range []error{
			scale.Wait(ctx),
			wait(w.newClient(t).CreateAddon(ctx, cs.Addon{ClusterID: w.cluster, Name: "a"})),
			wait(w.newClient(t).UpdateCluster(ctx, w.cluster, cs.Cluster{Name: "apps"}, safely)),
			wait(w.newClient(t).DeleteCluster(ctx, w.cluster, cs.DeleteClusterOptions{})),
		} {
			testkit.Is(t, err, clusterkit.ErrPaused)
			testkit.Says(t, fmt.Sprint(err), taskID)
		}
		testkit.Done(w.ResumeTask(t.Context(), w.cluster, taskID))(t)
		testkit.Done(scale, nil)(t)
	})
}

func TestAnAddonsUpgradeIsNotTheClusters(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.rewrite("DescribeClusterNodePool", `"node_components"`, `"untold"`)
		spec := w.toward(t, "1.32")
		testkit.Done(w.UpdateAddon(t.Context(), w.cluster, "coredns", cs.Addon{Version: "v2"}, safely))(t)
		if err := w.ensure(t, spec, anyway); err != nil || w.upgrades() != "" {
			t.Errorf("sent %q, %v; want no upgrade", w.upgrades(), err)
		}
	})
}
