// Package shape walks, copies and merges specs by their JSON names. A field
// is unset when it is Go's zero value: nil, or "" in a plain string.
package shape

import (
	"encoding"
	"fmt"
	"iter"
	"reflect"
	"strings"
	"sync"
)

type namedField struct {
	name  string
	field reflect.StructField
}

// layouts remembers fieldsOf for each type, as encoding/json does: reading the
// tags again at every row of a table would cost the square of its length.
var layouts sync.Map

func fieldsOf(t reflect.Type) (fields []namedField) {
	if known, ok := layouts.Load(t); ok {
		fields, _ = known.([]namedField)
		return fields
	}
	for f := range t.Fields() {
		switch name, _, _ := strings.Cut(f.Tag.Get("json"), ","); {
		case f.Anonymous && name == "" && f.Type.Kind() == reflect.Struct:
			for _, inner := range fieldsOf(f.Type) {
				inner.field.Index = append([]int{f.Index[0]}, inner.field.Index...)
				fields = append(fields, inner)
			}
		case !f.IsExported():
		case name == "" || name == "-":
			fields = append(fields, namedField{f.Name, f})
		default:
			fields = append(fields, namedField{name, f})
		}
	}
	layouts.Store(t, fields)
	return fields
}

// Fields yields the fields of a struct type by JSON name, with those of an
// embedded struct in its place.
func Fields(t reflect.Type) iter.Seq2[string, reflect.StructField] {
	return func(yield func(string, reflect.StructField) bool) {
		for _, f := range fieldsOf(t) {
			if !yield(f.name, f.field) {
				return
			}
		}
	}
}

// IsBlock reports whether t is a struct of fields, or a pointer to one. A
// struct that stands for text, such as a Secret, is not.
func IsBlock(t reflect.Type) bool {
	t = Elem(t)
	return t.Kind() == reflect.Struct && !t.Implements(reflect.TypeFor[encoding.TextMarshaler]())
}

// Elem returns what t points to, or t.
func Elem(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// Deref returns what v points to, the zero value for a nil pointer, or v.
func Deref(v reflect.Value) reflect.Value {
	switch {
	case v.Kind() != reflect.Pointer:
		return v
	case v.IsNil():
		return reflect.Zero(v.Type().Elem())
	}
	return v.Elem()
}

// Join joins two parts of a path, either of which may be empty.
func Join(prefix, name string) string {
	if prefix == "" || name == "" {
		return prefix + name
	}
	return prefix + "." + name
}

// Get returns the field at a dotted path, unset if a block above it is. The
// result is not valid if there is no such field.
func Get(v reflect.Value, path string) reflect.Value { return descend(v, path, Deref) }

// Make returns the settable field at a dotted path, making the blocks above it.
func Make(v reflect.Value, path string) reflect.Value {
	return descend(v, path, func(block reflect.Value) reflect.Value {
		if block.Kind() == reflect.Pointer && block.IsNil() {
			block.Set(reflect.New(block.Type().Elem()))
		}
		return Deref(block)
	})
}

func descend(v reflect.Value, path string, open func(reflect.Value) reflect.Value) reflect.Value {
	for part := range strings.SplitSeq(path, ".") {
		if !v.IsValid() || !IsBlock(v.Type()) {
			return reflect.Value{}
		}
		block := open(v)
		v = reflect.Value{}
		for name, f := range Fields(block.Type()) {
			if name == part {
				v = block.FieldByIndex(f.Index)
				break
			}
		}
	}
	return v
}

// Leaves calls visit for every value below v that is not a block, list or map,
// and for every key of a map.
func Leaves(v reflect.Value, path string, visit func(path string, leaf reflect.Value)) {
	switch {
	case v.Kind() == reflect.Pointer, v.Kind() == reflect.Interface:
		if !v.IsNil() {
			Leaves(v.Elem(), path, visit)
		}
	case IsBlock(v.Type()):
		for name, f := range Fields(v.Type()) {
			if field := v.FieldByIndex(f.Index); !field.IsZero() {
				Leaves(field, Join(path, name), visit)
			}
		}
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() != reflect.Uint8:
		for i := range v.Len() {
			Leaves(v.Index(i), fmt.Sprintf("%s[%d]", path, i), visit)
		}
	case v.Kind() == reflect.Map:
		for key, item := range v.Seq2() {
			visit(path, key)
			Leaves(item, Join(path, key.String()), visit)
		}
	default:
		visit(path, v)
	}
}
