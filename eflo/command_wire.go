package eflo

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"time"

	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
)

type invocationsReply struct {
	RequestID   string
	Invocations struct {
		Invocation []struct {
			InvokeID    string
			InvokeNodes struct{ InvokeNode []wireResult }
		}
	}
}

func (r *invocationsReply) Whole() error { return transport.Need("RequestId", r.RequestID != "") }

type wireResult struct {
	NodeID, InvocationStatus, ErrorCode, ErrorInfo, StartTime, FinishTime string

	ExitCode *int
	Dropped  int
	Output   []byte // in Base64
}

func (w wireResult) result() CommandResult {
	r := CommandResult{
		NodeID: w.NodeID, State: w.InvocationStatus, ExitCode: -1, Output: string(w.Output), Dropped: w.Dropped,
		Message: cmp.Or(w.ErrorInfo, w.ErrorCode), StartedAt: alibaba.Time(w.StartTime), FinishedAt: alibaba.Time(w.FinishTime),
	}
	switch r.State {
	case CommandSuccess:
		r.Done, r.ExitCode = true, shape.Value(w.ExitCode)
	case CommandFailed:
		r.Done, r.ExitCode = true, cmp.Or(shape.Value(w.ExitCode), -1)
	case CommandTimeout, "Invalid", "Aborted", "Error", "Cancelled", "Terminated", "Stopped":
		r.Done = true
	}
	return r
}

func (c *Client) readResults(ctx context.Context, id string, withOutput bool) ([]CommandResult, error) {
	var reply invocationsReply
	form := alibaba.Params{"InvokeId": id, "IncludeOutput": withOutput, "ContentEncoding": "Base64"}
	if err := c.read(ctx, "DescribeInvocations", form, &reply); err != nil {
		return nil, err
	}
	for _, invocation := range reply.Invocations.Invocation {
		if invocation.InvokeID == id {
			return shape.Map(invocation.InvokeNodes.InvokeNode, wireResult.result), nil
		}
	}
	return nil, engine.NotFound("invocation", id)
}

type commandArgs struct {
	IDs     []string `json:"nodes"`
	Command Command  `json:"-"`
}

type commandReply struct{ InvokeID string }

func (r *commandReply) Whole() error { return transport.Need("InvokeId", r.InvokeID != "") }

func (c *Client) postCommand(ctx context.Context, a commandArgs) (id string, err error) {
	encoded := base64.StdEncoding.EncodeToString([]byte(a.Command.Script))
	call := alibaba.RPC{Action: runCommand, Kind: transport.Once, Secrets: []string{encoded, a.Command.Script}, Form: alibaba.Params{
		"NodeIdList": alibaba.JSONList(a.IDs), "CommandContent": encoded, "ContentEncoding": "Base64", "ClientToken": rand.Text(),
		"Username": a.Command.Username, "WorkingDir": a.Command.WorkingDir, "TerminationMode": "ProcessTree",
		"Timeout": shape.NonZero(int((a.Command.Timeout + time.Second - 1) / time.Second)),
	}}
	var reply commandReply
	err = c.api.RPC(ctx, call, &reply)
	return reply.InvokeID, err
}
