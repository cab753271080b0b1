package emr

import (
	"context"

	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/transport"
)

// started is the reply to a write that the service carries out as an operation.
type started struct{ OperationID string }

func (s *started) Whole() error { return need("OperationId", s.OperationID != "") }

// start makes such a write.
func (c *Client) start(ctx context.Context, clusterID string, r alibaba.RPC) (apply.Receipt, error) {
	var reply started
	err := c.write(ctx, clusterID, r, &reply)
	return apply.Receipt{Task: reply.OperationID}, err
}

type operationReply struct {
	Operation struct {
		OperationState    string
		StateChangeReason reason
	}
}

func (r *operationReply) Whole() error {
	return need("the operation's state", r.Operation.OperationState != "")
}

func (c *Client) readTask(ctx context.Context, run *apply.Run, id string) (apply.State, error) {
	clusterID := run.Target().Cluster
	if run.Target().Kind == apply.ClusterKind {
		clusterID = run.Target().ID
	}
	var reply operationReply
	query := alibaba.Params{"ClusterId": clusterID, "OperationId": id}
	err := c.api.RPC(ctx, alibaba.RPC{Action: "GetOperation", Kind: transport.Read, Query: query}, &reply)
	if doubtful(err) { // no code is published for an unknown operation
		err = apply.NotFound("operation", id)
	}
	if err != nil {
		return apply.State{}, err
	}
	w := reply.Operation
	state := apply.State{Word: w.OperationState}
	switch w.OperationState {
	case "COMPLETED":
		state.Settled = true
	case "HUMAN_PROCESSING":
		state.Paused, state.Message = true, w.StateChangeReason.Message
	case "FAILED", "TERMINATED", "PARTIAL_COMPLETED": // the last gave fewer nodes than were asked for
		return state, w.StateChangeReason.failure("operation "+id, w.OperationState)
	}
	return state, nil
}
