package clusterkit

import (
	"fmt"
	"io"
	"reflect"
)

// Decode reads one YAML or JSON document into spec, a pointer to a spec or a
// topology. It does not validate.
//
// Keys may be in camelCase, snake_case or any letter case, and a field may go by
// its name in Terraform. A number or boolean may be quoted, and a struct may be
// a list of one item. Text is kept as typed: 1.30, no and 007 stay what they
// are. A null leaves its field unset, and fields that the document lacks keep
// their values.
//
// An unknown or repeated key, a wrong type or a second document is a
// [*ValidationError] that names each field, and leaves spec as it was. So is a
// document of more than 8 MiB or 200,000 keys and items, or one that aliases
// make too large.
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
	d.value(root, result)
	if len(d.faults) > 0 {
		return &ValidationError{Fields: d.faults}
	}
	target.Elem().Set(result)
	return nil
}

func invalidDocument(format string, args ...any) error {
	return &ValidationError{Fields: []FieldError{{Message: "the document " + fmt.Sprintf(format, args...)}}}
}
