package eflo_test

import (
	"context"
	"slices"
	"testing"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/eflo"
	"github.com/clusterkit/clusterkit/eflo/eflotest"
	"github.com/clusterkit/clusterkit/internal/testkit/conformance"
	"github.com/clusterkit/clusterkit/internal/testkit/contract"
)

type (
	server    = *eflotest.Server
	client    = *eflo.Client
	operation = *clusterkit.Operation
	env       = conformance.Env[server, client]
	verb      = conformance.Verb[server, client]
	scene     = conformance.Case[client]
)

// wire is Alibaba's table of the API. The client needs no exception to it.
var wire = contract.For("eflo")

func TestConformance(t *testing.T) { service().Run(t) }
func FuzzTokens(f *testing.F)      { service().FuzzTokens(f) }
func FuzzReplies(f *testing.F)     { service().FuzzReplies(f) }
func BenchmarkGrowth(b *testing.B) { service().BenchmarkGrowth(b) }

func service() conformance.Service[server, client] {
	return conformance.Service[server, client]{
		Name:      "eflo",
		NewServer: eflotest.NewServer,
		New:       eflo.New,
		Watch:     wire.Watch,
		Kinds:     []conformance.Kind[server, client]{groupKind(), clusterKind()},
		Verbs:     slices.Concat(groupVerbs(), nodeVerbs(), clusterVerbs()),
		Once:      []string{"CreateCluster", "CreateNodeGroup", "ExtendCluster", "ShrinkCluster", "ChangeNodeGroup", "RebootNodes", "StopNodes", "ReimageNodes"},
		NoScale:   true,
		DeletePool: func(ctx context.Context, c client, clusterID, poolID string) (operation, error) {
			return c.DeleteNodeGroup(ctx, clusterID, poolID, eflo.DeleteNodeGroupOptions{})
		},
		Read: func(clusterID string) clusterkit.Request {
			return clusterkit.Request{Action: "DescribeCluster", Body: map[string]string{"ClusterId": clusterID}}
		},
	}
}
