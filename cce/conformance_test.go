package cce_test

import (
	"context"
	"slices"
	"testing"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/cce"
	"github.com/clusterkit/clusterkit/cce/ccetest"
	"github.com/clusterkit/clusterkit/internal/testkit/conformance"
)

type (
	fakeServer = *ccetest.Server
	client     = *cce.Client
	operation  = *clusterkit.Operation
	env        = conformance.Env[fakeServer, client]
	verb       = conformance.Verb[fakeServer, client]
	scene      = conformance.Case[client]
)

func TestConformance(t *testing.T) { service().Run(t) }
func FuzzTokens(f *testing.F)      { service().FuzzTokens(f) }
func FuzzReplies(f *testing.F)     { service().FuzzReplies(f) }
func BenchmarkGrowth(b *testing.B) { service().BenchmarkGrowth(b) }

func service() conformance.Service[fakeServer, client] {
	return conformance.Service[fakeServer, client]{
		Name:      "cce",
		NewServer: ccetest.NewServer,
		New:       cce.New,
		Watch:     againstModels,
		Kinds:     []conformance.Kind[fakeServer, client]{poolKind(), clusterKind(), nodeKind(), attachKind(), addonKind(), logKind(), upgradeKind()},
		Verbs:     slices.Concat(poolVerbs(), nodeVerbs(), addonVerbs(), clusterVerbs()),
		Once: []string{
			"CreateCluster", "ResizeCluster", "HibernateCluster", "AwakeCluster", "UpdateClusterEip",
			"CreateNodePool", "UpgradeNodePool", "CreateNode", "DeleteNode", "AddNode", "ResetNode", "RemoveNode", "CreateAddonInstance",
			"CreateUpgradeWorkFlow", "CreatePreCheck", "CreateClusterMasterSnapshot", "UpgradeCluster",
		},
		DeletePool: func(ctx context.Context, c client, clusterID, poolID string) (operation, error) {
			return c.DeleteNodePool(ctx, clusterID, poolID, cce.DeleteNodePoolOptions{})
		},
		Read: func(clusterID string) clusterkit.Request {
			return clusterkit.Request{Path: "/api/v3/projects/{project_id}/clusters/" + clusterID}
		},
		ManyNodes: 4010,
	}
}
