package testkit

import (
	"encoding/json"
	"reflect"

	"github.com/clusterkit/clusterkit"
)

// Populate sets every field of the spec that it points to, but the secrets. With
// items 0, lists and maps are empty and numbers zero; with 1, none is. A list of
// blocks always has one item.
func Populate(spec any, items int) { populate(reflect.ValueOf(spec).Elem(), items) }

func populate(v reflect.Value, items int) {
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[clusterkit.Secret]():
	case v.Type() == reflect.TypeFor[json.RawMessage]():
		v.SetBytes([]byte([]string{`[{"a":1}]`, `{"a":{"b":[true]}}`}[items]))
	case kind == reflect.String:
		v.SetString("text")
	case kind == reflect.Bool:
		v.SetBool(items > 0)
	case v.CanInt():
		v.SetInt(int64(items))
	case v.CanFloat():
		v.SetFloat(float64(items) / 2)
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		populate(v.Elem(), items)
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			populate(field, items)
		}
	case kind == reflect.Slice:
		n := items
		if v.Type().Elem().Kind() == reflect.Struct {
			n = 1
		}
		v.Set(reflect.MakeSlice(v.Type(), n, n))
		for i := range n {
			populate(v.Index(i), items)
		}
	case kind == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for range items {
			item := reflect.New(v.Type().Elem()).Elem()
			populate(item, items)
			v.SetMapIndex(reflect.ValueOf("key").Convert(v.Type().Key()), item)
		}
	}
}
