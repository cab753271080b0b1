package emr_test

import (
	"strings"
	"testing"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/emr"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

// faults decodes YAML over a valid spec, and returns the paths that Validate then refuses.
func faults(t *testing.T, spec interface{ Validate() error }, yaml string) (string, error) {
	t.Helper()
	testkit.Is(t, clusterkit.Decode(strings.NewReader(yaml), spec), nil)
	err := spec.Validate()
	return strings.Join(testkit.Fields(err), " "), err
}

func TestValidateNodeGroup(t *testing.T) {
	const rule = "autoScalingPolicy: {scalingRules: [{ruleName: r, activityType: SCALE_IN, adjustmentValue: 1, "
	const at = "autoScalingPolicy.scalingRules[0]."
	const ack = "ackConfig: {ackInstanceId: c1, namespace: n, requestMemory: 1, limitMemory: 1, limitCpu: 2, "
	recurring := func(kind, value string) string {
		return rule + "triggerType: TIME_TRIGGER, timeTrigger: {startTime: 1, launchTime: '6:00', recurrenceType: " + kind + ", recurrenceValue: '" + value + "'}}]}"
	}
	for _, tt := range [][2]string{
		{"{nodeGroupType: WORKER, nodeCount: 1001}", "nodeGroupType nodeCount"},
		{"nodeCount: -1", "nodeCount"},
		{"{nodeGroupType: CORE, nodeCount: 0}", "nodeCount"},
		{"{instanceTypes: [], systemDisk: null, dataDisks: []}", "systemDisk instanceTypes dataDisks"},
		{"systemDisk: {category: cloud_ssd, size: 39, performanceLevel: PL1}", "systemDisk.size systemDisk.performanceLevel"},
		{"systemDisk: {category: cloud_next}", ""},
		{"additionalSecurityGroupIds: [a, b, c]", "additionalSecurityGroupIds"},
		{"subscriptionConfig: {paymentDuration: 10, autoRenewDuration: 1}", "subscriptionConfig.paymentDuration subscriptionConfig.paymentDurationUnit subscriptionConfig.autoRenewDuration"},
		{"costOptimizedConfig: {onDemandBaseCapacity: 0, spotInstancePools: 11}", "costOptimizedConfig.onDemandPercentageAboveBaseCapacity costOptimizedConfig.spotInstancePools"},
		{"compensateWithOnDemand: true", "compensateWithOnDemand"},
		{"privatePoolOptions: {matchCriteria: Target}", "privatePoolOptions.privatePoolIds"},
		{"{nodeGroupType: CORE, privatePoolOptions: {matchCriteria: Open}}", "privatePoolOptions.matchCriteria"},
		{"autoScalingPolicy: {constraints: {minCapacity: 3, maxCapacity: 2}}", "autoScalingPolicy.constraints.minCapacity"},
		{rule + "triggerType: TIME_TRIGGER}]}", at + "timeTrigger"},
		{rule + "triggerType: TIME_TRIGGER, timeTrigger: {launchTime: '24:00'}}]}", at + "timeTrigger.startTime " + at + "timeTrigger.launchTime"},
		{"{nodeGroupType: CORE, " + recurring("DAILY", "1") + "}", "autoScalingPolicy.scalingRules"},
		{"{paymentType: Subscription, " + recurring("DAILY", "1") + "}", "autoScalingPolicy.scalingRules"},
		{recurring("DAILY", "32"), at + "timeTrigger.recurrenceValue"},
		{recurring("WEEKLY", "1,5"), at + "timeTrigger.recurrenceValue"},
		{recurring("MONTHLY", "5-1"), at + "timeTrigger.recurrenceValue"},
		{recurring("MONTHLY", "1,31"), ""},
		{
			rule + "triggerType: METRICS_TRIGGER, metricsTrigger: {timeWindow: 29, evaluationCount: 1, conditions: [{metricName: m, statistics: AVG, comparisonOperator: GE}]}}]}",
			at + "metricsTrigger.timeWindow " + at + "metricsTrigger.conditions[0].threshold",
		},
		{ack + "requestCpu: 3, volumeMounts: [{name: v, path: /v}]}", "ackConfig.requestCpu ackConfig.volumeMounts[0].name"},
		{ack + "requestCpu: 1, tolerations: [{}]}", "ackConfig.tolerations[0]"},
		{"{instanceTypes: null, " + ack + "requestCpu: 1}}", ""},

		// Only Alibaba's operating notes speak against these.
		{"{nodeGroupType: CORE, nodeCount: 1, spotStrategy: SpotAsPriceGo, autoScalingPolicy: {constraints: {maxCapacity: 5}}}", ""},
		{"{nodeGroupType: MASTER-EXTEND, spotBidPrices: [{instanceType: a, bidPrice: 1}]}", ""},
	} {
		spec := smallGroup("web", emr.GroupTask, 1)
		spec.ClusterID = "c-1"
		if got, err := faults(t, &spec, tt[0]); got != tt[1] {
			t.Errorf("%s: %v; want faults at %q", tt[0], err, tt[1])
		}
	}
}

func TestValidateCluster(t *testing.T) {
	const script = "bootstrapScripts: [{scriptName: a, scriptPath: 'oss://b/a', executionMoment: BEFORE_START, "
	const config = "applicationConfigs: [{applicationName: A, configFileName: f, configItemKey: k, configItemValue: '', "
	for _, tt := range [][3]string{
		{"clusterName: 1st", "clusterName"},
		{"clusterName: 'http://a'", "clusterName"},
		{"{clusterType: SPARK, logCollectStrategy: open}", "clusterType logCollectStrategy"},
		{"managedScalingPolicy: {}", "managedScalingPolicy.constraints.maxCapacity"},
		{"managedScalingPolicy: {constraints: {minCapacity: 3, maxCapacity: 2}}", "managedScalingPolicy.constraints.minCapacity"},
		{"{applications: [HDFS], managedScalingPolicy: {constraints: {maxCapacity: 2}}}", "managedScalingPolicy", "YARN"},
		{"deployMode: HA", "nodeGroups", "at least 3"},
		{"paymentType: Subscription", "subscriptionConfig nodeGroups[0].paymentType"},
		{"tags: {'acs:a': b, c: aliyun}", "tags.acs:a"},
		{"{applications: [], nodeGroups: []}", "applications nodeGroups"},
		{"nodeAttributes: {zoneId: '', dataDiskKmsKeyId: k}", "nodeAttributes.zoneId nodeAttributes.dataDiskKmsKeyId"},
		{script + "executionFailStrategy: FAILED_BLOCKED, nodeSelector: {nodeSelectType: CLUSTER}}]", "bootstrapScripts[0].executionFailStrategy", "spells it FAILED_BLOCK"},
		{script + "executionFailStrategy: FAILED_BLOCK, nodeSelector: {nodeSelectType: NODEGROUP}}]", "bootstrapScripts[0].nodeSelector.nodeSelectType", "spells it NODE_GROUP"},
		{script + "executionFailStrategy: FAILED_BLOCK, nodeSelector: {nodeSelectType: NODE}}]", "bootstrapScripts[0].nodeSelector.nodeNames"},
		{config + "configScope: NODEGROUP}]", "applicationConfigs[0].configScope", "spells it NODE_GROUP"},
		{config + "configScope: NODE_GROUP}]", "applicationConfigs[0].nodeGroupName"},

		// Only Alibaba's operating notes speak against these.
		{"{applications: [SPARK2, SPARK3, HIVE], nodeAttributes: {keyPairName: k, masterRootPassword: p}}", ""},
	} {
		spec := smallCluster("lake", smallGroup("gateway", emr.GroupGateway, 0))
		spec.NodeGroups[0].PaymentType = emr.PayAsYouGo
		got, err := faults(t, &spec, tt[0])
		if got != tt[1] {
			t.Errorf("%s: %v; want faults at %q", tt[0], err, tt[1])
		} else if err != nil {
			testkit.Says(t, err.Error(), tt[2])
		}
	}
	adrift := smallCluster("lake")
	adrift.NodeGroups[0].VSwitchIDs = nil
	equal(t, "the faults", testkit.Fields(adrift.Validate()), "nodeGroups[0].vswitchIds")
	twice := smallCluster("lake", smallGroup("master", emr.GroupMaster, 1))
	equal(t, "the faults", testkit.Fields(twice.Validate()), "nodeGroups[1].nodeGroupName", "nodeGroups")
}
