package eflo

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
)

const (
	commandKind     = "command"
	runCommand      = "RunCommand"
	maxCommandNodes = 50
	maxScriptBytes  = 18 << 10 // 24 KB in Base64
)

// Command is a shell script to run on nodes. Their image needs Cloud Assistant.
type Command struct {
	// Script is required, and has at most 18 KB. It stays out of errors, logs and tokens.
	Script string
	// Timeout ends the script and its children. It is a minute by default, and is rounded up to seconds.
	Timeout time.Duration
	// Username is the user that runs it; root by default.
	Username string
	// WorkingDir is where it runs; /home by default.
	WorkingDir string
}

// The states of a command on one node. It has others, such as "Invalid" and "Aborted" for one that never ran.
const (
	CommandPending = "Pending"
	CommandRunning = "Running"
	CommandSuccess = "Success"
	CommandFailed  = "Failed" // it exited with another code than 0
	CommandTimeout = "Timeout"
)

// CommandResult is how a command stands on one node.
type CommandResult struct {
	NodeID   string
	State    string // such as [CommandSuccess]
	Done     bool   // it has ended, well or not
	ExitCode int    // -1 unless the script ran to its end
	Output   string // standard output and standard error; it may hold secrets
	Dropped  int    // how much of the output was cut, as Lingjun keeps 24 KB
	Message  string // why it did not run, or did not end

	StartedAt, FinishedAt time.Time
}

// RunCommandOptions are the options of RunCommand. There are none yet.
type RunCommandOptions struct{}

// RunCommand runs a script once on each of up to 50 nodes of the cluster. The
// operation's ResourceID is the invocation's, for [Client.ListCommandResults]. It is
// done when the script has ended everywhere. Unless it exited with 0 everywhere,
// the error is a [clusterkit.OperationError] that names the other nodes.
//
// It is sent once, but calling it again runs the script again: after a crash,
// use Resume. A lost reply is [clusterkit.ErrOutcomeUnknown], as invocations
// cannot be listed. The operation works only while it is polled.
func (c *Client) RunCommand(ctx context.Context, clusterID string, nodeIDs []string, command Command, _ RunCommandOptions) (*clusterkit.Operation, error) {
	err := c.engine.Enforce(check.Spec(&command, check.Create, func(command *Command, v check.V) {
		v.Hard().Required("script", command.Script != "")
		if n := len(command.Script); n > maxScriptBytes {
			v.Addf("script", "has %d bytes; must have at most 18 KB (%d)", n, maxScriptBytes)
		}
		check.Range(v.Hard(), "timeout", &command.Timeout, 0, math.MaxInt32*time.Second)
		v.MaxItems("nodeIDs", len(nodeIDs), maxCommandNodes)
	}))
	if err != nil {
		return nil, err
	}
	return c.verbs.run.Start(ctx, clusterID, "", commandArgs{IDs: nodeIDs, Command: command})
}

// ListCommandResults returns each node's result of an invocation, as it stands now.
func (c *Client) ListCommandResults(ctx context.Context, invocationID string) ([]CommandResult, error) {
	if err := check.IDs("invocationID", invocationID); err != nil {
		return nil, err
	}
	return c.readResults(ctx, invocationID, true)
}

type invocationsReply struct {
	RequestID   string
	Invocations struct {
		Invocation []struct {
			InvokeID    string
			InvokeNodes struct{ InvokeNode []wireResult }
		}
	}
}

func (r *invocationsReply) Whole() error { return lacking("RequestId", r.RequestID) }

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

func (r *commandReply) Whole() error { return lacking("InvokeId", r.InvokeID) }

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

func (c *Client) commandJob(t engine.Target, a commandArgs) (engine.Job, error) {
	write := engine.Write{Name: runCommand, Step: "run the command", Traceless: true, Send: func(ctx context.Context) (engine.Receipt, error) {
		id, err := c.postCommand(ctx, a)
		return engine.Receipt{ID: id}, err
	}}
	job := engine.Job{Observe: func(_ context.Context, s engine.Scope) (engine.Observation, error) {
		return engine.Observation{
			State: engine.State{Idle: true, Desired: len(a.IDs)}, Writes: []engine.Write{write},
			Confirm: func(ctx context.Context) error { // the call takes no cluster, and would reach any node of the account
				members, err := c.readNodes(ctx, t.Cluster, ListNodesOptions{})
				return cmp.Or(err, requireMembers(a.IDs, byID(members)))
			},
			Verify: func(ctx context.Context) (engine.State, error) { return c.verifyCommand(ctx, s.ID, a.IDs) },
		}, nil
	}}
	return job, check.Args(func(v check.V) {
		v.NeedID("clusterID", t.Cluster)
		v.NeedIDs("nodeIDs", a.IDs)
	})
}

func (c *Client) verifyCommand(ctx context.Context, invocationID string, ids []string) (engine.State, error) {
	list, err := c.readResults(ctx, invocationID, false)
	if err != nil && !errors.Is(err, clusterkit.ErrNotFound) {
		return engine.State{}, err
	}
	results := shape.Index(list, func(r CommandResult) string { return r.NodeID })
	state := engine.State{Word: CommandRunning, Desired: len(ids)}
	var failures []clusterkit.NodeFailure
	for _, id := range ids {
		switch r, listed := results[id]; {
		case !listed:
			state.Grace = engine.Grace{Reason: "unlisted", Lags: 1}
			return state, &clusterkit.OperationError{Message: "the command's result does not show", Nodes: []clusterkit.NodeFailure{{ID: id}}}
		case r.ExitCode == 0:
			state.Ready++
		case r.ExitCode > 0:
			failures = append(failures, clusterkit.NodeFailure{ID: id, Message: fmt.Sprint("exit code ", r.ExitCode)})
		case r.Done:
			failures = append(failures, clusterkit.NodeFailure{ID: id, Message: cmp.Or(r.Message, r.State)})
		}
	}
	if state.Ready+len(failures) < len(ids) {
		return state, nil
	}
	if len(failures) > 0 {
		state.Word = CommandFailed
		return state, &clusterkit.OperationError{Message: fmt.Sprintf("the command failed on %d of %d nodes", len(failures), len(ids)), Nodes: failures}
	}
	state.Idle, state.Word = true, CommandSuccess
	return state, nil
}
