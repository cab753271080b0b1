package cs_test

import (
	"context"
	"slices"
	"testing"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/cs"
	"github.com/clusterkit/clusterkit/cs/cstest"
	"github.com/clusterkit/clusterkit/internal/testkit/conformance"
)

type (
	fake      = *cstest.Server
	client    = *cs.Client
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
		Name:      "cs",
		NewServer: cstest.NewServer,
		New:       cs.New,
		Watch:     ack.Watch,
		Kinds:     []conformance.Kind[fake, client]{poolKind(), clusterKind(), addonKind()},
		Verbs:     slices.Concat(poolVerbs(), nodeVerbs(), taskVerbs(), clusterVerbs(), addonVerbs()),
		Once: []string{
			"CreateCluster", "UpgradeCluster", "MigrateCluster", "CreateClusterNodePool", "UpgradeClusterNodepool",
			"RepairClusterNodePool", "AttachInstancesToNodePool", "RemoveNodePoolNodes", "ResumeTask",
			"InstallClusterAddons", "UpgradeClusterAddons", "UnInstallClusterAddons",
		},
		DeletePool: func(ctx context.Context, c client, clusterID, poolID string) (operation, error) {
			return c.DeleteNodePool(ctx, clusterID, poolID, cs.DeleteNodePoolOptions{})
		},
		Read: func(clusterID string) clusterkit.Request {
			return clusterkit.Request{Action: "DescribeClusterDetail", Path: "/clusters/" + clusterID}
		},
		Serial: true,
	}
}
