package shape

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Value returns what p points to, or the zero value.
func Value[T any](p *T) T {
	if p == nil {
		var zero T
		return zero
	}
	return *p
}

// NonZero returns a pointer to v, or nil for the zero value.
func NonZero[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}

// Map converts each item. Nil stays nil and empty stays empty.
func Map[From, To any](items []From, convert func(From) To) []To {
	if items == nil {
		return nil
	}
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// Index returns the items by key.
func Index[T any](items []T, key func(T) string) map[string]T {
	index := make(map[string]T, len(items))
	for _, item := range items {
		index[key(item)] = item
	}
	return index
}

// Group returns the items that have each key, in their order.
func Group[T any](items []T, key func(T) string) map[string][]T {
	groups := map[string][]T{}
	for _, item := range items {
		groups[key(item)] = append(groups[key(item)], item)
	}
	return groups
}

type number interface {
	~int | ~int32 | ~int64 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Number converts an optional number, whose range has been checked.
func Number[To, From number](n *From) *To {
	if n == nil {
		return nil
	}
	return new(To(*n))
}

// Widen returns the float64 that prints as f does: 0.65, not 0.6499999761581421.
func Widen(f float32) float64 {
	wide, _ := strconv.ParseFloat(strconv.FormatFloat(float64(f), 'g', -1, 32), 64) // it reads what it wrote
	return wide
}

// CommaList splits a list that is held in one string.
func CommaList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// SameCommaList reports whether two such lists hold the same items, in any order.
func SameCommaList(a, b string) bool { return SameSet(CommaList(a), CommaList(b)) }

// SameSet reports whether two lists have the same members, in any order and however often.
func SameSet(a, b []string) bool {
	members := func(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }
	return slices.Equal(members(a), members(b))
}
