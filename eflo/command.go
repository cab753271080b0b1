package eflo

import (
	"context"
	"math"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/check"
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
