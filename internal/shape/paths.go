package shape

import (
	"reflect"
	"slices"
	"strings"
)

// Within reports whether path is one of the others, or lies below one.
func Within(path string, others ...string) bool {
	return slices.ContainsFunc(others, func(outer string) bool {
		rest, ok := strings.CutPrefix(path, outer)
		return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
	})
}

// Without returns a copy of spec in which the fields at these paths are unset.
func Without[S any](spec *S, paths ...string) *S {
	rest := new(Clone(*spec))
	for _, path := range paths {
		if v := Get(reflect.ValueOf(rest), path); v.CanSet() {
			v.SetZero()
		}
	}
	return rest
}

// SetPaths returns the paths of the fields that spec sets, down to those that are no block.
func SetPaths[S any](spec *S) []string { return setPaths(reflect.ValueOf(spec), "") }

func setPaths(block reflect.Value, prefix string) (paths []string) {
	for name, f := range Fields(Elem(block.Type())) {
		switch v := Deref(block).FieldByIndex(f.Index); {
		case v.IsZero():
		case IsBlock(v.Type()):
			paths = append(paths, setPaths(v, Join(prefix, name))...)
		default:
			paths = append(paths, Join(prefix, name))
		}
	}
	return paths
}
