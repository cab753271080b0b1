package cs

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
)

// wireCluster is a cluster as read. The spec's tags are those of a create,
// which spells the VPC and the version otherwise.
type wireCluster struct {
	Cluster
	ID             string `ack:"cluster_id"`
	State          string `ack:"state"`
	Type           string `ack:"cluster_type"`
	VPC            string `ack:"vpc_id"`
	CurrentVersion string `ack:"current_version"`
	NextVersion    string `ack:"next_version"`
	Size           int    `ack:"size"`
	MasterURL      string `ack:"master_url"`
	WorkerRole     string `ack:"worker_ram_role_name"`
	Created        string `ack:"created"`
	Updated        string `ack:"updated"`
}

func (w *wireCluster) Whole() error {
	if check.IDs("", w.ID) != nil || w.State == "" {
		return transport.Lacks("the cluster's ID or state")
	}
	return nil
}

func (w *wireCluster) spec() *Cluster {
	c := w.Cluster
	c.VPCID, c.Version = w.VPC, w.CurrentVersion
	c.ClusterSpec = cmp.Or(c.ClusterSpec, EditionBasic) // old Basic clusters report none
	if len(c.VSwitchIDs) == 0 {
		c.VSwitchIDs = nil
	}
	return &c
}

func (w *wireCluster) deleted() bool { return w.State == "deleted" }

func (c *Client) readCluster(ctx context.Context, id string) (*wireCluster, error) {
	w := &wireCluster{}
	err := c.get(ctx, "DescribeClusterDetail", transport.Path("clusters", id), nil, w)
	if err == nil && w.deleted() {
		err = apply.NotFound(apply.ClusterKind, id)
	}
	return w, err
}

type wireClusters struct {
	Clusters []wireCluster `json:"clusters"`
	Page     *paging       `json:"page_info"`
}

func (w *wireClusters) Whole() error { return wholePage(w.Clusters, w.Page, (*wireCluster).Whole) }

func (c *Client) readClusters(ctx context.Context, o ListClustersOptions) ([]*wireCluster, error) {
	all, err := transport.ByNumber(func(w *wireCluster) string { return w.ID }, func(page int) ([]*wireCluster, int, error) {
		var reply wireClusters
		query := alibaba.Params{"name": o.Name, "cluster_type": o.Type, "cluster_spec": o.ClusterSpec, "page_number": page, "page_size": pageSize}
		err := c.get(ctx, "DescribeClustersForRegion", transport.Path("regions", c.api.Region(), "clusters"), query, &reply)
		return shape.Map(reply.Clusters, func(w wireCluster) *wireCluster { return &w }), shape.Value(reply.Page).Total, err
	})
	return slices.DeleteFunc(all, (*wireCluster).deleted), err
}

func (c *Client) readClusterNamed(ctx context.Context, name string) (*wireCluster, error) {
	all, err := c.readClusters(ctx, ListClustersOptions{Name: name})
	if err != nil {
		return nil, err
	}
	w, err := apply.Named(apply.ClusterKind, name, all, func(w *wireCluster) (string, string) { return w.ID, w.Name })
	if err != nil {
		return nil, err
	}
	return c.readCluster(ctx, w.ID) // the list tells less
}

const managedType = "ManagedKubernetes"

func (c *Client) postCluster(ctx context.Context, _ *apply.Run, spec *Cluster) (apply.Receipt, error) {
	reply, err := c.write(ctx, alibaba.ROA{Action: "CreateCluster", Method: http.MethodPost, Path: "/clusters", Body: struct {
		Cluster
		Type    string `ack:"cluster_type"`
		Profile string `ack:"profile"`
		Region  string `ack:"region_id"`
	}{*spec, managedType, "Default", c.api.Region()}})
	return apply.Receipt{ID: reply.ClusterID, Task: reply.TaskID}, err
}

// putCluster sends the fields of patch, and a block whole.
func (c *Client) putCluster(ctx context.Context, w *wireCluster, patch *Cluster) (apply.Receipt, error) {
	body := struct {
		Cluster
		NewName string `ack:"cluster_name"`
		RRSA    *bool  `ack:"enable_rrsa"`
	}{*patch, patch.Name, patch.EnableRRSA}
	body.Name, body.EnableRRSA = "", nil
	if patch.MaintenanceWindow != nil {
		body.MaintenanceWindow = shape.Overlay(w.MaintenanceWindow, patch.MaintenanceWindow)
	}
	if patch.OperationPolicy != nil {
		body.OperationPolicy = shape.Overlay(w.OperationPolicy, patch.OperationPolicy)
	}
	return c.start(ctx, alibaba.ROA{Action: "ModifyCluster", Method: http.MethodPut, Path: transport.Path("api", "v2", "clusters", w.ID), Kind: transport.Repeatable, Body: body})
}

func (c *Client) postTags(ctx context.Context, w *wireCluster, patch *Cluster) (apply.Receipt, error) {
	return c.start(ctx, alibaba.ROA{
		Action: modifyTags, Method: http.MethodPost, Path: transport.Path("clusters", w.ID, "tags"), Kind: transport.Repeatable, Body: alibaba.LowerTags(patch.Tags),
	})
}

// postMigration sends what Alibaba's Terraform provider does; its SDK lacks both keys.
func (c *Client) postMigration(ctx context.Context, w *wireCluster, patch *Cluster) (apply.Receipt, error) {
	return c.start(ctx, alibaba.ROA{Action: migrate, Method: http.MethodPost, Path: transport.Path("clusters", w.ID, "migrate"), Body: struct {
		Type string  `ack:"type"`
		Spec Edition `ack:"spec"`
	}{managedType, patch.ClusterSpec}})
}

func (c *Client) postClusterUpgrade(ctx context.Context, w *wireCluster, patch *Cluster) (apply.Receipt, error) {
	version := patch.Version
	if apply.CompareVersions(version, w.NextVersion) == 0 {
		version = w.NextVersion
	}
	return c.start(ctx, alibaba.ROA{Action: upgradeControlPlane, Method: http.MethodPost, Path: transport.Path("api", "v2", "clusters", w.ID, "upgrade"), Body: struct {
		Version    string `ack:"next_version"`
		MasterOnly bool   `ack:"master_only"`
	}{version, true}})
}
