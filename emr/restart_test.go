package emr_test

import (
	"testing"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/emr"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

func TestRestartApplication(t *testing.T) {
	const action = "RunApplicationAction"
	restart := func(t *testing.T, w *world, o emr.RestartApplicationOptions) error {
		return testkit.Outcome(w.RestartApplication(t.Context(), w.cluster, "yarn", o))(t)
	}
	unready := func(t *testing.T, w *world) (states []string) {
		for _, i := range testkit.Must(w.ListComponentInstances(t.Context(), w.cluster, emr.ListComponentInstancesOptions{}))(t) {
			if !i.Ready {
				states = append(states, i.Component+" "+i.State)
			}
		}
		return states
	}
	run(t, "rolls, and is done when the components run", func(t *testing.T, w *world) {
		w.srv.AddPool(w.cluster, "web", 4)
		o := emr.RestartApplicationOptions{Components: []string{"NodeManager"}, BatchSize: 2, Interval: 1500 * time.Millisecond}
		op := testkit.Must(w.RestartApplication(t.Context(), w.cluster, "YARN", o))(t)
		time.Sleep(70 * time.Second) // the service's operation has ended
		equal(t, "the unready", unready(t, w), "NodeManager STARTING", "NodeManager STARTING")
		if st := testkit.Must(op.Poll(t.Context()))(t); st.Done || st.Ready != 2 || st.Desired != 4 {
			t.Errorf("status = %+v; want 2 of 4", st)
		}
		testkit.Done(op, nil)(t)
		equal(t, "the unready", unready(t, w))
		equal(t, "the intervals", w.values(action, "Interval"), "2")
	})
	run(t, "stops at a component that does not start", func(t *testing.T, w *world) {
		w.srv.AddPool(w.cluster, "web", 2)
		w.srv.Inject(clustertest.Fault{Kind: clustertest.NodeFailure})
		testkit.Says(t, failure(t, restart(t, w, emr.RestartApplicationOptions{})).Error(), "ResourceManager is START_FAILED")
		equal(t, "the unready", unready(t, w), "ResourceManager START_FAILED")
		w.srv.ClearFaults()
		testkit.Is(t, restart(t, w, emr.RestartApplicationOptions{}), nil)
	})
	run(t, "a node that was passed over is no success", func(t *testing.T, w *world) {
		node := testkit.Must(w.Scaler().Nodes(t.Context(), w.cluster, w.srv.AddPool(w.cluster, "web", 2)))(t)[1].ID
		w.srv.SetState(node, emr.NodeStopped)
		token := testkit.Must(w.RestartApplication(t.Context(), w.cluster, "YARN", emr.RestartApplicationOptions{}))(t).Status().Token
		testkit.Says(t, failure(t, testkit.Outcome(w.newClient(t).Resume(token))(t)).Error(), node, "abnormal")
	})
	run(t, "a lost reply does not restart twice", func(t *testing.T, w *world) {
		w.srv.Inject(clustertest.Fault{Kind: clustertest.LoseReply, Writes: true})
		testkit.Is(t, restart(t, w, emr.RestartApplicationOptions{}), clusterkit.ErrOutcomeUnknown)
		w.wrote(t, action)
	})
	run(t, "what the cluster lacks is refused", func(t *testing.T, w *world) {
		equal(t, "the faults", testkit.Fields(restart(t, w, emr.RestartApplicationOptions{Components: []string{"DataNode"}})), "Components[0]")
		equal(t, "the faults", testkit.Fields(restart(t, w, emr.RestartApplicationOptions{Components: []string{}})), "Components")
		_, err := w.RestartApplication(t.Context(), w.cluster, "HIVE", emr.RestartApplicationOptions{})
		equal(t, "the faults", testkit.Fields(err), "application")
		w.wrote(t)
	})
}
