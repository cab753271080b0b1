package kapsule_test

import (
	"context"
	"slices"
	"testing"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/testkit/conformance"
	"github.com/clusterkit/clusterkit/kapsule"
	"github.com/clusterkit/clusterkit/kapsule/kapsuletest"
)

type (
	fake      = *kapsuletest.Server
	client    = *kapsule.Client
	operation = *clusterkit.Operation
	env       = conformance.Env[fake, client]
	verb      = conformance.Verb[fake, client]
	scene     = conformance.Case[client]
)

func TestConformance(t *testing.T) { service().Run(t) }
func FuzzTokens(f *testing.F)      { service().FuzzTokens(f) }
func FuzzReplies(f *testing.F)     { service().FuzzReplies(f) }
func BenchmarkGrowth(b *testing.B) { service().BenchmarkGrowth(b) }

func service() conformance.Service[fake, client] {
	return conformance.Service[fake, client]{
		Name:      "kapsule",
		NewServer: kapsuletest.NewServer,
		New:       kapsule.New,
		Kinds:     []conformance.Kind[fake, client]{poolKind(), clusterKind(), aclKind()},
		Verbs:     slices.Concat(poolVerbs(), nodeVerbs(), clusterVerbs()),
		Once:      []string{"CreateCluster", "CreatePool", "UpgradeCluster", "UpgradePool", "SetClusterType", "RebootNode", "ReplaceNode", "DeleteNode"},
		DeletePool: func(ctx context.Context, c client, clusterID, poolID string) (operation, error) {
			return c.DeletePool(ctx, clusterID, poolID, kapsule.DeletePoolOptions{})
		},
		Read: func(clusterID string) clusterkit.Request {
			return clusterkit.Request{Path: "/k8s/v1/regions/fr-par/clusters/" + clusterID}
		},
	}
}
