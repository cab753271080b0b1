package eflo_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/aliyun/alibaba-cloud-sdk-go/sdk"
	"github.com/aliyun/alibaba-cloud-sdk-go/sdk/auth/credentials"
	vendor "github.com/aliyun/alibaba-cloud-sdk-go/services/eflo-controller"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/eflo/eflotest"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

// vendorClient has made-up keys and a fixed address, so neither the SDK's
// credential chain nor its endpoint resolver runs.
func vendorClient(t testing.TB, cfg clusterkit.Config) *vendor.Client {
	t.Helper()
	keys := testkit.Must(cfg.Credentials.Retrieve(t.Context()))(t)
	options := sdk.NewConfig().WithAutoRetry(false)
	options.Transport = cfg.HTTPClient.Transport
	c := testkit.Must(vendor.NewClientWithOptions(cfg.Region, options, credentials.NewAccessKeyCredential(keys.AccessKey, keys.SecretKey.Reveal())))(t)
	c.Domain = strings.TrimPrefix(cfg.Endpoint, "http://")
	return c
}

// vendorCall makes one of the SDK's calls, with the request that fill completes.
func vendorCall[Req, Resp any](t *testing.T, call func(*Req) (Resp, error), req *Req, fill func(*Req)) Resp {
	t.Helper()
	if fill != nil {
		fill(req)
	}
	return testkit.Must(call(req))(t)
}

func TestVendorClientCompletesAllItsCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		srv := eflotest.NewServer(testkit.Virtual())
		defer srv.Close()
		c, free := vendorClient(t, srv.Config()), srv.AddFreeNodes(25)
		await := func(taskID string) {
			t.Helper()
			srv.Settle()
			task := vendorCall(t, c.DescribeTask, vendor.CreateDescribeTaskRequest(), func(r *vendor.DescribeTaskRequest) { r.TaskId = taskID })
			if task.TaskState != "execution_success" || len(task.Steps) == 0 {
				t.Fatalf("the task is %s", task.GetHttpContentString())
			}
		}
		want := func(what string, got, want any) {
			t.Helper()
			if got != want {
				t.Errorf("%s = %v; want %v", what, got, want)
			}
		}

		want("regions", len(vendorCall(t, c.DescribeRegions, vendor.CreateDescribeRegionsRequest(), nil).Regions), 1)
		want("zone", vendorCall(t, c.DescribeZones, vendor.CreateDescribeZonesRequest(), nil).Zones[1].ZoneId, eflotest.Zone)
		page := vendorCall(t, c.ListFreeNodes, vendor.CreateListFreeNodesRequest(), nil)
		rest := vendorCall(t, c.ListFreeNodes, vendor.CreateListFreeNodesRequest(), func(r *vendor.ListFreeNodesRequest) { r.NextToken = page.NextToken })
		want("pages of free nodes", fmt.Sprint(len(page.Nodes), len(rest.Nodes), rest.NextToken), "20 5")

		created := vendorCall(t, c.CreateCluster, vendor.CreateCreateClusterRequest(), func(r *vendor.CreateClusterRequest) {
			r.ClusterName, r.Tag = "train", &[]vendor.CreateClusterTag{{Key: "a", Value: "1"}}
			r.Networks.NewVpdInfo = vendor.CreateClusterNetworksNewVpdInfo{
				VpdCidr: "10.0.0.0/8", VpdSubnets: &[]vendor.CreateClusterNetworksNewVpdInfoVpdSubnetsItem{{SubnetCidr: "10.1.0.0/24"}},
			}
			r.Components = &[]vendor.CreateClusterComponents{{
				ComponentType: "ACKEdge", ComponentConfig: vendor.CreateClusterComponentsComponentConfig{BasicArgs: "{}", NodeUnits: &[]string{"{}"}},
			}}
			r.NodeGroups = &[]vendor.CreateClusterNodeGroups{{NodeGroupName: "g", Nodes: &[]vendor.CreateClusterNodeGroupsNodesItem{{NodeId: free[0], LoginPassword: password.Reveal()}}}}
		})
		await(created.TaskId)
		id := created.ClusterId
		describe := func() *vendor.DescribeClusterResponse {
			return vendorCall(t, c.DescribeCluster, vendor.CreateDescribeClusterRequest(), func(r *vendor.DescribeClusterRequest) { r.ClusterId = id })
		}
		want("state", describe().OperatingState, "running")
		groupID := vendorCall(t, c.ListClusterNodes, vendor.CreateListClusterNodesRequest(), func(r *vendor.ListClusterNodesRequest) { r.ClusterId = id }).Nodes[0].NodeGroupId

		await(vendorCall(t, c.ExtendCluster, vendor.CreateExtendClusterRequest(), func(r *vendor.ExtendClusterRequest) {
			r.ClusterId, r.NodeGroups = id, &[]vendor.ExtendClusterNodeGroups{{NodeGroupId: groupID, Nodes: &[]vendor.ExtendClusterNodeGroupsNodesItem{{NodeId: free[1], LoginPassword: password.Reveal()}}}}
		}).TaskId)
		await(vendorCall(t, c.RebootNodes, vendor.CreateRebootNodesRequest(), func(r *vendor.RebootNodesRequest) { r.ClusterId, r.Nodes = id, new(free[:2]) }).TaskId)
		await(vendorCall(t, c.ReimageNodes, vendor.CreateReimageNodesRequest(), func(r *vendor.ReimageNodesRequest) {
			r.ClusterId, r.Nodes = id, &[]vendor.ReimageNodesNodes{{NodeId: free[1], ImageId: newImage, Hostname: "b"}}
		}).TaskId)
		want("image", vendorCall(t, c.DescribeNode, vendor.CreateDescribeNodeRequest(), func(r *vendor.DescribeNodeRequest) { r.NodeId = free[1] }).ImageId, newImage)

		vendorCall(t, c.TagResources, vendor.CreateTagResourcesRequest(), func(r *vendor.TagResourcesRequest) {
			r.ResourceType, r.ResourceId, r.Tag = "Cluster", &[]string{id}, &[]vendor.TagResourcesTag{{Key: "b", Value: "2"}}
		})
		vendorCall(t, c.UntagResources, vendor.CreateUntagResourcesRequest(), func(r *vendor.UntagResourcesRequest) {
			r.ResourceType, r.ResourceId, r.TagKey = "Cluster", &[]string{id}, &[]string{"a"}
		})
		tags := vendorCall(t, c.ListTagResources, vendor.CreateListTagResourcesRequest(), func(r *vendor.ListTagResourcesRequest) { r.ResourceType = "Cluster" })
		want("tags", fmt.Sprint(shape.Map(tags.TagResources.TagResource, func(t vendor.TagResource) string { return t.TagKey })), "[acs:rm:rgId b]")
		vendorCall(t, c.ChangeResourceGroup, vendor.CreateChangeResourceGroupRequest(), func(r *vendor.ChangeResourceGroupRequest) {
			r.ResourceId, r.ResourceGroupId, r.ResourceRegionId = id, "rg-b", srv.Config().Region
		})
		want("resource group", vendorCall(t, c.ListClusters, vendor.CreateListClustersRequest(), nil).Clusters[0].ResourceGroupId, "rg-b")

		await(vendorCall(t, c.ShrinkCluster, vendor.CreateShrinkClusterRequest(), func(r *vendor.ShrinkClusterRequest) {
			both := []vendor.ShrinkClusterNodeGroupsNodesItem{{NodeId: free[0]}, {NodeId: free[1]}}
			r.ClusterId, r.NodeGroups = id, &[]vendor.ShrinkClusterNodeGroups{{NodeGroupId: groupID, Nodes: &both}}
		}).TaskId)
		vendorCall(t, c.DeleteCluster, vendor.CreateDeleteClusterRequest(), func(r *vendor.DeleteClusterRequest) { r.ClusterId = id })
		srv.Settle()
		want("clusters after the delete", len(vendorCall(t, c.ListClusters, vendor.CreateListClustersRequest(), nil).Clusters), 0)
	})
}
