package emr

import (
	"cmp"
	"context"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// ReleaseVersion is a release of EMR that a new cluster can run.
type ReleaseVersion struct {
	Name     string // for [Cluster.ReleaseVersion], such as "EMR-5.16.0"
	Series   string // the line of releases that it belongs to
	IaaSType string // what it runs on, such as "ECS"
}

type wireRelease struct{ ReleaseVersion, Series, IaasType string }

func (w wireRelease) key() string { return w.ReleaseVersion }

// ListReleaseVersionsOptions are filters.
type ListReleaseVersionsOptions struct {
	IaaSType string // such as "ECS"
}

// ListReleaseVersions returns the releases on offer for a type of cluster.
func (c *Client) ListReleaseVersions(ctx context.Context, t ClusterType, o ListReleaseVersionsOptions) ([]ReleaseVersion, error) {
	if err := check.Args(func(v check.V) { v.Required("clusterType", t != "") }); err != nil {
		return nil, err
	}
	all, err := catalog[wireRelease](ctx, c, "ListReleaseVersions", alibaba.Params{"ClusterType": t, "IaasType": o.IaaSType})
	return shape.Map(all, func(w wireRelease) ReleaseVersion { return ReleaseVersion{w.ReleaseVersion, w.Series, w.IaasType} }), err
}

// InstanceType is a kind of ECS instance that a group can use.
type InstanceType struct {
	Name                 string // for [NodeGroup.InstanceTypes], such as "ecs.g7.xlarge"
	Family               string // such as "ecs.g7"
	Category             string // the service's word for what it is suited to
	CPUCores             int    // vCPUs
	CPUArchitecture      string // such as "X86"
	LocalStorageAmount   int    // how many local disks it has
	LocalStorageCapacity int    // the size of its local disks, as the service gives it
	Optimized            bool   // it is I/O optimised
}

type wireInstanceType struct {
	InstanceType, InstanceTypeFamily, InstanceCategory, CPUArchitecture string
	CPUCore, LocalStorageAmount, LocalStorageCapacity                   int
	Optimized                                                           bool
}

func (w wireInstanceType) key() string { return w.InstanceType }

// ListInstanceTypesOptions say what the instances are for. The first three are required.
type ListInstanceTypesOptions struct {
	ZoneID         string        // such as "cn-hangzhou-i"
	ClusterType    ClusterType   // such as [TypeDataLake]
	NodeGroupType  NodeGroupType // such as [GroupTask]
	PaymentType    PaymentType   // [PayAsYouGo] by default
	ReleaseVersion string        // such as "EMR-5.16.0"
	DeployMode     string        // "NORMAL" or "HA"
	Name           string        // only this type
}

// ListInstanceTypes returns the types on offer for a kind of group.
func (c *Client) ListInstanceTypes(ctx context.Context, o ListInstanceTypesOptions) ([]InstanceType, error) {
	if err := check.Args(func(v check.V) {
		v.Required("ZoneID", o.ZoneID != "")
		v.Required("ClusterType", o.ClusterType != "")
		v.Required("NodeGroupType", o.NodeGroupType != "")
	}); err != nil {
		return nil, err
	}
	all, err := catalog[wireInstanceType](ctx, c, "ListInstanceTypes", alibaba.Params{
		"ZoneId": o.ZoneID, "ClusterType": o.ClusterType, "NodeGroupType": o.NodeGroupType, "PaymentType": cmp.Or(o.PaymentType, PayAsYouGo),
		"ReleaseVersion": o.ReleaseVersion, "DeployMode": o.DeployMode, "InstanceType": o.Name,
	})
	return shape.Map(all, func(w wireInstanceType) InstanceType {
		return InstanceType{
			Name: w.InstanceType, Family: w.InstanceTypeFamily, Category: w.InstanceCategory,
			CPUCores: w.CPUCore, CPUArchitecture: w.CPUArchitecture,
			LocalStorageAmount: w.LocalStorageAmount, LocalStorageCapacity: w.LocalStorageCapacity, Optimized: w.Optimized,
		}
	}), err
}

// Machines returns the ECS instance types of the region, with their
// pay-as-you-go stock by zone. It needs read access to ECS, which no other call
// does. ListInstanceTypes tells which of them EMR takes for a kind of group.
func (c *Client) Machines(ctx context.Context, f clusterkit.MachineFilter) ([]clusterkit.Machine, error) {
	return c.ecs.Machines(ctx, f)
}
