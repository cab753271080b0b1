package cs

import (
	"context"
	"net/http"
	"time"

	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/transport"
)

const (
	runCheck = "RunClusterCheck"

	// checkPrefix tells a check's ID from a task's, as an operation follows either.
	checkPrefix = "check."
)

type checkRequest struct {
	Type   string `ack:"type"`
	Target string `ack:"target"`
}

func clusterCheck(controlPlaneOnly bool) checkRequest {
	if controlPlaneOnly {
		return checkRequest{Type: "MasterUpgrade"}
	}
	return checkRequest{Type: "ClusterUpgrade"}
}

type wireCheck struct {
	ID              string `json:"check_id"`
	Status, Message string
	Created         string `json:"created_at"`
}

func (w *wireCheck) Whole() error {
	if check.IDs("", w.ID) != nil {
		return transport.Lacks("check_id")
	}
	return nil
}

// postCheck starts a pre-check, which changes nothing. Keys that may not run
// one go on without it, as ACK checks again by itself when the upgrade starts.
func (c *Client) postCheck(ctx context.Context, clusterID string, body checkRequest) (apply.Receipt, error) {
	var reply wireCheck
	err := c.api.ROA(ctx, alibaba.ROA{
		Action: runCheck, Method: http.MethodPost, Path: transport.Path("clusters", clusterID, "checks"), Kind: transport.Repeatable, Body: alibaba.Layout(body),
	}, &reply)
	if err != nil {
		return apply.Receipt{}, optional(err)
	}
	return apply.Receipt{Task: checkPrefix + reply.ID}, nil
}

func (c *Client) followCheck(ctx context.Context, clusterID, id string) (apply.State, error) {
	var w wireCheck
	switch err := c.get(ctx, "GetClusterCheck", transport.Path("clusters", clusterID, "checks", id), nil, &w); {
	case unavailableToCaller(err):
		return apply.State{Settled: true}, nil
	case err != nil:
		return apply.State{}, err
	}
	state := apply.State{Message: "the pre-check is " + w.Status, Settled: w.Status == "Succeeded"}
	if w.Status == "Failed" {
		return state, apply.Failed(w.Status, "the pre-check %s failed, and nothing was upgraded: %s", id, w.Message)
	}
	return state, nil
}

func (c *Client) checkStep(clusterID string, body checkRequest) *apply.Step {
	return &apply.Step{Name: runCheck, Send: func(ctx context.Context) (apply.Receipt, error) { return c.postCheck(ctx, clusterID, body) }}
}

type wireChecks struct {
	lenient
	Checks []wireCheck
}

// recentCheck returns the newest check of this type that began within the hour
// and after the cluster's last change, or nil. A caller without a token goes on
// from it, and does not start one check after another.
func (c *Client) recentCheck(ctx context.Context, w *wireCluster, checkType string) (newest *wireCheck, err error) {
	var reply wireChecks
	err = c.get(ctx, "ListClusterChecks", transport.Path("clusters", w.ID, "checks"), alibaba.Params{"type": checkType}, &reply)
	since := alibaba.Time(w.Updated)
	for _, listed := range reply.Checks {
		if began := alibaba.Time(listed.Created); !began.Before(since) && time.Since(began) < time.Hour && listed.Whole() == nil {
			newest, since = &listed, began
		}
	}
	return newest, optional(err)
}

// clusterCheckStep is nil when a recent check has passed.
func (c *Client) clusterCheckStep(ctx context.Context, w *wireCluster, body checkRequest) (*apply.Step, error) {
	switch recent, err := c.recentCheck(ctx, w, body.Type); {
	case err != nil:
		return nil, err
	case recent == nil || recent.Status == "Failed":
		return c.checkStep(w.ID, body), nil
	case recent.Status == "Succeeded":
		return nil, nil
	default:
		return &apply.Step{Name: runCheck, Send: func(context.Context) (apply.Receipt, error) { return apply.Receipt{Task: checkPrefix + recent.ID}, nil }}, nil
	}
}
