package emrtest

import (
	"time"

	"github.com/clusterkit/clusterkit/internal/fake"
)

const (
	inProgress = "IN_PROGRESS"
	forPerson  = "HUMAN_PROCESSING"
	completed  = "COMPLETED"
	partial    = "PARTIAL_COMPLETED"
	failed     = "FAILED"
)

type reason struct{ Code, Message string }

type operation struct {
	inCluster
	OperationID       string `json:"OperationId"`
	OperationState    string
	StateChangeReason *reason `json:",omitempty"`
	CreateTime        int64
}

// outcome is how an operation ends.
type outcome struct {
	state  string
	reason reason
	nodes  int // that a partial one gives; zero for half
}

func succeeded() outcome { return outcome{state: completed, reason: reason{Code: "UserRequest"}} }

func outOfStock(state string) outcome {
	return outcome{state: state, reason: reason{"OutOfStock", "The instance type is out of stock in the zone."}}
}

// begin starts an operation that ends after d as planned, unless
// SetOperationState has stepped in. end makes the change.
func (s *Server) begin(c *cluster, d time.Duration, planned outcome, end func(outcome)) string {
	op := &operation{inCluster: inCluster{c.Wire.ClusterID}, OperationID: "op-" + s.world.Hex(16), OperationState: inProgress, CreateTime: now()}
	c.Operations[op.OperationID] = op
	s.endings[op.OperationID] = func(o outcome) {
		delete(s.endings, op.OperationID)
		op.OperationState, op.StateChangeReason = o.state, &o.reason
		end(o)
	}
	s.world.After(d, func() {
		if op.OperationState == inProgress {
			s.endings[op.OperationID](planned)
		}
	})
	return op.OperationID
}

// SetOperationState steps into the cluster's operations in flight.
// "HUMAN_PROCESSING" holds them until a later call ends them. "COMPLETED" ends
// them well, "FAILED" and "TERMINATED" undo them, and "PARTIAL_COMPLETED" gives
// half of the new nodes, for lack of stock.
func (s *Server) SetOperationState(clusterID, state string) {
	s.world.Do(func() {
		c := s.state.Clusters[clusterID]
		if c == nil {
			return
		}
		for id, op := range c.Operations {
			switch end := s.endings[id]; {
			case end == nil:
			case state == forPerson:
				op.OperationState = state
			case state == completed:
				end(succeeded())
			case state == partial:
				end(outOfStock(partial))
			default:
				end(outcome{state: state, reason: reason{"ServiceFailure", "The operation was stopped."}})
			}
		}
	})
}

type operationParams struct {
	inCluster
	OperationID string `json:"OperationId"`
}

func (s *Server) getOperation(_ *fake.Request, c *cluster, p operationParams) fake.Reply {
	op := c.Operations[p.OperationID]
	if op == nil {
		return s.invalid("The OperationId %q is not valid.", p.OperationID)
	}
	return s.ok(fields{"Operation": op})
}
