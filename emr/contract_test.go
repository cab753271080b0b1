package emr_test

import "github.com/clusterkit/clusterkit/internal/testkit/contract"

// published checks traffic against Alibaba's generated SDK. It only caches the table.
var published = contract.For("emr", exceptions()...)

// exceptions are what the client sends or reads, and the SDK lacks.
func exceptions() []contract.Exception {
	const (
		terraform = "terraform-provider-alicloud 1.289, alicloud/resource_alicloud_emrv2_cluster.go"

		text    = `{"type": "string"}`
		flag    = `{"type": "boolean"}`
		number  = `{"type": "integer"}`
		ack     = `{"$ref": "#/$defs/AckConfig"}`
		disk    = `{"type": "object", "additionalProperties": false, "properties": {"Category": ` + text + `, "Size": ` + number + `}}`
		convert = `{"type": "object", "additionalProperties": false, "properties": {"NodeGroupId": ` + text + `, "PaymentType": ` + text +
			`, "PaymentDuration": ` + number + `, "PaymentDurationUnit": ` + text + `}}`
	)
	param := func(in, schema string) string { return `{"in": "` + in + `", "schema": ` + schema + `}` }
	flat := func(schema string) string {
		return `{"in": "query", "encoding": "flat", "required": true, "schema": ` + schema + `}`
	}
	list := func(schema string) string { return `{"type": "array", "items": ` + schema + `}` }
	call := func(params string) string {
		return `{"method": "POST", "path": "/", "params": {"ClusterId": ` + param("query", text) + `, ` + params + `}}`
	}
	paying := `"AutoPayOrder": ` + param("query", flag) + `, "AutoRenew": ` + param("query", flag)
	return []contract.Exception{
		{At: "$defs/NodeGroupConfig/properties/AckConfig", JSON: ack, Source: terraform},
		{At: "$defs/NodeGroupConfig/properties/IaaSType", JSON: text, Source: terraform},
		{At: "$defs/NodeGroup/properties/AckConfig", JSON: ack, Source: terraform},
		{At: "$defs/NodeGroup/properties/IaaSType", JSON: text, Source: terraform},
		{At: "$defs/SubscriptionConfig/properties/AutoPayOrder", JSON: flag, Source: terraform + ", and Alibaba's API reference"},
		{At: "$defs/ScalingRule/properties/AdjustmentType", JSON: text, Source: terraform},
		{At: "$defs/GetAutoScalingPolicyResponseBodyScalingPolicy/properties/Disabled", JSON: flag, Source: "alibabacloud-aiops-skills, alibabacloud-emr-cluster-manage/references/api-reference.md"},
		{At: "$defs/Cluster/properties/LogCollectStrategy", JSON: text, Source: terraform},
		{At: "operations/RunCluster/params/LogCollectStrategy", JSON: param("form", text), Source: terraform},
		{At: "operations/UpdateClusterAttribute/params/LogCollectStrategy", JSON: param("query", text), Source: terraform},
		{At: "operations/IncreaseNodesDiskSize", JSON: call(`"NodeGroupId": ` + param("query", text) + `, "DataDiskSizes": ` + flat(list(disk))), Source: terraform},
		{At: "operations/UpdateClusterPaymentType", JSON: call(paying + `, "NodeGroups": ` + flat(list(convert))), Source: terraform},
		{At: "operations/UpdateNodeGroupPaymentType", JSON: call(paying + `, "NodeGroup": ` + flat(convert)), Source: terraform},
	}
}
