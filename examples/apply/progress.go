package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/clusterkit/clusterkit"
)

// follow waits for the operation, and shows a line for each of its parts.
func follow(ctx context.Context, op *clusterkit.Operation, plan clusterkit.Plan, out io.Writer) error {
	result := make(chan error, 1)
	go func() { result <- op.Wait(ctx) }()

	screen := display{out: out, terminal: isTerminal(out)}
	show := func() {
		parts := op.Parts()
		if len(parts) == 0 {
			parts = []clusterkit.Part{{Kind: plan.Kind, Name: plan.Name, Status: op.Status(), Err: op.Err()}}
		}
		screen.show(parts)
	}
	// Status and Parts make no request, so they can be read often.
	for tick := time.Tick(200 * time.Millisecond); ; {
		select {
		case <-tick:
			show()
		case err := <-result:
			show()
			return err
		}
	}
}

func isTerminal(out io.Writer) bool {
	file, ok := out.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

// A display redraws its lines on a terminal. Elsewhere it prints a line when it changes.
type display struct {
	out      io.Writer
	terminal bool
	shown    []string
}

const (
	cursorUp   = "\x1b[%dA"
	clearBelow = "\x1b[J"
	wrapOff    = "\x1b[?7l" // a line that wrapped would throw the count of lines off
	wrapOn     = "\x1b[?7h"
)

func (d *display) show(parts []clusterkit.Part) {
	var lines []string
	for _, part := range parts {
		lines = append(lines, describe(part))
	}
	if slices.Equal(lines, d.shown) {
		return
	}
	var text string
	if d.terminal {
		if len(d.shown) > 0 {
			text = fmt.Sprintf(cursorUp, len(d.shown))
		}
		text += clearBelow + wrapOff + strings.Join(lines, "") + wrapOn
	} else {
		text = strings.Join(slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(d.shown, line) }), "")
	}
	d.shown = lines
	_, _ = io.WriteString(d.out, text) // the work goes on even if no one can watch
}

func describe(part clusterkit.Part) string {
	st := part.Status
	var state string
	switch {
	case st.Done && part.Err != nil:
		state = "failed: " + part.Err.Error()
	case st.Done:
		state = "done"
	case st.Paused:
		state = "paused: " + cmp.Or(st.Message, st.Step)
	case st.Queued:
		state = "queued"
	default:
		state = cmp.Or(st.Step, st.State, "waiting")
	}
	if !st.Done && st.Desired > 0 {
		state += fmt.Sprintf(", %d of %d nodes ready", st.Ready, st.Desired)
	}
	// The service's words may hold line breaks.
	line := strings.Join(strings.FieldsFunc(strings.TrimSpace(part.Kind+" "+part.Name)+": "+state, unicode.IsControl), " ")
	return "  " + line + "\n"
}
