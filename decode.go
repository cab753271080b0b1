package clusterkit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxSpecBytes = 8 << 20

// Decode reads one YAML or JSON document into spec, a pointer to a spec. It
// does not validate.
//
// Keys may be in camelCase, snake_case or any letter case. A number or boolean
// may be quoted, and a struct may be a list of one item. Text is kept as typed:
// 1.30, no and 007 stay what they are. A null leaves its field unset, and
// fields that the document lacks keep their values.
//
// An unknown or repeated key, a wrong type, a second document or more than
// 8 MiB is a [*ValidationError] that names each field, and leaves spec as it was.
func Decode(r io.Reader, spec any) error {
	target := reflect.ValueOf(spec)
	if target.Kind() != reflect.Pointer || target.IsNil() {
		return invalidDocument("cannot be decoded into %T; give a pointer to a spec", spec)
	}
	data, err := io.ReadAll(io.LimitReader(r, maxSpecBytes+1))
	if err != nil {
		return fmt.Errorf("reading the spec: %w", err)
	}
	if len(data) > maxSpecBytes {
		return invalidDocument("is larger than 8 MiB")
	}
	root, err := parse(data)
	if err != nil {
		return err
	}
	result := reflect.New(target.Type().Elem()).Elem()
	result.Set(target.Elem())
	d := newDecoder(len(data))
	d.value("", root, result)
	if len(d.faults) > 0 {
		return &ValidationError{Fields: d.faults}
	}
	target.Elem().Set(result)
	return nil
}

func invalidDocument(format string, args ...any) error {
	return &ValidationError{Fields: []FieldError{{Message: "the document " + fmt.Sprintf(format, args...)}}}
}

func parse(data []byte) (*yaml.Node, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(data) {
		return nil, invalidDocument("is not UTF-8 text; save it as UTF-8")
	}
	if json.Valid(data) {
		// YAML is not quite a superset: it refuses JSON's surrogate pairs, and
		// folds some line breaks inside a string.
		tokens := json.NewDecoder(bytes.NewReader(data))
		tokens.UseNumber()
		return nonEmpty(jsonNode(tokens))
	}
	var root *yaml.Node
	for documents := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var doc yaml.Node
		switch err := documents.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return nonEmpty(root)
		case err != nil:
			return nil, invalidDocument("is neither YAML nor JSON: %s%s", syntaxFault(err), likelyCause(data))
		case len(doc.Content) == 0 || isNull(doc.Content[0]): // a stray "---"
		case root != nil:
			return nil, invalidDocument("is followed by a second document at line %d; keep one spec in a file", doc.Line)
		default:
			root = doc.Content[0]
		}
	}
}

func nonEmpty(root *yaml.Node) (*yaml.Node, error) {
	if root == nil || isNull(root) {
		return nil, invalidDocument("is empty")
	}
	return root, nil
}

// An unquoted password that starts with "*" is read as an alias, and the
// parser's message would repeat it.
var unknownAnchor = regexp.MustCompile(`unknown anchor '.*' referenced`)

func syntaxFault(err error) string {
	text := strings.TrimPrefix(err.Error(), "yaml: ")
	return unknownAnchor.ReplaceAllString(text, `a value starts with "*" but names no anchor; put it in quotes`)
}

// likelyCause names what the parser's message does not: the marks of a spec
// that was pasted from a page, or saved by an editor with other habits.
func likelyCause(data []byte) string {
	number := 0
	for line := range strings.Lines(string(data)) {
		number++
		var cause string
		switch text := strings.TrimLeft(line, " \t"); {
		case strings.HasPrefix(text, "```"):
			cause = "is a Markdown fence; remove it"
		case strings.HasPrefix(text, "//"), strings.HasPrefix(text, "/*"):
			cause = "is a comment, which JSON does not allow; remove it"
		case strings.HasPrefix(text, "\u00a0"), strings.Contains(text, ":\u00a0"):
			cause = "has a no-break space; type a plain one"
		case strings.HasPrefix(strings.TrimLeft(line, " "), "\t") && !bytes.HasPrefix(data, []byte("{")):
			cause = "is indented with a tab; YAML needs spaces"
		default:
			continue
		}
		return fmt.Sprintf(" (line %d %s)", number, cause)
	}
	return ""
}

// jsonNode turns the next value of valid JSON into the tree that YAML gives.
func jsonNode(tokens *json.Decoder) *yaml.Node {
	token, _ := tokens.Token()
	switch token := token.(type) {
	case json.Delim:
		n := &yaml.Node{Kind: yaml.SequenceNode}
		if token == '{' {
			n.Kind = yaml.MappingNode
		}
		for tokens.More() {
			n.Content = append(n.Content, jsonNode(tokens))
		}
		_, _ = tokens.Token()
		return n
	case string:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: token}
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(token)}
	}
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }
