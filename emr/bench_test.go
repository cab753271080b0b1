package emr_test

import "testing"

func BenchmarkPlan(b *testing.B) { service().BenchmarkPlan(b) }
