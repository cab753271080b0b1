package clusterkit

import (
	"encoding"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	maxFaults = 100
	maxDepth  = 100
)

// decoder fills a spec from a parsed document, and collects the faults.
type decoder struct {
	faults []FieldError
	budget int // of nodes and bytes, which aliases could otherwise multiply
	depth  int
	fields map[reflect.Type]map[string]specField
}

func newDecoder(size int) *decoder {
	return &decoder{budget: 8*size + 1<<20, fields: map[reflect.Type]map[string]specField{}}
}

func (d *decoder) fail(path string, n *yaml.Node, format string, args ...any) {
	if d.budget < 0 || len(d.faults) >= maxFaults {
		return
	}
	message := fmt.Sprintf(format, args...)
	if path == "" {
		message = "the document " + message
	}
	if n.Line > 0 {
		message += fmt.Sprintf(" (line %d)", n.Line)
	}
	d.faults = append(d.faults, FieldError{Field: path, Message: message})
}

// visit calls f with the node that n stands for, unless a limit is reached.
func (d *decoder) visit(path string, n *yaml.Node, f func(*yaml.Node)) {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	cost := 1 + len(n.Value) + len(n.Content)
	if d.budget < cost || d.depth >= maxDepth {
		d.fail(path, n, "is nested too deeply, or grows too large through aliases")
		d.budget = -1
		return
	}
	if len(d.faults) >= maxFaults {
		return
	}
	if n.Style&yaml.TaggedStyle != 0 && (!strings.HasPrefix(n.Tag, "!!") || n.Tag == "!!binary") {
		d.fail(path, n, `has a YAML tag; put a value that starts with "!" in quotes`)
		return
	}
	d.budget -= cost
	d.depth++
	f(n)
	d.depth--
}

func (d *decoder) value(path string, n *yaml.Node, out reflect.Value) {
	d.visit(path, n, func(n *yaml.Node) {
		if isNull(n) {
			out.SetZero()
			return
		}
		d.fill(path, n, out)
	})
}

func (d *decoder) fill(path string, n *yaml.Node, out reflect.Value) {
	switch target := out.Addr().Interface().(type) {
	case *json.RawMessage:
		*target = d.rawJSON(path, n)
		return
	case encoding.TextUnmarshaler:
		if d.is(yaml.ScalarNode, path, n, "text") {
			if err := target.UnmarshalText([]byte(n.Value)); err != nil {
				d.fail(path, n, "%v", err)
			}
		}
		return
	}
	switch out.Kind() {
	case reflect.Pointer:
		d.pointer(path, n, out)
	case reflect.Struct:
		d.object(path, n, out)
	case reflect.Map:
		d.dictionary(path, n, out)
	case reflect.Slice:
		d.list(path, n, out)
	default:
		d.scalar(path, n, out)
	}
}

// pointer never writes through the old pointer, which the caller may share.
func (d *decoder) pointer(path string, n *yaml.Node, out reflect.Value) {
	if out.Type().Elem().Kind() == reflect.Struct && n.Kind == yaml.SequenceNode && len(n.Content) == 0 {
		out.SetZero() // how Terraform and Pulumi write "no block"
		return
	}
	fresh := reflect.New(out.Type().Elem())
	if !out.IsNil() {
		fresh.Elem().Set(out.Elem())
	}
	d.fill(path, n, fresh.Elem())
	out.Set(fresh)
}

func (d *decoder) list(path string, n *yaml.Node, out reflect.Value) {
	if !d.is(yaml.SequenceNode, path, n, "a list") {
		return
	}
	out.Set(reflect.MakeSlice(out.Type(), 0, 0))
	for i, item := range n.Content {
		at := path + "[" + strconv.Itoa(i) + "]"
		d.visit(at, item, func(item *yaml.Node) {
			if isNull(item) {
				d.fail(at, item, "is empty; give it a value or remove it")
				return
			}
			out.Grow(1)
			out.SetLen(out.Len() + 1)
			d.fill(at, item, out.Index(out.Len()-1))
		})
	}
}

func (d *decoder) is(kind yaml.Kind, path string, n *yaml.Node, want string) bool {
	if n.Kind == kind {
		return true
	}
	// The value is left out, as it may be a secret in the wrong place.
	var found string
	switch n.Kind {
	case yaml.SequenceNode:
		found = fmt.Sprintf("a list of %d", len(n.Content))
	case yaml.MappingNode:
		found = "a set of keys and values"
	default:
		found = "a single value"
	}
	d.fail(path, n, "is %s; must be %s", found, want)
	return false
}

func (d *decoder) scalar(path string, n *yaml.Node, out reflect.Value) {
	var want string
	var set func(string, reflect.Value) bool
	switch {
	case out.Kind() == reflect.String:
		if d.is(yaml.ScalarNode, path, n, "text") {
			out.SetString(n.Value)
		}
		return
	case out.Kind() == reflect.Bool:
		want, set = "true or false", setBool
	case out.CanInt(), out.CanUint():
		want, set = "a whole number that fits "+out.Kind().String(), setWhole
	case out.CanFloat():
		want, set = "a number such as 0.5", setFloat
	default:
		d.fail(path, n, "cannot be decoded into %s", out.Type())
		return
	}
	if d.is(yaml.ScalarNode, path, n, want) && !set(strings.TrimSpace(n.Value), out) {
		d.fail(path, n, "is %.40q; must be %s", n.Value, want)
	}
}

func setBool(text string, out reflect.Value) bool {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		out.SetBool(true)
	case "false", "no", "off":
		out.SetBool(false)
	default:
		return false
	}
	return true
}

// setWhole reads decimals only, so 010 is ten. It takes 3.0, as some JSON
// writers give it, but not 3.000, which may mean three thousand.
func setWhole(text string, out reflect.Value) bool {
	whole, err := strconv.ParseInt(strings.TrimSuffix(text, ".0"), 10, 64)
	switch {
	case err != nil:
		return false
	case out.CanInt() && !out.OverflowInt(whole):
		out.SetInt(whole)
	case out.CanUint() && whole >= 0 && !out.OverflowUint(uint64(whole)):
		out.SetUint(uint64(whole))
	default:
		return false
	}
	return true
}

func setFloat(text string, out reflect.Value) bool {
	number, err := strconv.ParseFloat(text, out.Type().Bits())
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return false
	}
	out.SetFloat(number)
	return true
}

// rawJSON takes free-form JSON as a string that holds it, or written in place.
func (d *decoder) rawJSON(path string, n *yaml.Node) json.RawMessage {
	if n.Kind != yaml.ScalarNode {
		return d.appendJSON(nil, path, n)
	}
	if !json.Valid([]byte(n.Value)) {
		d.fail(path, n, "is not valid JSON")
	}
	return json.RawMessage(n.Value)
}

func (d *decoder) appendJSON(out []byte, path string, n *yaml.Node) []byte {
	quoted := func(text string) []byte {
		encoded, _ := json.Marshal(text) // a string always encodes
		return encoded
	}
	comma := ""
	d.visit(path, n, func(n *yaml.Node) {
		switch {
		case n.Kind == yaml.MappingNode:
			out = append(out, '{')
			for _, e := range d.entries(path, n, func(key string) string { return key }) {
				out = d.appendJSON(fmt.Appendf(out, "%s%s:", comma, quoted(e.key.Value)), path, e.value)
				comma = ","
			}
			out = append(out, '}')
		case n.Kind == yaml.SequenceNode:
			out = append(out, '[')
			for _, item := range n.Content {
				out = d.appendJSON(append(out, comma...), path, item)
				comma = ","
			}
			out = append(out, ']')
		case isNull(n):
			out = append(out, "null"...)
		case n.ShortTag() != "!!str" && json.Valid([]byte(strings.ToLower(n.Value))):
			out = append(out, strings.ToLower(n.Value)...)
		default:
			out = append(out, quoted(n.Value)...)
		}
	})
	return out
}
