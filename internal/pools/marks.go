package pools

import (
	"maps"
	"slices"
	"strings"
)

// IsMark reports whether a tag's key, or the whole of "key=value", is ours.
func IsMark(key string) bool { return strings.HasPrefix(key, MarkPrefix) }

// WithTag returns a copy of tags with one more.
func WithTag(tags map[string]string, key, value string) map[string]string {
	tagged := map[string]string{}
	maps.Copy(tagged, tags)
	tagged[key] = value
	return tagged
}

// DropMarks deletes our own tags.
func DropMarks(tags map[string]string) {
	maps.DeleteFunc(tags, func(key, _ string) bool { return IsMark(key) })
}

// KeepMarks returns the tags of a spec, with those of ours that the resource has
// and the spec lacks. Tags that are unset stay so.
func KeepMarks(want, have map[string]string) map[string]string {
	if want == nil {
		return nil
	}
	kept := maps.Clone(want)
	for key, value := range have {
		if _, set := want[key]; IsMark(key) && !set {
			kept[key] = value
		}
	}
	return kept
}

// KeepMarksIn is KeepMarks for tags in a list.
func KeepMarksIn[T any](want, have []T, key func(T) string) []T {
	if want == nil {
		return nil
	}
	kept := slices.Clone(want)
	for _, tag := range have {
		if IsMark(key(tag)) && !slices.ContainsFunc(want, func(t T) bool { return key(t) == key(tag) }) {
			kept = append(kept, tag)
		}
	}
	return kept
}
