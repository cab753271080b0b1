package emrtest

import "github.com/clusterkit/clusterkit/internal/fake"

type release struct{ ReleaseVersion, Series, IaasType string }

func (s *Server) listReleases(_ *fake.Request, p struct{ ClusterType, IaasType string }) fake.Reply {
	if p.ClusterType == "" {
		return s.missing("ClusterType")
	}
	all := []release{{"EMR-5.16.0", "EMR-5.x", "ECS"}, {"EMR-3.50.0", "EMR-3.x", "ECS"}}
	return s.ok(fields{"ReleaseVersions": fake.Where(all, func(r release) bool { return is(p.IaasType, r.IaasType) })})
}

type instanceType struct {
	InstanceType, InstanceTypeFamily         string
	CPUArchitecture                          string `json:"CpuArchitecture"`
	CPUCore                                  int    `json:"CpuCore"`
	LocalStorageAmount, LocalStorageCapacity int
	Optimized                                bool
}

type listInstanceTypesParams struct {
	inGroup
	ZoneID                                                                            string `json:"ZoneId"`
	ClusterType, NodeGroupType, PaymentType, ReleaseVersion, DeployMode, InstanceType string
}

func (s *Server) listInstanceTypes(_ *fake.Request, p listInstanceTypesParams) fake.Reply {
	if p.ZoneID == "" || p.ClusterType == "" || p.NodeGroupType == "" || p.PaymentType == "" {
		return s.missing("ZoneId, ClusterType, NodeGroupType and PaymentType")
	}
	all := []instanceType{
		{"ecs.g7.xlarge", "ecs.g7", "X86", 4, 0, 0, true},
		{"ecs.g7.2xlarge", "ecs.g7", "X86", 8, 0, 0, true},
		{"ecs.d2s.5xlarge", "ecs.d2s", "X86", 20, 8, 7300, true},
	}
	return s.ok(fields{"InstanceTypes": fake.Where(all, func(t instanceType) bool { return is(p.InstanceType, t.InstanceType) })})
}
