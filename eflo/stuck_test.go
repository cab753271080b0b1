package eflo_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/eflo"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

// soon is testkit.Outcome for a wait that must end within hours.
func soon(op operation, err error) func(*testing.T) error {
	return func(t *testing.T) error {
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Hour)
		defer cancel()
		return op.Wait(ctx)
	}
}

// failTask makes the call's task fail and leave the resource in the state, and returns the task's ID.
func (w *world) failTask(t *testing.T, id, state string, call func() (operation, error)) string {
	t.Helper()
	w.srv.Inject(clustertest.Fault{Kind: clustertest.NodeFailure, Times: 1})
	op := testkit.Must(call())(t)
	taskID, before := op.Status().TaskID, w.rewrite
	w.srv.Settle()
	w.srv.SetState(id, state)
	w.rewrite = func(action, reply string) string {
		if action == "DescribeTask" && w.sent[action].Get("TaskId") == taskID {
			return `{"RequestId":"r","TaskState":"execution_fail","Message":"it broke"}`
		}
		if before != nil {
			return before(action, reply)
		}
		return reply
	}
	testkit.Says(t, fmt.Sprint(op.Wait(t.Context())), "it broke")
	return taskID
}

func TestWhatAFailedTaskLeavesHangsNoWait(t *testing.T) {
	inWorld(t, "a node that is still leaving cannot be attached", func(t *testing.T, w *world) {
		ctx, other := t.Context(), w.srv.AddCluster()
		w.failTask(t, w.members[0], eflo.NodeCutting, func() (operation, error) {
			return w.RemoveNodes(ctx, w.cluster, w.web, w.members[:1], clusterkit.RemoveOptions{})
		})
		spec := group("new", w.members[0])
		spec.ClusterID = other
		for _, err := range []error{
			soon(w.AttachNodes(ctx, w.cluster, w.web, nodes(w.members[0]), eflo.AttachNodesOptions{}))(t),
			soon(w.EnsureNodeGroup(ctx, spec, safely))(t),
		} {
			testkit.Says(t, fmt.Sprint(err), "invalid", w.members[0], "support ticket")
		}
		w.wrote(t, "ShrinkCluster")
	})
	inWorld(t, "without its task, such a node is named by a wait that goes on", func(t *testing.T, w *world) {
		w.srv.SetState(w.members[0], eflo.NodeCutting)
		err := soon(w.EnsureNodeGroup(t.Context(), w.spec(), safely))(t)
		testkit.Is(t, err, context.DeadlineExceeded)
		testkit.Says(t, err.Error(), w.members[0]+" is Cutting")
	})
	inWorld(t, "a hyper node that is still leaving can be detached again", func(t *testing.T, w *world) {
		ids := w.srv.AddFreeHyperNodes(1)
		attach := func() (operation, error) {
			return w.AttachHyperNodes(t.Context(), w.cluster, w.web, []eflo.HyperNode{{HyperNodeID: ids[0]}}, eflo.AttachNodesOptions{})
		}
		remove := func() (operation, error) {
			return w.RemoveHyperNodes(t.Context(), w.cluster, w.web, ids, clusterkit.RemoveOptions{})
		}
		testkit.Done(attach())(t)
		w.failTask(t, ids[0], eflo.NodeCutting, remove)
		testkit.Is(t, soon(attach())(t), clusterkit.ErrInvalid)
		testkit.Is(t, soon(remove())(t), nil)
		w.wrote(t, "ExtendCluster", "ShrinkCluster", "ShrinkCluster")
	})
	// keep leaves the cluster in the state, with a task that has failed.
	keep := func(t *testing.T, w *world, state string) {
		taskID := w.failTask(t, w.cluster, eflo.ClusterRunning, func() (operation, error) { return joinings()["attach"](t.Context(), w) })
		w.replace("DescribeCluster", `"TaskId":"",?`, "")
		w.replace("DescribeCluster", `"OperatingState":"running"`, fmt.Sprintf(`"OperatingState":%q,"TaskId":%q`, state, taskID))
	}
	for name, call := range map[string]func(context.Context, *world) (operation, error){
		"an update": func(ctx context.Context, w *world) (operation, error) {
			return w.UpdateCluster(ctx, w.cluster, eflo.Cluster{Tags: map[string]string{"a": "b"}}, safely)
		},
		"a topology": func(ctx context.Context, w *world) (operation, error) {
			return w.EnsureTopology(ctx, eflo.Topology{ClusterID: w.cluster, Pools: []eflo.NodeGroup{group("new", "e01-c")}}, safely)
		},
		"a purchase": joinings()["buy"],
	} {
		inWorld(t, "a cluster that still reads as expanding takes "+name, func(t *testing.T, w *world) {
			keep(t, w, "expanding")
			testkit.Is(t, soon(call(t.Context(), w))(t), nil)
		})
	}
	inWorld(t, "a cluster that still reads as initializing has failed", func(t *testing.T, w *world) {
		keep(t, w, eflo.ClusterInitializing)
		testkit.Says(t, fmt.Sprint(soon(w.UpdateCluster(t.Context(), w.cluster, eflo.Cluster{}, safely))(t)), "it broke")
		spec := group("new")
		spec.ClusterID = w.cluster
		testkit.Is(t, soon(w.CreateNodeGroup(t.Context(), spec))(t), nil) // Lingjun decides
	})
}
