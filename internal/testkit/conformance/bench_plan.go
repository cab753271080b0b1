package conformance

import (
	"fmt"
	"testing"

	"github.com/clusterkit/clusterkit/internal/testkit"
)

// BenchmarkPlan plans a topology of 20 pools and one of 200, in which every
// pool exists and is to grow. The fake's share is in the figures.
func (s Service[F, C]) BenchmarkPlan(b *testing.B) {
	small, large := s.planOf(b, 20), s.planOf(b, 200)
	testkit.Measure(b, "pools=20", small)
	testkit.Measure(b, "pools=200", large)
	testkit.Ratio(b, "ratio", large, small)
}

func (s Service[F, C]) planOf(b *testing.B, n int) func() error {
	e := s.env(b, testkit.Virtual())
	spec := Topology{ClusterID: e.ClusterID}
	for i := range n {
		name := fmt.Sprint("pool-", i)
		e.Server.AddPool(e.ClusterID, name, 1)
		spec.Pools = append(spec.Pools, Pool{Name: name, Size: 2})
	}
	return func() error {
		plan, err := s.Topologies.plan(b.Context(), e.Client, spec)
		if err == nil && len(plan.Parts) < n {
			return fmt.Errorf("the plan has %d parts; want one for each of %d pools", len(plan.Parts), n)
		}
		return err
	}
}
