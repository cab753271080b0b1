// Emr creates an E-MapReduce cluster, resizes its task group, hands that to an
// auto scaling policy, changes a setting and restarts YARN for it, and deletes
// it all. It runs on the fake.
package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/emr"
	"github.com/clusterkit/clusterkit/emr/emrtest"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func group(name string, t emr.NodeGroupType, count int) emr.NodeGroup {
	disk := emr.Disk{Category: emr.DiskESSD, Size: new(80)}
	return emr.NodeGroup{
		NodeGroupName: name, NodeGroupType: t, NodeCount: &count,
		InstanceTypes: []string{"ecs.g7.xlarge"}, VSwitchIDs: []string{"vsw-example"},
		SystemDisk: &disk, DataDisks: []emr.Disk{disk},
	}
}

func run(ctx context.Context) error {
	srv := emrtest.NewServer(clustertest.Options{})
	defer srv.Close()
	c, err := emr.New(srv.Config()) // for Alibaba Cloud: clusterkit.Config{Region: "cn-hangzhou"}
	if err != nil {
		return err
	}
	wait := func(op *clusterkit.Operation, err error) error {
		if err == nil {
			err = op.Wait(ctx)
		}
		if err == nil {
			fmt.Println("done, with", op.Status().Ready, "nodes ready")
		}
		return err
	}

	spec := emr.Cluster{
		ClusterName: "lake", ClusterType: emr.TypeDataLake, ReleaseVersion: "EMR-5.16.0",
		Applications:   []string{"HADOOP-COMMON", "HDFS", "YARN", "SPARK3"},
		NodeAttributes: &emr.NodeAttributes{VPCID: "vpc-example", ZoneID: "cn-hangzhou-i", SecurityGroupID: "sg-example", KeyPairName: "ops"},
		NodeGroups:     []emr.NodeGroup{group("master", emr.GroupMaster, 1), group("core", emr.GroupCore, 2), group("batch", emr.GroupTask, 0)},
	}
	if err := wait(c.EnsureCluster(ctx, spec, clusterkit.ApplyOptions{})); err != nil {
		return err
	}
	cluster, err := c.FindCluster(ctx, "lake")
	if err != nil {
		return err
	}
	if err := wait(c.ScaleNodeGroup(ctx, cluster.ID, cluster.NodeGroupIDs["batch"], 4, clusterkit.ScaleOptions{})); err != nil {
		return err
	}

	// With a rule, the spec's count of 0 no longer asks for a shrink.
	spec.NodeGroups[2].AutoScalingPolicy = &emr.AutoScalingPolicy{ScalingRules: []emr.ScalingRule{{
		RuleName: "nightly", TriggerType: "TIME_TRIGGER", ActivityType: "SCALE_OUT", AdjustmentValue: new(10),
		TimeTrigger: &emr.TimeTrigger{StartTime: new(time.Now().UnixMilli()), LaunchTime: "01:00", RecurrenceType: "DAILY", RecurrenceValue: "1"},
	}}}
	spec.ApplicationConfigs = []emr.ApplicationConfig{{
		ApplicationName: "YARN", ConfigFileName: "yarn-site.xml",
		ConfigItemKey: "yarn.nodemanager.resource.memory-mb", ConfigItemValue: new("12288"),
	}}
	plan, err := c.PlanCluster(ctx, spec) // only reads
	if err != nil {
		return err
	}
	fmt.Println("plan:", plan)
	if err := wait(c.EnsureCluster(ctx, spec, clusterkit.ApplyOptions{})); err != nil {
		return err
	}

	// A setting is in force only after a restart.
	restart := emr.RestartApplicationOptions{Components: []string{"NodeManager"}, BatchSize: 2}
	if err := wait(c.RestartApplication(ctx, cluster.ID, "YARN", restart)); err != nil {
		return err
	}
	return wait(c.DeleteCluster(ctx, cluster.ID, emr.DeleteClusterOptions{}))
}
