package fielddoc

import (
	"reflect"
	"strings"
	"testing"

	"github.com/clusterkit/clusterkit/internal/apply"
)

// OldTable audits a kind's table, and returns what the manual says of it.
func OldTable[S any](t *testing.T, kind string, table apply.Table[S]) Kind {
	t.Helper()
	if err := table.Audit(); err != nil {
		t.Errorf("%s: %v", kind, err)
	}
	k := Kind{name: kind, spec: reflect.TypeFor[S](), changes: map[string]string{}}
	for _, f := range table {
		words := []string{string(f.Effect), f.Note}
		switch f.Seen {
		case apply.NotState:
			words = []string{"never compared", f.Note}
		case apply.Never, apply.NeverAndLate:
			words = []string{string(f.Effect), "unchecked", f.Note}
		case apply.Sometimes:
			words = []string{string(f.Effect), "unchecked when not reported", f.Note}
		default:
		}
		k.changes[f.Path] = strings.Trim(strings.Join(words, "; "), "; ")
	}
	return k
}
