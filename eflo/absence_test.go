package eflo_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/eflo"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

// unexplained is a refusal whose code means nothing to the client.
const unexplained = `{"RequestId":"r","Code":"Unheard.Of","Message":"No."}`

func (w *world) deleteWeb(t *testing.T) error {
	w.srv.AddPool(w.cluster, "spare", 0) // a cluster keeps its last group
	return testkit.Outcome(w.DeleteNodeGroup(t.Context(), w.cluster, w.web, eflo.DeleteNodeGroupOptions{}))(t)
}

func TestADeleteIsNeverFalselyDone(t *testing.T) {
	for _, writes := range []int{0, 1} {
		inWorld(t, fmt.Sprint("the list leaves the group out after ", writes, " writes"), func(t *testing.T, w *world) {
			w.rewrite = func(action, reply string) string {
				if action == "ListNodeGroups" && len(testkit.Writes(w.srv)) == writes {
					return `{"RequestId":"r"}`
				}
				return reply
			}
			testkit.Is(t, w.deleteWeb(t), nil)
			w.wrote(t, "ShrinkCluster", "DeleteNodeGroup")
		})
	}
	inWorld(t, "nodes that are not found are no group that is gone", func(t *testing.T, w *world) {
		w.replace("ListClusterNodes", `(?s).+`, `{"RequestId":"r","Code":"RESOURCE_NOT_FOUND"}`)
		if err := w.deleteWeb(t); err == nil {
			t.Error("the delete succeeded")
		}
	})
	inWorld(t, "a refused delete", func(t *testing.T, w *world) {
		w.srv.Pause()
		w.srv.SetSize(w.cluster, w.web, 0)
		for _, action := range []string{"DeleteNodeGroup", "DeleteCluster", "DescribeNodeGroup"} {
			w.replace(action, `(?s).+`, unexplained)
		}
		_, err := w.DeleteCluster(t.Context(), w.cluster, eflo.DeleteClusterOptions{})
		testkit.Says(t, fmt.Sprint(err), "Unheard.Of")
		testkit.Says(t, fmt.Sprint(w.deleteWeb(t)), "DeleteNodeGroup", "Unheard.Of")
	})
}

func TestOneStaleListFailsNoDelete(t *testing.T) {
	for _, lost := range []bool{false, true} {
		for stale := range 3 {
			inWorld(t, fmt.Sprint("list ", stale, ", the reply lost: ", lost), func(t *testing.T, w *world) {
				if lost {
					w.srv.Inject(clustertest.Fault{Call: "DeleteNodeGroup", Kind: clustertest.LoseReply, Times: 1})
				}
				var before string
				lists := 0
				w.rewrite = func(action, reply string) string {
					switch {
					case action != "ListNodeGroups":
					case len(testkit.Writes(w.srv)) < 2:
						before = reply
					default:
						if lists++; lists == stale+1 {
							return before
						}
					}
					return reply
				}
				testkit.Is(t, w.deleteWeb(t), nil)
			})
		}
	}
}

func TestADeleteThatIsRefusedAsItHasWorked(t *testing.T) {
	for _, action := range []string{"DeleteNodeGroup", "DeleteCluster"} {
		inWorld(t, action, func(t *testing.T, w *world) {
			w.srv.Inject(clustertest.Fault{Call: action, Kind: clustertest.LoseReply, Times: 1})
			w.rewrite = func(called, reply string) string {
				if called != action {
					return reply
				}
				w.srv.Settle()
				return unexplained
			}
			if action == "DeleteCluster" {
				testkit.Done(w.DeleteCluster(t.Context(), w.cluster, eflo.DeleteClusterOptions{}))(t)
			} else {
				testkit.Is(t, w.deleteWeb(t), nil)
			}
		})
	}
}

func TestAnUnexplainedRefusal(t *testing.T) {
	for _, action := range []string{"ListClusters", "DescribeCluster", "ListNodeGroups", "DescribeNodeGroup", "ListClusterNodes"} {
		inWorld(t, "of "+action+" creates nothing", func(t *testing.T, w *world) {
			cluster, spec := testkit.Must(w.GetCluster(t.Context(), w.cluster))(t).Spec, w.spec()
			cluster.NodeGroups[0].KeyPairName, spec.KeyPairName = "ops", "ops"
			w.replace(action, `(?s).+`, unexplained)
			testkit.Says(t, fmt.Sprint(testkit.Outcome(w.EnsureCluster(t.Context(), cluster, safely))(t)), "Unheard.Of")
			_ = testkit.Outcome(w.EnsureNodeGroup(t.Context(), spec, safely))(t) // it does not make each of the reads
			if n := testkit.Count(w.srv, "CreateCluster") + testkit.Count(w.srv, "CreateNodeGroup"); n > 0 {
				t.Errorf("the writes are %v; want no create", testkit.Writes(w.srv))
			}
		})
	}
	inWorld(t, "under 403 is no task that has expired", func(t *testing.T, w *world) {
		w.replace("DescribeCluster", "expanding", "running")
		spec := w.spec(append(w.members, "e01-new")...)
		testkit.Must(w.EnsureNodeGroup(t.Context(), spec, safely))(t)
		restarted := testkit.Must(eflo.New(testkit.Watch(w.srv.Config(), func(x *testkit.Exchange) {
			action := x.Request.URL.Query().Get("Action")
			if x.Reply = []byte(w.rewrite(action, string(x.Reply))); action == "DescribeTask" {
				x.Status, x.Reply = http.StatusForbidden, []byte(unexplained)
			}
		})))(t)
		_, err := restarted.EnsureNodeGroup(t.Context(), spec, safely)
		w.wrote(t, "ExtendCluster")
		testkit.Says(t, fmt.Sprint(err), "Unheard.Of")
	})
}
