package emr

import (
	"reflect"
	"strings"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// params returns the fields of a block that are set, under the service's
// names, or nil for nil. The service's types are the spec's but for the case
// of their keys, so replies decode straight into them.
func params[T any](block *T) alibaba.Params {
	p, _ := wireValue(reflect.ValueOf(block)).(alibaba.Params)
	return p
}

// paramsOfEach is params for a list.
func paramsOfEach[T any](blocks []T) []alibaba.Params {
	return shape.Map(blocks, func(block T) alibaba.Params { return params(&block) })
}

func wireValue(v reflect.Value) any {
	if v.Kind() == reflect.Pointer && v.IsNil() {
		return nil
	}
	switch v = shape.Deref(v); {
	case shape.IsBlock(v.Type()):
		p := alibaba.Params{}
		for name, f := range shape.Fields(v.Type()) {
			if field := v.FieldByIndex(f.Index); !field.IsZero() {
				p[wireName(name)] = wireValue(field)
			}
		}
		return p
	case v.Kind() == reflect.Slice:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = wireValue(v.Index(i))
		}
		return items
	}
	if secret, ok := reflect.TypeAssert[clusterkit.Secret](v); ok {
		return secret.Reveal()
	}
	return v.Interface()
}

func wireName(field string) string {
	switch field {
	case "vswitchIds":
		return "VSwitchIds"
	case "preStartCommands":
		return "PreStartCommand"
	}
	return strings.ToUpper(field[:1]) + strings.Replace(field[1:], "Kms", "KMS", 1)
}
