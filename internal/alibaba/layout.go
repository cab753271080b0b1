package alibaba

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterkit/clusterkit/internal/shape"
)

// A place is where a field of a flat spec goes in ACK's nested JSON. The tag
// `ack:"scaling_group.period,nonzero"` gives the path and the options:
//
//	nonzero  a pointer to zero is absent, in both directions
//	string   a number or boolean is sent as text
//	tags     a map is a list of key and value, read less Alibaba's own
//
// [Layout] writes such a struct and [Unmarshal] reads it. Fields without the
// tag are left out, and those of an embedded struct count as the outer one's.
type place struct {
	index                 []int
	path                  []string
	nonzero, quoted, tags bool
}

func placesOf(t reflect.Type) (places []place) {
	if t.Kind() != reflect.Struct {
		return nil
	}
	for _, f := range shape.Fields(t) {
		if tag := f.Tag.Get("ack"); tag != "" {
			parts := strings.Split(tag, ",")
			has := func(option string) bool { return slices.Contains(parts[1:], option) }
			places = append(places, place{f.Index, strings.Split(parts[0], "."), has("nonzero"), has("string"), has("tags")})
		}
	}
	return places
}

// Layout returns the JSON body for a value with ack tags. What is unset is left
// out, and an empty list stays.
func Layout(value any) any { return layOut(reflect.ValueOf(value)) }

func layOut(v reflect.Value) any {
	if v = shape.Deref(v); v.Kind() == reflect.Slice {
		items := make([]any, v.Len())
		for i := range items {
			items[i] = layOut(v.Index(i))
		}
		return items
	}
	places := placesOf(v.Type())
	if places == nil {
		return v.Interface()
	}
	body := map[string]any{}
	for _, p := range places {
		field := v.FieldByIndex(p.index)
		if field.IsZero() || p.nonzero && shape.Deref(field).IsZero() {
			continue
		}
		section, last := body, len(p.path)-1
		for _, key := range p.path[:last] {
			inner, made := section[key].(map[string]any)
			if !made {
				inner = map[string]any{}
				section[key] = inner
			}
			section = inner
		}
		section[p.path[last]] = p.layOut(shape.Deref(field))
	}
	return body
}

func (p place) layOut(v reflect.Value) any {
	switch {
	case p.tags:
		tags, _ := reflect.TypeAssert[map[string]string](v)
		return LowerTags(tags)
	case p.quoted && v.CanFloat():
		return strconv.FormatFloat(v.Float(), 'f', -1, 64)
	case p.quoted:
		return fmt.Sprint(v.Interface())
	}
	return layOut(v)
}

// LowerTags is [TagList] in ACK's spelling.
func LowerTags(tags map[string]string) []map[string]string {
	return shape.Map(TagList(tags), func(t Tag) map[string]string { return map[string]string{"key": t.Key, "value": t.Value} })
}
