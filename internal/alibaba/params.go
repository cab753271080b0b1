package alibaba

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// Params are the parameters of a query or a form. Each value is encoded by its
// type: text, numbers and booleans as they are; a struct or list flattened, as
// in Tag.1.Key; or as [JSON] or [Comma] says. Nil and "" send nothing, while a
// *string to "" sends an empty value.
type Params map[string]any

// JSON sends its Value as one parameter of JSON text, or nothing for nil.
type JSON struct{ Value any }

// JSONList sends a list as JSON text, and an empty one not at all.
func JSONList[T any](items []T) JSON {
	if len(items) == 0 {
		return JSON{}
	}
	return JSON{Value: items}
}

// Comma sends a list as one parameter, joined by commas.
type Comma []string

func (p Params) encode() (map[string]string, error) {
	flat := make(map[string]string, len(p))
	for key, value := range p {
		if err := encodeParam(flat, key, value); err != nil {
			return nil, check.Invalid(key, "cannot be encoded: %v", err)
		}
	}
	return flat, nil
}

func encodeParam(flat map[string]string, key string, value any) error {
	switch value := value.(type) {
	case string:
		if value != "" {
			flat[key] = value
		}
	case int:
		flat[key] = strconv.Itoa(value)
	case Comma:
		return encodeParam(flat, key, strings.Join(value, ","))
	case JSON:
		text, err := json.Marshal(value.Value)
		if string(text) != "null" {
			flat[key] = string(text)
		}
		return err
	default:
		text, err := json.Marshal(value)
		if err != nil || string(text) == `""` && reflect.TypeOf(value).Kind() != reflect.Pointer {
			return err
		}
		return flatten(flat, key, text)
	}
	return nil
}

func flatten(flat map[string]string, key string, text []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var tree any
	if err := decoder.Decode(&tree); err != nil {
		return err
	}
	if _, object := tree.(map[string]any); key == "" && !object {
		return errors.New("parameters come from a struct or a map")
	}
	var walk func(key string, node any)
	walk = func(key string, node any) {
		switch node := node.(type) {
		case nil:
		case map[string]any:
			for name, child := range node {
				walk(shape.Join(key, name), child)
			}
		case []any:
			for i, child := range node {
				walk(key+"."+strconv.Itoa(i+1), child)
			}
		default:
			flat[key] = fmt.Sprint(node)
		}
	}
	walk(key, tree)
	return nil
}
