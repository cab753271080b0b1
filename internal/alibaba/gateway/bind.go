package gateway

import (
	"encoding/json"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterkit/clusterkit/internal/shape"
)

// Common reports whether the gateway takes the parameter with every action.
func Common(name string) bool {
	return slices.Contains([]string{
		"Action", "Version", "Format", "Timestamp", "RegionId", "AccessKeyId", "SecurityToken",
		"Signature", "SignatureMethod", "SignatureVersion", "SignatureType", "SignatureNonce",
	}, name)
}

// Bind fills the struct that out points to, by JSON name. A list or block
// comes flattened or as JSON text. A parameter that out lacks is an error.
func Bind(params url.Values, out any) error {
	target := reflect.ValueOf(out).Elem()
	for key := range params {
		if Common(key) && !shape.Get(target, key).IsValid() {
			continue
		}
		if err := bind(target, strings.Split(key, "."), params.Get(key), len(params)); err != nil {
			return fmt.Errorf("the parameter %s is not valid: %w", key, err)
		}
	}
	return nil
}

func bind(v reflect.Value, path []string, text string, maxIndex int) error {
	if v.Kind() == reflect.Pointer {
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		v = v.Elem()
	}
	switch {
	case len(path) == 0 && v.Kind() == reflect.String:
		v.SetString(text)
		return nil
	case len(path) == 0:
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.DisallowUnknownFields()
		return decoder.Decode(v.Addr().Interface())
	case v.Kind() == reflect.Slice:
		index, err := strconv.Atoi(path[0])
		if err != nil || index < 1 || index > maxIndex {
			return fmt.Errorf("%q is no index", path[0])
		}
		for v.Len() < index {
			v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
		}
		return bind(v.Index(index-1), path[1:], text, maxIndex)
	}
	field := shape.Get(v, path[0])
	if !field.IsValid() {
		return fmt.Errorf("%q is not known", path[0])
	}
	return bind(field, path[1:], text, maxIndex)
}
