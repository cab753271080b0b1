// Package fielddoc keeps the manual's tables of fields in step with the code.
package fielddoc

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

const (
	begin = "<!-- fields: generated from the code -->\n"
	end   = "<!-- end of fields -->\n"
)

// Table audits a kind's table, and returns it as Markdown.
func Table[S any](t *testing.T, kind string, table apply.Table[S]) string {
	t.Helper()
	if err := table.Audit(); err != nil {
		t.Errorf("%s: %v", kind, err)
	}
	var b strings.Builder
	fmt.Fprintf(&b, "\n### %s\n\n| field | a change | notes |\n| --- | --- | --- |\n", kind)
	for _, f := range table {
		effect, notes := string(f.Effect), []string{f.Note}
		switch f.Seen {
		case apply.NotState:
			effect = "never compared"
		case apply.Never, apply.NeverAndLate:
			notes = []string{"unchecked", f.Note}
		case apply.Sometimes:
			notes = []string{"unchecked when not reported", f.Note}
		default:
		}
		fmt.Fprintf(&b, "| `%s` | %s | %s |\n", f.Path, effect, strings.Trim(strings.Join(notes, "; "), "; "))
	}
	return b.String()
}

// Check fails the test unless the page holds the tables between its two markers.
func Check(t *testing.T, page string, tables ...string) {
	t.Helper()
	text := strings.ReplaceAll(string(testkit.Must(os.ReadFile(page))(t)), "\r\n", "\n") //nolint:gosec // The project's own page.
	before, rest, _ := strings.Cut(text, begin)
	_, after, found := strings.Cut(rest, end)
	if !found {
		t.Fatalf("%s lacks the lines\n%s%s", page, begin, end)
	}
	switch want := before + begin + strings.Join(tables, "") + "\n" + end + after; {
	case want == text:
	case !testkit.Updating():
		t.Errorf("the fields in %s are stale; %s", page, testkit.HowToUpdate)
	default:
		if err := os.WriteFile(page, []byte(want), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}
