// Package fielddoc keeps the manual's tables of fields in step with the code.
// A field's meaning comes from its doc comment, and the effect of a change from
// its row in the kind's table.
package fielddoc

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

const (
	begin = "<!-- fields: generated from the code -->\n"
	end   = "<!-- end of fields -->\n"
)

// A Kind is a spec type, and what a change to each of its fields does.
type Kind struct {
	name    string
	spec    reflect.Type
	changes map[string]string // by path
}

// Table audits a kind's table, and returns what the manual says of it.
func Table[S any](t *testing.T, kind string, table engine.Table[S]) Kind {
	t.Helper()
	if err := table.Audit(); err != nil {
		t.Errorf("%s: %v", kind, err)
	}
	k := Kind{name: kind, spec: reflect.TypeFor[S](), changes: map[string]string{}}
	for _, f := range table {
		words := []string{string(f.Effect), f.Note}
		switch f.Seen {
		case engine.NotState:
			words = []string{"never compared", f.Note}
		case engine.Never, engine.NeverAndLate:
			words = []string{string(f.Effect), "unchecked", f.Note}
		case engine.Sometimes:
			words = []string{string(f.Effect), "unchecked when not reported", f.Note}
		default:
		}
		k.changes[f.Path] = strings.Trim(strings.Join(words, "; "), "; ")
	}
	return k
}

// Check fails the test unless the page holds the tables between its two markers:
// one for each kind, and one for each block that is changed as a whole. It reads
// the doc comments of the package under test.
func Check(t *testing.T, page string, kinds ...Kind) {
	t.Helper()
	text := strings.ReplaceAll(string(testkit.Must(os.ReadFile(page))(t)), "\r\n", "\n") //nolint:gosec // The project's own page.
	before, rest, _ := strings.Cut(text, begin)
	_, after, found := strings.Cut(rest, end)
	if !found {
		t.Fatalf("%s lacks the lines\n%s%s", page, begin, end)
	}
	switch want := before + begin + markdown(t, kinds) + "\n" + end + after; {
	case want == text:
	case !testkit.Updating():
		t.Errorf("the fields in %s are stale; %s", page, testkit.HowToUpdate)
	default:
		if err := os.WriteFile(page, []byte(want), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

type writer struct {
	out      strings.Builder
	t        *testing.T
	comments comments
	linked   []reflect.Type // the types that have a table, or are owed one
}

func markdown(t *testing.T, kinds []Kind) string {
	w := writer{t: t, comments: readComments(t, "."), linked: shape.Map(kinds, func(k Kind) reflect.Type { return k.spec })}
	for _, k := range kinds {
		fmt.Fprintf(&w.out, "\n### %s\n\n| field | type | required | meaning | a change |\n| --- | --- | --- | --- | --- |\n", k.name)
		w.kindRows(k, k.spec, "")
	}
	for i := len(kinds); i < len(w.linked); i++ { // a block may link to more
		block := w.linked[i]
		fmt.Fprintf(&w.out, "\n#### %s\n\n| field | type | required | meaning |\n| --- | --- | --- | --- |\n", block.Name())
		for name, f := range shape.Fields(block) {
			w.row(name, w.typeName(f.Type), block, f)
			w.out.WriteString("\n")
		}
	}
	return w.out.String()
}

// kindRows spells out a block whose fields have effects of their own, and links to any other.
func (w *writer) kindRows(k Kind, block reflect.Type, prefix string) {
	for name, f := range shape.Fields(block) {
		path := shape.Join(prefix, name)
		spelledOut := shape.IsBlock(f.Type) && k.hasRowsBelow(path)
		kind := "block"
		if !spelledOut {
			kind = w.typeName(f.Type)
		}
		w.row(path, kind, block, f)
		fmt.Fprintf(&w.out, " %s |\n", cell(k.changeOf(path)))
		if spelledOut {
			w.kindRows(k, shape.Elem(f.Type), path)
		}
	}
}

func (k Kind) hasRowsBelow(path string) bool {
	for row := range k.changes {
		if strings.HasPrefix(row, path+".") {
			return true
		}
	}
	return false
}

// changeOf falls back on the row of the block above.
func (k Kind) changeOf(path string) string {
	if change, ok := k.changes[path]; ok || !strings.Contains(path, ".") {
		return change
	}
	return k.changeOf(path[:strings.LastIndex(path, ".")])
}

func (w *writer) row(path, kind string, block reflect.Type, f reflect.StructField) {
	if len(f.Index) > 1 { // declared in an embedded struct
		block = block.FieldByIndex(f.Index[:len(f.Index)-1]).Type
	}
	meaning, required := describe(f.Name, w.comments[block.Name()+"."+f.Name])
	if meaning == "" && !required {
		w.t.Errorf("%s.%s has no doc comment", block.Name(), f.Name)
	}
	var yes string
	if required {
		yes = "yes"
	}
	names := []string{path}
	for other := range strings.SplitSeq(f.Tag.Get("terraform"), ",") {
		if other != "" && !strings.Contains(other, "=") {
			names = append(names, other)
		}
	}
	fmt.Fprintf(&w.out, "| `%s` | %s | %s | %s |", strings.Join(names, "` or `"), kind, yes, cell(meaning))
}

// typeName gives a type as it is written in a file.
func (w *writer) typeName(t reflect.Type) string {
	switch t = shape.Elem(t); {
	case shape.IsBlock(t):
		if !slices.Contains(w.linked, t) {
			w.linked = append(w.linked, t)
		}
		return fmt.Sprintf("[%s](#%s)", t.Name(), strings.ToLower(t.Name()))
	case t.Kind() == reflect.Struct:
		return strings.ToLower(t.Name()) // a secret
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return "JSON"
	case t.Kind() == reflect.Slice:
		return "list of " + w.typeName(t.Elem())
	case t.Kind() == reflect.Map:
		return "map of " + w.typeName(t.Elem())
	case t.Kind() == reflect.Bool:
		return "boolean"
	case t.Kind() == reflect.String:
		return "string"
	case t.Kind() == reflect.Float64:
		return "number"
	}
	return "integer"
}

func cell(text string) string {
	return strings.NewReplacer("|", `\|`, "<", "&lt;", "*", `\*`).Replace(text)
}
