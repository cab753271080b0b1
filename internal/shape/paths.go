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
