package cs_test

import (
	"bytes"
	"fmt"
	"net/http"
	"testing"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/cs"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

func (w *world) task(t *testing.T, state string) (taskID string) {
	t.Helper()
	tasks := testkit.Must(w.ListTasks(t.Context(), w.cluster, cs.ListTasksOptions{State: state}))(t)
	if len(tasks) != 1 {
		t.Fatalf("the %s tasks are %+v; want one", state, tasks)
	}
	return tasks[0].ID
}

func TestAnUpgradeThatPausesAfterEveryBatch(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		id := w.srv.AddPool(w.cluster, "web", 3)
		upgrade := testkit.Must(w.UpgradeNodePool(t.Context(), w.cluster, id, "", cs.UpgradeNodePoolOptions{RollingPolicy: cs.RollingPolicy{PausePolicy: "EveryBatch"}}))(t)
		testkit.Is(t, upgrade.Wait(t.Context()), clusterkit.ErrPaused)
		taskID := w.task(t, "paused")
		testkit.Says(t, upgrade.Status().Message, taskID)
		// A process that knows nothing of the task hears of it too.
		testkit.Is(t, testkit.Outcome(w.newClient(t).ScaleNodePool(t.Context(), w.cluster, id, 4, manually))(t), clusterkit.ErrPaused)
		deletion := testkit.Must(w.newClient(t).DeleteNodePool(t.Context(), w.cluster, id, cs.DeleteNodePoolOptions{}))(t)
		if !deletion.Status().Paused {
			t.Errorf("the delete is %+v; want it paused", deletion.Status())
		}

		resume := testkit.Must(w.ResumeTask(t.Context(), w.cluster, taskID))(t)
		for range 2 { // waiting again lets no further batch go
			testkit.Is(t, resume.Wait(t.Context()), clusterkit.ErrPaused)
		}
		if task := testkit.Must(w.GetTask(t.Context(), w.cluster, taskID))(t); len(task.Results) != 2 || task.TargetID != id {
			t.Fatalf("the task is %+v; want two nodes done", task)
		}
		testkit.Done(w.ResumeTask(t.Context(), w.cluster, taskID))(t)
		testkit.Done(upgrade, nil)(t)
		_, err := w.GetTask(t.Context(), w.srv.AddCluster(), taskID)
		testkit.Is(t, err, clusterkit.ErrNotFound)
	})
}

func TestCancel(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		id := w.srv.AddPool(w.cluster, "web", 3)
		upgrade := testkit.Must(w.UpgradeNodePool(t.Context(), w.cluster, id, "", cs.UpgradeNodePoolOptions{}))(t)
		testkit.Done(w.CancelTask(t.Context(), w.cluster, w.task(t, "running")))(t)
		if got := failure(t, upgrade.Wait(t.Context())); got.Code != "canceled" {
			t.Errorf("the upgrade ended with %v", got)
		}
		testkit.Must(w.ScaleNodePool(t.Context(), w.cluster, id, 0, manually))(t)
		_, err := w.CancelTask(t.Context(), w.cluster, w.task(t, "running"))
		testkit.Says(t, fmt.Sprint(err), "TaskOperationNotSupported")
	})
}

func TestAnEarlierUpgradeDoesNotPassForALostOne(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		id := w.srv.AddPool(w.cluster, "web", 1)
		testkit.Done(w.UpgradeNodePool(t.Context(), w.cluster, id, "", cs.UpgradeNodePoolOptions{}))(t)
		w.srv.Inject(clustertest.Fault{Kind: clustertest.ServerError, Writes: true, Times: 1})
		testkit.Is(t, testkit.Outcome(w.UpgradeNodePool(t.Context(), w.cluster, id, "", cs.UpgradeNodePoolOptions{}))(t), clusterkit.ErrOutcomeUnknown)
	})
}

func TestHowATaskEnds(t *testing.T) {
	for ending, want := range map[string]string{
		`"state":"succeeded"`:           "<nil>",
		`"state":"failed","error":null`: "failed: failed: task",
		`"state":"error","error":{"code":"QuotaExceed.ElasticQuota","message":"m"}`:  "quota exceeded: QuotaExceed.ElasticQuota",
		`"state":"fail","error":{"code":400,"message":"a: OperationDenied.NoStock"}`: "no capacity: 400",
	} {
		inWorld(t, func(t *testing.T, w *world) {
			w.meddle = func(x *testkit.Exchange) {
				x.Reply = bytes.Replace(x.Reply, []byte(`"state":"success"`), []byte(ending), 1)
			}
			err := testkit.Outcome(w.ScaleNodePool(t.Context(), w.cluster, w.srv.AddPool(w.cluster, "web", 0), 1, manually))(t)
			testkit.Says(t, fmt.Sprint(err), want)
		})
	}
}

func TestAForgottenTaskLeavesThePoolToTell(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.meddle = func(x *testkit.Exchange) {
			if action(x) == "DescribeTaskInfo" {
				x.Status, x.Reply = http.StatusNotFound, []byte(`{"code":"Any"}`)
			}
		}
		id := w.srv.AddPool(w.cluster, "web", 0)
		testkit.Done(w.ScaleNodePool(t.Context(), w.cluster, id, 1, manually))(t)
		if nodes := w.nodeIDs(t, id); len(nodes) != 1 || len(w.bodies) != 1 {
			t.Errorf("the nodes are %v, after %v", nodes, w.bodies)
		}
	})
}

func TestAnUpgradeOfAllIsNotDoneByOneOfSomeNodes(t *testing.T) {
	for name, tt := range map[string]struct{ first, upgrades int }{"of one node": {1, 2}, "of all": {3, 1}} {
		testkit.Run(t, name, func(t *testing.T) {
			w := newWorld(t)
			id := w.srv.AddPool(w.cluster, "web", 3)
			testkit.Must(w.newClient(t).UpgradeNodePool(t.Context(), w.cluster, id, "", cs.UpgradeNodePoolOptions{NodeIDs: w.nodeIDs(t, id)[:tt.first]}))(t)
			op := testkit.Must(w.UpgradeNodePool(t.Context(), w.cluster, id, "", cs.UpgradeNodePoolOptions{}))(t)
			testkit.Done(w.newClient(t).Resume(op.Status().Token))(t)
			if len(w.bodies) != tt.upgrades {
				t.Errorf("sent %q; want %d upgrades", w.bodies, tt.upgrades)
			}
		})
	}
}
