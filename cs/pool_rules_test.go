package cs_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

// faults lays the YAML over a valid spec, and returns the fields that Validate refuses.
func faults[S interface{ Validate() error }](t *testing.T, spec S, yaml string) string {
	t.Helper()
	testkit.Is(t, clusterkit.Decode(strings.NewReader("{"+yaml+"}"), &spec), nil)
	return strings.Trim(fmt.Sprint(testkit.Fields(spec.Validate())), "[]")
}

func TestValidateNodePool(t *testing.T) {
	for yaml, want := range map[string]string{
		`nodePoolName: "", name: a_b`:                                        "",
		`desiredSize: 0, scalingConfig: {enable: false}`:                     "",
		`scalingConfig: {minSize: 2, maxSize: 2}`:                            "",
		`type: lingjun, instanceTypes: [], vswitchIds: []`:                   "",
		`imageType: AliyunLinux9, systemDiskCategory: new, management: {}`:   "",
		`instanceChargeType: PrePaid, period: 60`:                            "",
		`clusterId: "", nodePoolName: "", vswitchIds: [], instanceTypes: []`: "clusterId nodePoolName vswitchIds instanceTypes",
		`rollingPolicy: {batchInterval: 0, maxParallelism: 11}`:              "rollingPolicy.maxParallelism",
		`autoMode: {enabled: true}, scalingConfig: {minSize: 1}, labels: []`: "",
		`autoMode: {enabled: true}, keyName: a, scalingConfig: {type: gpu}`:  "keyName scalingConfig.type",
		`name: other`:      "name",
		`nodePoolName: -a`: "nodePoolName",
		`desiredSize: -1`:  "desiredSize",
		`desiredSize: 1, scalingConfig: {maxSize: 2}`:                                          "desiredSize",
		`nodeCount: 1, instances: [i-a]`:                                                       "instances",
		`scalingConfig: {minSize: 3, maxSize: 2}`:                                              "scalingConfig.minSize",
		`scalingConfig: {minSize: 3}`:                                                          "scalingConfig.maxSize",
		`instancePatterns: [{cores: 2}]`:                                                       "instancePatterns",
		`instanceChargeType: PrePaid`:                                                          "period",
		`periodUnit: Week, period: 12, autoRenewPeriod: 6`:                                     "period autoRenewPeriod",
		`keyName: a, kmsEncryptedPassword: b`:                                                  "keyName",
		`password: alllowercase1`:                                                              "password",
		`securityHardeningOs: true, socEnabled: true`:                                          "securityHardeningOs",
		`userData: "#!/bin/sh"`:                                                                "userData",
		`labels: [{key: a}, {key: a}], taints: [{effect: x}]`:                                  "labels[1].key taints[0].key taints[0].effect",
		`tags: {"acs:a": b}`:                                                                   "tags.acs:a",
		`dataDisks: [{size: 40}, {size: 39}, {name: 1a}]`:                                      "dataDisks[1].size dataDisks[2].name dataDisks[2].size",
		`systemDiskSize: 40, systemDiskProvisionedIops: 36201`:                                 "systemDiskProvisionedIops",
		`systemDiskCategory: cloud_essd, systemDiskPerformanceLevel: PL2, systemDiskSize: 460`: "systemDiskSize",
		`internetChargeType: PayByTraffic, scalingConfig: {isBondEip: true}`:                   "internetChargeType",
		`management: {autoVulFixPolicy: {vulLevel: "asap,soon"}}`:                              "management.autoVulFixPolicy.vulLevel",
		`kubeletConfiguration: {kubeApiQps: 51}, rollingPolicy: {batchInterval: 121}`:          "kubeletConfiguration.kubeApiQps rollingPolicy.batchInterval",
		`imageId: a, upgradePolicy: {imageId: b}`:                                              "upgradePolicy.imageId",
	} {
		if got := faults(t, smallPool("c1", "web"), yaml); got != want {
			t.Errorf("%s: refused %q; want %q", yaml, got, want)
		}
	}
}

func TestValidateCluster(t *testing.T) {
	for yaml, want := range map[string]string{
		`version: "1.33", clusterSpec: ack.pro.8xlarge`: "",
		`name: "", vswitchIds: []`:                      "name vswitchIds",
		`vpcId: ""`:                                     "",
		`podCidr: ""`:                                   "podCidr",
		`podCidr: "", addons: [{name: terway-eniip}], podVswitchIds: [a]`: "",
		`podVswitchIds: [a]`: "podVswitchIds",
		`autoMode: {enabled: true}, userCa: ca.pem, controlPlaneLogTtl: 0`: "autoMode.enabled userCa controlPlaneLogTtl",
		`zoneIds: [a]`:                                                                "vswitchIds",
		`version: latest`:                                                             "version",
		`podCidr: "", addons: [{name: flannel}]`:                                      "podCidr",
		`podCidr: 10.0.0.0/8, serviceCidr: 10.1.0.0/25`:                               "serviceCidr podCidr",
		`nodeCidrMask: 23, proxyMode: none`:                                           "nodeCidrMask proxyMode",
		`tags: {` + strings.Repeat("k", 65) + `: v}`:                                  "tags." + strings.Repeat("k", 65),
		`securityGroupId: a, isEnterpriseSecurityGroup: true`:                         "isEnterpriseSecurityGroup",
		`maintenanceWindow: {maintenanceTime: "3", duration: 25h, weeklyPeriod: Mon}`: "maintenanceWindow.maintenanceTime maintenanceWindow.duration maintenanceWindow.weeklyPeriod",
	} {
		if got := faults(t, smallCluster("apps"), yaml); got != want {
			t.Errorf("%s: refused %q; want %q", yaml, got, want)
		}
	}
}
