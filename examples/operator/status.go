package main

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/examples/operator/api"
)

// statusOf returns the resource's status after a poll of op.
func statusOf(res *api.KapsuleCluster, op *clusterkit.Operation) *api.Status {
	status := res.Status.DeepCopy()
	status.ClusterID = cmp.Or(op.Status().ResourceID, status.ClusterID)
	setConditions(status, res.Generation, op.Status(), op.Err())
	if parts := op.Parts(); parts != nil {
		status.Pools = nil
		for _, part := range parts {
			if part.Kind == "pool" {
				reason, message := describe(part.Status, part.Err)
				status.Pools = append(status.Pools, api.PoolStatus{
					Name: part.Name, ID: part.Status.ResourceID,
					ReadyNodes: part.Status.Ready, DesiredNodes: part.Status.Desired,
					Reason: reason, Message: message,
				})
			}
		}
	}
	return status
}

func setConditions(status *api.Status, generation int64, st clusterkit.Status, err error) {
	reason, message := describe(st, err)
	set := func(kind string, holds bool) {
		condition := metav1.Condition{Type: kind, Status: metav1.ConditionFalse, Reason: reason, Message: message, ObservedGeneration: generation}
		if holds {
			condition.Status = metav1.ConditionTrue
		}
		meta.SetStatusCondition(&status.Conditions, condition)
	}
	set("Ready", st.Done && err == nil)
	set("Stalled", st.Done && err != nil || st.Paused)
}

func describe(st clusterkit.Status, err error) (reason, message string) {
	switch {
	case err != nil:
		return clusterkit.Reason(err), err.Error()
	case st.Paused:
		return "Paused", cmp.Or(st.Message, st.Step)
	case st.Done:
		return "UpToDate", ""
	}
	return "Progressing", cmp.Or(st.Step, st.State)
}
