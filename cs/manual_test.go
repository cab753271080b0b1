package cs_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/cs"
	"github.com/clusterkit/clusterkit/internal/testkit"
	"github.com/clusterkit/clusterkit/internal/testkit/conformance"
)

// These tests hold the promises of docs/cs.md and docs/upgrading.md that no other test does.

func TestTheRegionIsRequired(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		cfg := w.srv.Config()
		cfg.Region = ""
		_, err := cs.New(cfg)
		testkit.Is(t, err, clusterkit.ErrInvalid)
	})
}

func TestUnsetFieldsAreLeftToACK(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		testkit.Done(w.CreateCluster(t.Context(), smallCluster("apps")))(t)
		testkit.Done(w.CreateNodePool(t.Context(), smallPool(w.cluster, "web")))(t)
		w.wrote(t,
			`{"cluster_type":"ManagedKubernetes","container_cidr":"172.20.0.0/16","name":"apps","profile":"Default","region_id":"cn-hangzhou","vpcid":"vpc-a","vswitch_ids":["vsw-a"]}`,
			`{"nodepool_info":{"name":"web"},"scaling_group":{"instance_charge_type":"PostPaid","instance_types":["ecs.g7.xlarge"],"vswitch_ids":["vsw-a"]}}`)
	})
}

func TestWhatAClustersPlanComparesOfItsNetwork(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		spec := cs.Cluster{Name: "apps", VSwitchIDs: []string{"vsw-a"}, PodVSwitchIDs: []string{"vsw-b"}, Addons: []cs.Addon{{Name: "terway-eniip"}}}
		testkit.Done(w.CreateCluster(t.Context(), spec))(t)
		spec.NewNATGateway, spec.PodVSwitchIDs, spec.Addons = new(true), []string{"vsw-c"}, append(spec.Addons, cs.Addon{Name: "logtail-ds"})
		var got []string
		for _, c := range testkit.Must(w.PlanCluster(t.Context(), spec))(t).Changes {
			got = append(got, c.Field+": "+string(c.Effect))
		}
		if want := []string{"podVswitchIds: needs replacement", "newNatGateway: needs replacement"}; !slices.Equal(got, want) {
			t.Errorf("the plan is %q; want %q", got, want)
		}
	})
}

func TestAnotherChangeMendsAClusterWhoseUpdateFailed(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.srv.SetState(w.cluster, cs.ClusterUpdatingFailed)
		testkit.Says(t, failure(t, w.updateCluster(t, cs.Cluster{DeletionProtection: new(false)}, safely)).Code, cs.ClusterUpdatingFailed)
		testkit.Is(t, w.updateCluster(t, cs.Cluster{Name: "apps"}, safely), nil)
	})
}

func TestACKRefusesUnschedulableFrom134(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		for version, want := range map[string]error{"1.33": nil, "1.34": clusterkit.ErrInvalid} {
			cluster := smallCluster("apps-" + version[2:])
			cluster.Version = version
			spec := smallPool(testkit.Done(w.CreateCluster(t.Context(), cluster))(t), "web")
			spec.Unschedulable = new(true)
			testkit.Is(t, testkit.Outcome(w.CreateNodePool(t.Context(), spec))(t), want)
		}
	})
}

func TestAnOfflineNodeGetsAGracePeriod(t *testing.T) {
	for state, patient := range map[string]bool{"Offline": true, cs.NodeFailed: false} {
		inWorld(t, func(t *testing.T, w *world) {
			spec := sizedPool(w.cluster, "web", 1)
			node := w.nodeIDs(t, w.create(t, spec))[0]
			w.srv.SetState(node, state)
			began := time.Now()
			testkit.Says(t, failure(t, testkit.Outcome(w.EnsureNodePool(t.Context(), spec, safely))(t)).Error(), node)
			if waited := time.Since(began); (waited > 0) != patient {
				t.Errorf("a node that is %s failed the wait after %s", state, waited)
			}
		})
	}
}

func TestAnEnsureOfTheOldSizeUndoesARemovalAndAnAttach(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		spec := sizedPool(w.cluster, "web", 2)
		id := w.create(t, spec)
		testkit.Done(w.RemoveNodes(t.Context(), w.cluster, id, w.nodeIDs(t, id)[:1], draining))(t)
		w.bodies = nil
		testkit.Done(w.EnsureNodePool(t.Context(), spec, safely))(t)
		w.wrote(t, `{"scaling_group":{"desired_size":2}}`)

		testkit.Done(w.AttachInstances(t.Context(), w.cluster, id, []string{"i-mine"}, cs.AttachInstancesOptions{}))(t)
		w.bodies = nil
		testkit.Is(t, testkit.Outcome(w.EnsureNodePool(t.Context(), spec, safely))(t), clusterkit.ErrNotAllowed)
		testkit.Done(w.EnsureNodePool(t.Context(), spec, clusterkit.ApplyOptions{AllowShrink: true}))(t)
		w.wrote(t, `{"scaling_group":{"desired_size":2}}`)
	})
}

func TestADeleteNamesTheInstancesThatStayBilled(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		spec := smallPool(w.cluster, "web")
		spec.Instances = []string{"i-mine"}
		op := testkit.Must(w.DeleteNodePool(t.Context(), w.cluster, w.create(t, spec), cs.DeleteNodePoolOptions{}))(t)
		testkit.Says(t, op.Status().Step, "still billed: i-mine")
	})
}

func TestAPreCheckThatPassedLastsAnHour(t *testing.T) {
	for pause, want := range map[time.Duration]string{time.Minute: "check cluster", 61 * time.Minute: "check check cluster"} {
		inWorld(t, func(t *testing.T, w *world) {
			testkit.Must(w.newClient(t).UpgradeCluster(t.Context(), w.cluster, "1.33", cs.UpgradeClusterOptions{}))(t) // and is dropped
			time.Sleep(pause)
			testkit.Done(w.UpgradeCluster(t.Context(), w.cluster, "1.33", cs.UpgradeClusterOptions{}))(t)
			if w.upgrades() != want {
				t.Errorf("after %s, sent %q; want %q", pause, w.upgrades(), want)
			}
			testkit.Done(w.UpgradeCluster(t.Context(), w.cluster, "1.34", cs.UpgradeClusterOptions{}))(t)
			testkit.Done(w.UpgradeCluster(t.Context(), w.cluster, "1.35", cs.UpgradeClusterOptions{SkipPreCheck: true}))(t)
			if want += " check cluster cluster"; w.upgrades() != want {
				t.Errorf("sent %q; want %q", w.upgrades(), want)
			}
		})
	}
}

func TestAJournalKeepsAFailedPreCheck(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		journal := clusterkit.Journal{Save: func(context.Context, string) error { return nil }}
		upgrade := func() error {
			return journal.Start(t.Context(), func(ctx context.Context) (operation, error) {
				return w.UpgradeCluster(ctx, w.cluster, "1.33", cs.UpgradeClusterOptions{})
			}).Wait(t.Context())
		}
		w.srv.FailChecks(w.cluster, "a disk is full")
		testkit.Says(t, failure(t, upgrade()).Message, "a disk is full")
		w.srv.FailChecks(w.cluster, "")
		testkit.Says(t, failure(t, upgrade()).Message, "a disk is full")
		journal.Token = ""
		testkit.Is(t, upgrade(), nil)
	})
}

func TestAnUpgradeTakesAtMostTenNodesAtOnce(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		o := cs.UpgradeNodePoolOptions{RuntimeVersion: "2.1.1", RollingPolicy: cs.RollingPolicy{MaxParallelism: new(11)}}
		testkit.Is(t, testkit.Outcome(w.UpgradeNodePool(t.Context(), w.cluster, w.srv.AddPool(w.cluster, "web", 1), "", o))(t), clusterkit.ErrInvalid)
		w.wrote(t)
	})
}

func TestNodesThatWereLeftOutAreNoDifference(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		spec := w.toward(t, "1.33")
		spec.Pools = spec.Pools[:1]
		id := testkit.Must(w.FindNodePool(t.Context(), w.cluster, "web"))(t).ID
		canary := cs.RollingPolicy{NodeNames: []string{testkit.Must(w.GetNode(t.Context(), w.cluster, w.nodeIDs(t, id)[0]))(t).Name}}
		spec.Pools[0].KubeletConfiguration = &cs.KubeletConfiguration{MaxPods: new(64)}
		testkit.Is(t, w.update(t, id, cs.NodePool{KubeletConfiguration: spec.Pools[0].KubeletConfiguration, RollingPolicy: &canary}, anyway), nil)
		testkit.Done(w.UpgradeCluster(t.Context(), w.cluster, "1.33", cs.UpgradeClusterOptions{}))(t)
		testkit.Done(w.UpgradeNodePool(t.Context(), w.cluster, id, "", cs.UpgradeNodePoolOptions{RollingPolicy: canary}))(t)
		testkit.Is(t, conformance.InLine(w.PlanTopology(t.Context(), spec)), nil)
	})
}

func TestAPlanHidesAnAddonsSettings(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		for _, name := range []string{"coredns", "logtail-ds"} { // a change, and an install
			plan := testkit.Must(w.PlanAddon(t.Context(), cs.Addon{ClusterID: w.cluster, Name: name, Config: `{"key":"marker"}`}))(t)
			if text := plan.String(); !strings.Contains(text, "config") || strings.Contains(text, "marker") {
				t.Errorf("the plan is\n%s", text)
			}
		}
	})
}

func TestAPoolWithALowerVersionOfItsOwnDoesNotFollow(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		spec := w.toward(t, "1.33")
		spec.Pools[0].UpgradePolicy = &cs.UpgradePolicy{KubernetesVersion: "1.32"}
		testkit.Is(t, w.ensure(t, spec, anyway), nil)
		for name, want := range map[string]string{"web": olderVersion, "db": nextVersion} {
			if got := testkit.Must(w.FindNodePool(t.Context(), w.cluster, name))(t).Version; got != want {
				t.Errorf("%s has %s; want %s", name, got, want)
			}
		}
	})
}

func TestAPoolWhoseUpgradeStoppedHalfwayLags(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		spec := w.toward(t, "1.33")
		spec.Pools = spec.Pools[:1]
		id := testkit.Must(w.FindNodePool(t.Context(), w.cluster, "web"))(t).ID
		testkit.Done(w.UpgradeCluster(t.Context(), w.cluster, "1.33", cs.UpgradeClusterOptions{}))(t)
		op := testkit.Must(w.UpgradeNodePool(t.Context(), w.cluster, id, "", cs.UpgradeNodePoolOptions{SkipPreCheck: true}))(t)
		testkit.Done(w.CancelTask(t.Context(), w.cluster, op.Status().TaskID))(t)
		_ = failure(t, op.Wait(t.Context()))
		if got := w.pool(t, id).Version; got != nextVersion {
			t.Fatalf("the pool has %s; want it to tell the new version", got)
		}
		if err := errors.Join(w.ensure(t, spec, anyway), w.ensure(t, spec, safely)); err != nil || w.upgrades() != "check cluster pool pool" {
			t.Errorf("sent %q, %v; want the pool upgraded once more", w.upgrades(), err)
		}
	})
}

func TestATopologyLeavesSecretsOutAndAddonsIn(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		pool := sizedPool(w.cluster, "web", 0)
		pool.UserData, pool.PreUserData, pool.Password = new("ZWNobyAx"), new("ZWNobyAy"), clusterkit.NewSecret("Abcdef-123")
		w.create(t, pool)
		testkit.Done(w.EnsureAddon(t.Context(), cs.Addon{ClusterID: w.cluster, Name: "logtail-ds", Config: `{"a":1}`}, safely))(t)
		w.bodies = nil
		spec := *testkit.Must(w.ExportTopology(t.Context(), w.cluster))(t)
		if p := spec.Pools[0]; p.UserData != nil || p.PreUserData != nil || !p.Password.IsZero() || spec.Addons[2].Name != "logtail-ds" || spec.Addons[2].Config != "" {
			t.Errorf("exported %+v", spec)
		}
		spec.Addons, spec.Prune = []cs.Addon{}, true
		testkit.Is(t, w.ensure(t, spec, anyway), nil)
		w.wrote(t)
	})
}

func TestWhatASuccessorOfOtherMachinesInherits(t *testing.T) {
	for image, inherited := range map[string]bool{"aliyun_3_x64_old.vhd": false, "m-mine": true} {
		inWorld(t, func(t *testing.T, w *world) {
			old := sizedPool(w.cluster, "web", 1)
			old.ImageID, old.SystemDiskCategory, old.Password = image, cs.DiskEfficiency, clusterkit.NewSecret("Abcdef-123")
			w.create(t, old)
			next := smallPool(w.cluster, "web")
			next.InstanceTypes, next.KeyName = []string{"ecs.c7.xlarge"}, "ops"
			testkit.Done(w.EnsureNodePool(t.Context(), next, replacing))(t)
			create := w.bodies[0]
			testkit.Says(t, create, `"name":"web-ck1"`, `"key":"clusterkit-rollout"`)
			if strings.Contains(create, image) != inherited || strings.Contains(create, "cloud_efficiency") {
				t.Errorf("the successor is %s", create)
			}
		})
	}
}

func TestATemplateChangeRollsOnlyWhenAsked(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		spec := sizedPool(w.cluster, "web", 1)
		w.create(t, spec)
		spec.SystemDiskSize = new(120)
		testkit.Done(w.EnsureNodePool(t.Context(), spec, clusterkit.ApplyOptions{AllowReplacement: true}))(t)
		testkit.Done(w.EnsureNodePool(t.Context(), spec, replacing))(t) // ACK does not tell a node's disk
		w.wrote(t, `{"scaling_group":{"system_disk_size":120}}`)

		changed := time.Now()
		time.Sleep(time.Hour)
		testkit.Done(w.EnsureNodePool(t.Context(), spec, clusterkit.ApplyOptions{AllowReplacement: true, Rollout: clusterkit.Rollout{OlderThan: changed}}))(t)
		if names := w.poolNames(t); !slices.Equal(names, []string{"web-ck1"}) {
			t.Errorf("the pools are %v; want web-ck1", names)
		}
	})
}

func TestAMovedMountReplacesThePoolAndLosesItsData(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		spec := sizedPool(w.cluster, "web", 1)
		spec.DataDisks = []cs.DataDisk{{Size: new(40), AutoFormat: new(true), MountTarget: "/data"}}
		w.create(t, spec)
		spec.DataDisks[0].MountTarget = "/other"
		testkit.Is(t, testkit.Outcome(w.EnsureNodePool(t.Context(), spec, clusterkit.ApplyOptions{AllowReplacement: true}))(t), clusterkit.ErrNotAllowed)
		w.wrote(t)
		testkit.Done(w.EnsureNodePool(t.Context(), spec, clusterkit.ApplyOptions{AllowReplacement: true, AllowDisruption: true}))(t)
	})
}

func TestOnlyAPoolOfECSInstancesIsRolled(t *testing.T) {
	for name, spec := range map[string]cs.NodePool{
		"edge":      {Type: "edge"},
		"Lingjun":   {Type: "lingjun", EfloNodeGroup: &cs.EfloNodeGroup{ClusterID: "i1", GroupID: "i2"}},
		"Auto Mode": {VSwitchIDs: []string{"vsw-a"}, AutoMode: &cs.AutoMode{Enabled: new(true)}},
	} {
		testkit.Run(t, name, func(t *testing.T) {
			w := newWorld(t)
			cluster := cs.Cluster{Name: "auto", ClusterSpec: cs.EditionPro, ZoneIDs: []string{"z"}, AutoMode: &cs.AutoMode{Enabled: new(true)}}
			spec.ClusterID, spec.NodePoolName = testkit.Done(w.CreateCluster(t.Context(), cluster))(t), "web"
			w.create(t, spec)
			spec.Tags = map[string]string{"a": "b"}
			testkit.Is(t, testkit.Outcome(w.EnsureNodePool(t.Context(), spec, replacing))(t), errors.ErrUnsupported)
			w.wrote(t)
		})
	}
}

func TestCallsDoWithoutTheOptionalRequests(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		ctx, spec := t.Context(), w.toward(t, "1.33")
		w.deny("DescribeKubernetesVersionMetadata", "ListClusterChecks", "GetClusterCheck", "DescribeUserQuota", "DescribeVSwitchAttributes", "DescribeAddon")
		testkit.Is(t, w.ensure(t, spec, anyway), nil)
		testkit.Done(w.DeleteAddon(ctx, w.cluster, "ack-node-problem-detector", cs.DeleteAddonOptions{}))(t)
		web := spec.Pools[0]
		web.ClusterID, web.InstanceTypes = w.cluster, []string{"ecs.c7.xlarge"}
		testkit.Done(w.EnsureNodePool(ctx, web, replacing))(t)

		w.deny("DescribeClusterTasks")
		web.KubeletConfiguration = &cs.KubeletConfiguration{MaxPods: new(64)}
		testkit.Done(w.EnsureNodePool(ctx, web, anyway))(t)
		testkit.Done(w.CreateAddon(ctx, cs.Addon{ClusterID: w.cluster, Name: "logtail-ds"}))(t)
		testkit.Must(w.PlanTopology(ctx, spec))(t)

		w.deny("DescribeClusterDetail")
		testkit.Must(w.Kubeconfig(ctx, w.cluster, cs.KubeconfigOptions{}))(t)
	})
}
