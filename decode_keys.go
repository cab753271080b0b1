package clusterkit

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
	"go.yaml.in/yaml/v3"
)

type specField struct {
	name  string
	index []int
}

type entry struct{ key, value *yaml.Node }

func (d *decoder) object(path string, n *yaml.Node, out reflect.Value) {
	if n.Kind == yaml.SequenceNode && len(n.Content) == 1 {
		d.value(path, n.Content[0], out)
		return
	}
	if !d.is(yaml.MappingNode, path, n, "one set of keys and values") {
		return
	}
	fields := d.fieldsOf(out.Type())
	for _, e := range d.entries(path, n, foldKey) {
		f, known := fields[foldKey(e.key.Value)]
		if !known {
			if len(d.faults) < maxFaults {
				d.fail(keyPath(path, e.key.Value), e.key, "is not a known key%s", suggestion(e.key.Value, fields))
			}
			continue
		}
		d.value(joinSet(".", path, f.name), e.value, out.FieldByIndex(f.index))
	}
}

// dictionary keeps the keys as typed: they are the user's, not ours.
func (d *decoder) dictionary(path string, n *yaml.Node, out reflect.Value) {
	if out.Type().Key().Kind() != reflect.String {
		d.fail(path, n, "cannot be decoded into %s", out.Type())
		return
	}
	if !d.is(yaml.MappingNode, path, n, "a set of keys and values") {
		return
	}
	out.Set(reflect.MakeMap(out.Type()))
	for _, e := range d.entries(path, n, func(key string) string { return key }) {
		item := reflect.New(out.Type().Elem()).Elem()
		d.value(keyPath(path, e.key.Value), e.value, item)
		out.SetMapIndex(reflect.ValueOf(e.key.Value).Convert(out.Type().Key()), item)
	}
}

// entries returns a mapping's own keys, and then those it merges in with "<<"
// and does not override.
func (d *decoder) entries(path string, n *yaml.Node, fold func(string) string) []entry {
	var all []entry
	var merged []*yaml.Node
	seen := map[string]bool{}
	for pair := range slices.Chunk(n.Content, 2) {
		d.visit(path, pair[0], func(key *yaml.Node) {
			switch folded := fold(key.Value); {
			case key.Kind != yaml.ScalarNode:
				d.fail(path, key, "has a key that is not text")
			case key.Tag == "!!merge" && pair[1].Kind == yaml.SequenceNode:
				merged = append(merged, pair[1].Content...)
			case key.Tag == "!!merge":
				merged = append(merged, pair[1])
			case seen[folded]:
				d.fail(keyPath(path, key.Value), key, "is repeated; give each key once")
			default:
				seen[folded] = true
				all = append(all, entry{key, pair[1]})
			}
		})
	}
	for _, source := range merged {
		d.visit(path, source, func(source *yaml.Node) {
			if !d.is(yaml.MappingNode, keyPath(path, "<<"), source, "a set of keys and values") {
				return
			}
			for _, e := range d.entries(path, source, fold) {
				if folded := fold(e.key.Value); !seen[folded] {
					seen[folded] = true
					all = append(all, e)
				}
			}
		})
	}
	return all
}

func (d *decoder) fieldsOf(t reflect.Type) map[string]specField {
	if fields, ok := d.fields[t]; ok {
		return fields
	}
	fields := map[string]specField{}
	var collect func(t reflect.Type, index []int)
	collect = func(t reflect.Type, index []int) {
		for f := range t.Fields() {
			name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			at := slices.Concat(index, f.Index)
			if f.Anonymous && name == "" && f.Type.Kind() == reflect.Struct {
				collect(f.Type, at)
			} else if f.IsExported() && name != "-" {
				name = cmp.Or(name, f.Name)
				fields[foldKey(name)] = specField{name, at}
			}
		}
	}
	collect(t, nil)
	d.fields[t] = fields
	return fields
}

func foldKey(key string) string {
	return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(key, "_", ""), "-", ""))
}

func keyPath(path, key string) string {
	return joinSet(".", path, cmp.Or(fmt.Sprintf("%.100s", key), `""`))
}

func suggestion(key string, fields map[string]specField) string {
	key = foldKey(fmt.Sprintf("%.100s", key))
	best, bestScore := "", 0.6
	for _, folded := range slices.Sorted(maps.Keys(fields)) {
		score := levenshtein.Match(key, folded, nil)
		if slices.Equal(slices.Sorted(slices.Values([]byte(key))), slices.Sorted(slices.Values([]byte(folded)))) {
			score = 1 // swapped letters, which count twice in a short key
		}
		if score > bestScore {
			best, bestScore = fields[folded].name, score
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}
