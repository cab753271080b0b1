package alibaba

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unsafe"

	jsoniter "github.com/json-iterator/go"
	"github.com/modern-go/reflect2"

	"github.com/clusterkit/clusterkit/internal/transport"
)

// Whole is a reply that can tell whether it holds what it must. Every reply
// that is read for something should be one, or "{}" would pass for an answer.
type Whole interface {
	// Whole returns transport.Lacks, or nil.
	Whole() error
}

// The SDK links json-iterator already, and it decodes a list in a third of the
// time. This is built once, as it caches a decoder for each type.
var lenient = func() jsoniter.API {
	api := jsoniter.Config{ObjectFieldMustBeSimpleString: true}.Froze() // which spares a copy of each field's name
	api.RegisterExtension(&quotingExtension{})
	api.RegisterExtension(&layoutExtension{})
	return api
}()

// Unmarshal decodes a reply. Keys match in any case, a number or boolean may
// come in a string, and a string may come as a number or boolean.
func Unmarshal(data []byte, out any) error {
	if err := lenient.Unmarshal(data, out); err != nil {
		// The rest of the message quotes the reply, which may be a kubeconfig.
		cause, _, _ := strings.Cut(err.Error(), ", error found in")
		return errors.New(cause)
	}
	return nil
}

func decode(body []byte, out any, mayBeEmpty bool) error {
	body = bytes.TrimSpace(body)
	switch {
	case len(body) == 0 && mayBeEmpty:
	case len(body) == 0 || body[0] != '{' && body[0] != '[':
		return transport.Lacks("a JSON body")
	case out == nil && !json.Valid(body):
		return transport.Lacks("valid JSON")
	case out != nil:
		reflect.ValueOf(out).Elem().SetZero() // an earlier attempt may have half filled it
		if err := Unmarshal(body, out); err != nil {
			return err
		}
	}
	if reply, ok := out.(Whole); ok {
		return reply.Whole()
	}
	return nil
}

type quotingExtension struct{ jsoniter.DummyExtension }

func (*quotingExtension) DecorateDecoder(t reflect2.Type, plain jsoniter.ValDecoder) jsoniter.ValDecoder {
	if reflect.PointerTo(t.Type1()).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return plain
	}
	switch kind := t.Kind(); {
	case kind == reflect.String:
		return quoting{plain}
	case kind >= reflect.Bool && kind <= reflect.Float64:
		return unquoting{plain}
	}
	return plain
}

type unquoting struct{ plain jsoniter.ValDecoder }

func (u unquoting) Decode(target unsafe.Pointer, iter *jsoniter.Iterator) {
	if iter.WhatIsNext() != jsoniter.StringValue {
		u.plain.Decode(target, iter)
	} else if text := strings.TrimSpace(iter.ReadString()); text != "" {
		redecode(u.plain, target, iter, strings.ToLower(text))
	}
}

type quoting struct{ plain jsoniter.ValDecoder }

func (q quoting) Decode(target unsafe.Pointer, iter *jsoniter.Iterator) {
	switch iter.WhatIsNext() {
	case jsoniter.StringValue:
		*(*string)(target) = iter.ReadString()
	case jsoniter.NumberValue, jsoniter.BoolValue:
		redecode(q.plain, target, iter, `"`+string(bytes.TrimSpace(iter.SkipAndReturnBytes()))+`"`)
	default:
		q.plain.Decode(target, iter)
	}
}

func redecode(plain jsoniter.ValDecoder, target unsafe.Pointer, iter *jsoniter.Iterator, text string) {
	inner := iter.Pool().BorrowIterator([]byte(text + ","))
	defer iter.Pool().ReturnIterator(inner)
	if plain.Decode(target, inner); inner.Error != nil || !json.Valid([]byte(text)) {
		iter.ReportError("decode", "a value is not of the expected type")
	}
}

// Time reads a time in any of the services' layouts, or gives the zero time: a
// bad one must not fail a read. One without a zone is taken as China's.
func Time(text string) time.Time {
	if text == "" {
		return time.Time{}
	}
	if t, err := time.Parse(time.RFC3339, text); err == nil {
		return t
	}
	china := time.FixedZone("UTC+8", 8*60*60)
	for _, layout := range []string{"2006-01-02T15:04:05", time.DateTime, "2006-01-02T15:04Z07:00"} {
		if t, err := time.ParseInLocation(layout, text, china); err == nil {
			return t
		}
	}
	if millis, err := strconv.ParseInt(text, 10, 64); err == nil && millis > 0 {
		return time.UnixMilli(millis).UTC()
	}
	return time.Time{}
}
