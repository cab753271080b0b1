package cce_test

import (
	"encoding/json"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core/def"
	sdk "github.com/huaweicloud/huaweicloud-sdk-go-v3/services/cce/v3"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/services/cce/v3/model"
	ecs "github.com/huaweicloud/huaweicloud-sdk-go-v3/services/ecs/v2"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

// sdkCall is an operation as Huawei's SDK defines it.
type sdkCall struct {
	name       string
	definition *def.HttpRequestDef
	request    reflect.Type
	response   reflect.Type
	path       *regexp.Regexp
}

func defined[Client, Request, Response any](definition func() *def.HttpRequestDef, _ func(Client, *Request) (*Response, error)) sdkCall {
	d, request := definition(), reflect.TypeFor[Request]()
	path := regexp.MustCompile("^" + regexp.MustCompile(`\{\w+\}`).ReplaceAllString(d.Path, "[^/]+") + "$")
	return sdkCall{strings.TrimSuffix(request.Name(), "Request"), d, request, reflect.TypeFor[Response](), path}
}

var sdkCalls = sync.OnceValue(func() []sdkCall {
	return []sdkCall{
		defined(ecs.GenReqDefForListFlavors, (*ecs.EcsClient).ListFlavors),
		defined(ecs.GenReqDefForShowServerLimits, (*ecs.EcsClient).ShowServerLimits),
		defined(sdk.GenReqDefForGetAvaliableZone, (*sdk.CceClient).GetAvaliableZone),
		defined(sdk.GenReqDefForListClusterUpgradePaths, (*sdk.CceClient).ListClusterUpgradePaths),
		defined(sdk.GenReqDefForLockNodepoolNodeScaleDown, (*sdk.CceClient).LockNodepoolNodeScaleDown),
		defined(sdk.GenReqDefForUnlockNodepoolNodeScaleDown, (*sdk.CceClient).UnlockNodepoolNodeScaleDown),
		defined(sdk.GenReqDefForShowJob, (*sdk.CceClient).ShowJob),
		defined(sdk.GenReqDefForCreateCluster, (*sdk.CceClient).CreateCluster),
		defined(sdk.GenReqDefForListClusters, (*sdk.CceClient).ListClusters),
		defined(sdk.GenReqDefForShowClusterConfig, (*sdk.CceClient).ShowClusterConfig),
		defined(sdk.GenReqDefForUpdateClusterLogConfig, (*sdk.CceClient).UpdateClusterLogConfig),
		defined(sdk.GenReqDefForShowCluster, (*sdk.CceClient).ShowCluster),
		defined(sdk.GenReqDefForUpdateCluster, (*sdk.CceClient).UpdateCluster),
		defined(sdk.GenReqDefForDeleteCluster, (*sdk.CceClient).DeleteCluster),
		defined(sdk.GenReqDefForResizeCluster, (*sdk.CceClient).ResizeCluster),
		defined(sdk.GenReqDefForHibernateCluster, (*sdk.CceClient).HibernateCluster),
		defined(sdk.GenReqDefForAwakeCluster, (*sdk.CceClient).AwakeCluster),
		defined(sdk.GenReqDefForUpdateClusterEip, (*sdk.CceClient).UpdateClusterEip),
		defined(sdk.GenReqDefForBatchCreateClusterTags, (*sdk.CceClient).BatchCreateClusterTags),
		defined(sdk.GenReqDefForBatchDeleteClusterTags, (*sdk.CceClient).BatchDeleteClusterTags),
		defined(sdk.GenReqDefForCreateKubernetesClusterCert, (*sdk.CceClient).CreateKubernetesClusterCert),
		defined(sdk.GenReqDefForShowNodePoolConfigurations, (*sdk.CceClient).ShowNodePoolConfigurations),
		defined(sdk.GenReqDefForUpdateNodePoolConfiguration, (*sdk.CceClient).UpdateNodePoolConfiguration),
		defined(sdk.GenReqDefForCreateNodePool, (*sdk.CceClient).CreateNodePool),
		defined(sdk.GenReqDefForListNodePools, (*sdk.CceClient).ListNodePools),
		defined(sdk.GenReqDefForShowNodePool, (*sdk.CceClient).ShowNodePool),
		defined(sdk.GenReqDefForUpdateNodePool, (*sdk.CceClient).UpdateNodePool),
		defined(sdk.GenReqDefForDeleteNodePool, (*sdk.CceClient).DeleteNodePool),
		defined(sdk.GenReqDefForScaleNodePool, (*sdk.CceClient).ScaleNodePool),
		defined(sdk.GenReqDefForUpgradeNodePool, (*sdk.CceClient).UpgradeNodePool),
		defined(sdk.GenReqDefForCreateNode, (*sdk.CceClient).CreateNode),
		defined(sdk.GenReqDefForListNodes, (*sdk.CceClient).ListNodes),
		defined(sdk.GenReqDefForAddNode, (*sdk.CceClient).AddNode),
		defined(sdk.GenReqDefForResetNode, (*sdk.CceClient).ResetNode),
		defined(sdk.GenReqDefForRemoveNode, (*sdk.CceClient).RemoveNode),
		defined(sdk.GenReqDefForShowNode, (*sdk.CceClient).ShowNode),
		defined(sdk.GenReqDefForUpdateNode, (*sdk.CceClient).UpdateNode),
		defined(sdk.GenReqDefForDeleteNode, (*sdk.CceClient).DeleteNode),
		defined(sdk.GenReqDefForShowClusterUpgradeInfo, (*sdk.CceClient).ShowClusterUpgradeInfo),
		defined(sdk.GenReqDefForCreateUpgradeWorkFlow, (*sdk.CceClient).CreateUpgradeWorkFlow),
		defined(sdk.GenReqDefForListUpgradeWorkFlows, (*sdk.CceClient).ListUpgradeWorkFlows),
		defined(sdk.GenReqDefForUpgradeWorkFlowUpdate, (*sdk.CceClient).UpgradeWorkFlowUpdate),
		defined(sdk.GenReqDefForCreatePreCheck, (*sdk.CceClient).CreatePreCheck),
		defined(sdk.GenReqDefForShowPreCheck, (*sdk.CceClient).ShowPreCheck),
		defined(sdk.GenReqDefForUpgradeCluster, (*sdk.CceClient).UpgradeCluster),
		defined(sdk.GenReqDefForListUpgradeClusterTasks, (*sdk.CceClient).ListUpgradeClusterTasks),
		defined(sdk.GenReqDefForShowUpgradeClusterTask, (*sdk.CceClient).ShowUpgradeClusterTask),
		defined(sdk.GenReqDefForPauseUpgradeClusterTask, (*sdk.CceClient).PauseUpgradeClusterTask),
		defined(sdk.GenReqDefForContinueUpgradeClusterTask, (*sdk.CceClient).ContinueUpgradeClusterTask),
		defined(sdk.GenReqDefForRetryUpgradeClusterTask, (*sdk.CceClient).RetryUpgradeClusterTask),
		defined(sdk.GenReqDefForCreatePostCheck, (*sdk.CceClient).CreatePostCheck),
		defined(sdk.GenReqDefForCreateClusterMasterSnapshot, (*sdk.CceClient).CreateClusterMasterSnapshot),
		defined(sdk.GenReqDefForListClusterMasterSnapshotTasks, (*sdk.CceClient).ListClusterMasterSnapshotTasks),
		defined(sdk.GenReqDefForListAddonTemplates, (*sdk.CceClient).ListAddonTemplates),
		defined(sdk.GenReqDefForCreateAddonInstance, (*sdk.CceClient).CreateAddonInstance),
		defined(sdk.GenReqDefForListAddonInstances, (*sdk.CceClient).ListAddonInstances),
		defined(sdk.GenReqDefForShowAddonInstance, (*sdk.CceClient).ShowAddonInstance),
		defined(sdk.GenReqDefForUpdateAddonInstance, (*sdk.CceClient).UpdateAddonInstance),
		defined(sdk.GenReqDefForDeleteAddonInstance, (*sdk.CceClient).DeleteAddonInstance),
	}
})

func callOf(r *http.Request) sdkCall {
	for _, call := range sdkCalls() {
		if call.definition.Method == r.Method && call.path.MatchString(r.URL.Path) {
			return call
		}
	}
	return sdkCall{}
}

// exceptions are all that the traffic holds and the SDK's types lack, each with its source.
var exceptions = map[string]string{
	"UpdateNodePool request spec.podSecurityGroups": "sent by Huawei's Terraform provider (resource_huaweicloud_cce_node_pool.go)",
	"UpdateNodePool request spec.type":              "Open Telekom Cloud refused an update without it (opentelekomcloud/gophertelekomcloud issue 150)",
	"DeleteAddonInstance reply":                     `the plain text "success" (Open Telekom Cloud's API reference); the SDK keeps it as a string`,
}

// againstModels fails the test on a request or reply that is not what the SDK's definitions say.
func againstModels(t testing.TB, cfg clusterkit.Config) clusterkit.Config {
	return testkit.Watch(cfg, func(x *testkit.Exchange) {
		for _, fault := range modelFaults(x) {
			if exceptions[fault] == "" {
				t.Errorf("not in the SDK's types: %s\nsent %s\ngot %.2000s", fault, x.Sent, x.Reply)
			}
		}
	})
}

func modelFaults(x *testkit.Exchange) (faults []string) {
	call := callOf(x.Request)
	if call.definition == nil {
		return []string{x.Request.Method + " " + x.Request.URL.Path}
	}
	for name := range x.Request.URL.Query() {
		if !slices.ContainsFunc(call.definition.RequestFields, func(f *def.FieldDef) bool { return f.LocationType == def.Query && f.JsonTag == name }) {
			faults = append(faults, call.name+" query "+name)
		}
	}
	if body, takesOne := call.request.FieldByName("Body"); takesOne {
		faults = append(faults, lostIn(body.Type, x.Sent, call.name+" request")...)
	} else if len(x.Sent) > 0 {
		faults = append(faults, call.name+" request")
	}
	if x.Status/100 == 2 && len(x.Reply) > 0 {
		response := call.response
		if list, isList := response.FieldByName("Body"); isList && x.Reply[0] == '[' {
			response = list.Type
		}
		faults = append(faults, lostIn(response, x.Reply, call.name+" reply")...)
	}
	return faults
}

// verdicts remembers lostIn, as polls repeat the same bytes.
var verdicts sync.Map

// lostIn decodes data into the SDK's type, encodes that again, and returns the
// paths whose values did not come back. Keys must match to the letter.
func lostIn(sdkType reflect.Type, data []byte, what string) []string {
	if known, ok := verdicts.Load(what + string(data)); ok {
		return known.([]string)
	}
	decoded := reflect.New(sdkType).Interface()
	var before, after any
	if json.Unmarshal(data, &before) != nil || json.Unmarshal(data, decoded) != nil {
		return []string{what}
	}
	if encoded, err := json.Marshal(decoded); err != nil || json.Unmarshal(encoded, &after) != nil {
		return []string{what}
	}
	paths := shape.Map(lost(before, after, ""), func(path string) string { return what + " " + path })
	verdicts.Store(what+string(data), paths)
	return paths
}

func lost(before, after any, path string) (paths []string) {
	switch before := before.(type) {
	case map[string]any:
		kept, _ := after.(map[string]any)
		for key, value := range before {
			// The SDK drops an empty map when it encodes, so only the key's place can be checked.
			if inner, isMap := value.(map[string]any); isMap && len(inner) == 0 && slices.Contains([]string{"k8sTags", "labels"}, key) {
				continue
			}
			if _, present := kept[key]; !present {
				paths = append(paths, shape.Join(path, key))
			} else {
				paths = append(paths, lost(value, kept[key], shape.Join(path, key))...)
			}
		}
	case []any:
		kept, _ := after.([]any)
		if len(kept) != len(before) {
			return []string{path}
		}
		for i := range before {
			paths = append(paths, lost(before[i], kept[i], path)...)
		}
	default:
		if before != after {
			return []string{path}
		}
	}
	return paths
}

func TestModelCheckCanFail(t *testing.T) {
	for body, want := range map[string][]string{
		`{"spec":{"hostNetwork":{"SecurityGroup":"a"}}}`: nil,
		`{"spec":{"hostNetwork":{"securityGroup":"a"}}}`: {"x spec.hostNetwork.securityGroup"},
		`{"spec":{"masters":[{"zone":"a"}]}}`:            {"x spec.masters.zone"},
		`{"spec":{"billingMode":"1"}}`:                   {"x"},
	} {
		equal(t, body, lostIn(reflect.TypeFor[model.Cluster](), []byte(body), "x"), want)
	}
}
