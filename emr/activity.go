package emr

import (
	"context"
	"time"

	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
)

// ScalingActivity is a resize that a policy made.
type ScalingActivity struct {
	ID, NodeGroupID string
	// State is such as [ActivitySuccessful].
	State string

	Type        string // "SCALE_OUT" or "SCALE_IN"
	RuleName    string // the rule that fired
	Nodes       int    // how many it meant to add or remove
	Description string // the service's words
	OperationID string // of the work that it started
	StartedAt   time.Time
	EndedAt     time.Time // zero while it runs
}

const listActivities = "ListAutoScalingActivities"

type wireActivity struct {
	PolicyType                                                                               string
	ActivityID, ActivityState, ActivityType, NodeGroupID, RuleName, Description, OperationID string
	ExpectNum                                                                                int
	StartTime, EndTime                                                                       millis
}

func (w wireActivity) key() string { return w.ActivityID }

// ListScalingActivitiesOptions are filters.
type ListScalingActivitiesOptions struct {
	NodeGroupID  string    // only this group's
	State        string    // such as "FAILED"
	Type         string    // "SCALE_OUT" or "SCALE_IN"
	RuleName     string    // only this rule's
	Since, Until time.Time // zero is no bound
}

// ListScalingActivities returns what the cluster's policies have done, as far
// as it passes the filters.
func (c *Client) ListScalingActivities(ctx context.Context, clusterID string, o ListScalingActivitiesOptions) ([]ScalingActivity, error) {
	if err := check.Args(func(v check.V) { v.NeedID("clusterID", clusterID); v.ID("NodeGroupID", o.NodeGroupID) }); err != nil {
		return nil, err
	}
	filters := alibaba.Params{
		"NodeGroupId": o.NodeGroupID, "ScalingActivityStates": only(o.State), "ScalingActivityType": o.Type, "ScalingRuleName": o.RuleName,
	}
	if !o.Since.IsZero() {
		filters["StartTime"] = o.Since.UnixMilli()
	}
	if !o.Until.IsZero() {
		filters["EndTime"] = o.Until.UnixMilli()
	}
	all, err := list[wireActivity](transport.About(ctx, clusterID, ""), c, listActivities, clusterID, filters)
	return shape.Map(all, func(w wireActivity) ScalingActivity {
		return ScalingActivity{
			ID: w.ActivityID, NodeGroupID: w.NodeGroupID, State: w.ActivityState,
			Type: w.ActivityType, RuleName: w.RuleName, Nodes: w.ExpectNum, Description: w.Description, OperationID: w.OperationID,
			StartedAt: w.StartTime.time(), EndedAt: w.EndTime.time(),
		}
	}), err
}
