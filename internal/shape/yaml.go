package shape

import (
	"encoding/json"
	"reflect"
)

// YAML is the body of a spec's MarshalYAML. Left to themselves, the YAML
// libraries write a nil list as [], which means "clear it", and their omitempty
// drops an empty one. So they get a twin of the spec whose fields are
// interfaces, nil where the field is unset. The keys stay the ones that each
// library would choose, so that its own Unmarshal still finds them.
func YAML[S any](spec S) any { return twin(reflect.ValueOf(spec)) }

func twin(v reflect.Value) any {
	if v.Kind() == reflect.Pointer && v.IsNil() {
		return nil
	}
	v = Deref(v)
	if raw, ok := reflect.TypeAssert[json.RawMessage](v); ok {
		return string(raw) // and not a list of its bytes
	}
	switch {
	case IsBlock(v.Type()):
		return twinBlock(v)
	case v.Kind() == reflect.Slice:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = twin(v.Index(i))
		}
		return items
	case v.Kind() == reflect.Map:
		items := make(map[string]any, v.Len())
		for key, item := range v.Seq2() {
			items[key.String()] = twin(item)
		}
		return items
	}
	return v.Interface()
}

func twinBlock(v reflect.Value) any {
	var fields []reflect.StructField
	for _, f := range Fields(v.Type()) {
		fields = append(fields, reflect.StructField{Name: f.Name, Type: reflect.TypeFor[any](), Tag: `yaml:",omitempty"`})
	}
	block := reflect.New(reflect.StructOf(fields)).Elem()
	for _, f := range Fields(v.Type()) {
		if field := v.FieldByIndex(f.Index); !field.IsZero() {
			block.FieldByName(f.Name).Set(reflect.ValueOf(twin(field)))
		}
	}
	return block.Interface()
}
