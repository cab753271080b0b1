package emr

import (
	"context"

	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/transport"
)

// started is the reply to a write that the service carries out as an operation.
type started struct{ OperationID string }

func (s *started) Whole() error { return transport.Need("OperationId", s.OperationID != "") }

// start makes such a write.
func (c *Client) start(ctx context.Context, clusterID string, r alibaba.RPC) (engine.Receipt, error) {
	var reply started
	err := c.write(ctx, clusterID, r, &reply)
	return engine.Receipt{Task: reply.OperationID}, err
}

type operationReply struct {
	Operation struct {
		OperationState    string
		StateChangeReason reason
	}
}

func (r *operationReply) Whole() error {
	return transport.Need("the operation's state", r.Operation.OperationState != "")
}

func (c *Client) readTask(ctx context.Context, s engine.Scope, id string) (engine.State, error) {
	var reply operationReply
	query := alibaba.Params{"ClusterId": s.ClusterID(), "OperationId": id}
	err := c.api.RPC(ctx, alibaba.RPC{Action: "GetOperation", Kind: transport.Read, Query: query}, &reply)
	if doubtful(err) { // no code is published for an unknown operation
		err = engine.NotFound("operation", id)
	}
	if err != nil {
		return engine.State{}, err
	}
	w := reply.Operation
	state := engine.State{Word: w.OperationState}
	switch w.OperationState {
	case "COMPLETED":
		state.Idle = true
	case "HUMAN_PROCESSING":
		state.Paused, state.Message = true, w.StateChangeReason.Message
	case "FAILED", "TERMINATED", "PARTIAL_COMPLETED": // the last gave fewer nodes than were asked for
		return state, w.StateChangeReason.failure("operation "+id, w.OperationState)
	}
	return state, nil
}
