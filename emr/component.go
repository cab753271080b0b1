package emr

import (
	"cmp"
	"context"
	"strings"

	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
)

// ComponentInstance is one component of an application on one node, such as
// the NodeManager of YARN. Its state is the nearest thing to a health check.
type ComponentInstance struct {
	Application, Component string // such as "YARN" and "NodeManager"
	NodeID, NodeName       string
	State                  string // such as [ComponentStarted]
	DesiredState           string // the state that the service keeps it in
	Ready                  bool   // it is started, or installed where it is not meant to run
	Role                   string // "active" or "standby", where the component has both
	CommissionState        string // such as "INSERVICE" or "DECOMMISSIONED"
}

type wireComponent struct {
	ApplicationName, ComponentName, NodeID, NodeName                string
	ComponentInstanceState, DesiredState, BizState, CommissionState string
}

func (w wireComponent) key() string {
	if w.ComponentName == "" || w.ComponentInstanceState == "" {
		return ""
	}
	return w.ApplicationName + " " + w.ComponentName + " " + cmp.Or(w.NodeID, w.NodeName)
}

func (w wireComponent) instance() ComponentInstance {
	state := w.ComponentInstanceState
	return ComponentInstance{
		Application: w.ApplicationName, Component: w.ComponentName, NodeID: w.NodeID, NodeName: w.NodeName,
		State: state, DesiredState: w.DesiredState, Role: w.BizState, CommissionState: w.CommissionState,
		Ready: state == ComponentStarted || state == ComponentInstalled && w.DesiredState != ComponentStarted,
	}
}

// ListComponentInstancesOptions are filters.
type ListComponentInstancesOptions struct {
	Application string // such as "YARN"
	Component   string // such as "NodeManager"
	NodeID      string // only this node's
	State       string // such as [ComponentStartFailed]
}

// ListComponentInstances returns each component on each node of the cluster,
// as far as it passes the filters.
func (c *Client) ListComponentInstances(ctx context.Context, clusterID string, o ListComponentInstancesOptions) ([]ComponentInstance, error) {
	if err := check.Args(func(v check.V) { v.NeedID("clusterID", clusterID); v.ID("NodeID", o.NodeID) }); err != nil {
		return nil, err
	}
	all, err := list[wireComponent](transport.About(ctx, clusterID, ""), c, "ListComponentInstances", clusterID, alibaba.Params{
		"ApplicationNames": only(strings.ToUpper(o.Application)), "ComponentNames": only(o.Component),
		"NodeIds": only(o.NodeID), "ComponentStates": only(o.State),
	})
	return shape.Map(all, wireComponent.instance), err
}
