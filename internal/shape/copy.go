package shape

import "reflect"

// Clone returns a deep copy, in which nil and empty still differ.
func Clone[T any](v T) T {
	detach(reflect.ValueOf(&v).Elem())
	return v
}

// detach replaces whatever v shares with a copy of it.
func detach(v reflect.Value) {
	switch kind := v.Kind(); {
	case v.IsZero():
	case kind == reflect.Pointer:
		fresh := reflect.New(v.Type().Elem())
		fresh.Elem().Set(v.Elem())
		detach(fresh.Elem())
		v.Set(fresh)
	case kind == reflect.Struct:
		for _, f := range Fields(v.Type()) {
			detach(v.FieldByIndex(f.Index))
		}
	case kind == reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			detach(v.Index(i))
		}
	case kind == reflect.Map:
		fresh := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, item := range v.Seq2() {
			copied := reflect.New(item.Type()).Elem()
			copied.Set(item)
			detach(copied)
			fresh.SetMapIndex(key, copied)
		}
		v.Set(fresh)
	}
}

// Overlay returns a copy of base with every field that top sets taken from
// top. Blocks merge field by field; a list or map replaces the old one. Either
// may be nil.
func Overlay[T any](base, top *T) *T {
	merged := new(T)
	for _, layer := range []*T{base, top} {
		if layer != nil {
			overlay(reflect.ValueOf(merged).Elem(), reflect.ValueOf(Clone(*layer)))
		}
	}
	return merged
}

func overlay(base, top reflect.Value) {
	switch {
	case top.IsZero():
	case base.IsZero() || !IsBlock(top.Type()):
		base.Set(top)
	default:
		for _, f := range Fields(Elem(top.Type())) {
			overlay(Deref(base).FieldByIndex(f.Index), Deref(top).FieldByIndex(f.Index))
		}
	}
}
