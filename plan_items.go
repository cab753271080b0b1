package clusterkit

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// differingItems shortens two JSON lists or maps to the items that differ, with
// "..." in place of those that both have. Other text is returned as it is.
func differingItems(from, to string) (shortFrom, shortTo string) {
	if a, b, ok := parseBoth[[]json.RawMessage](from, to, "["); ok {
		onlyFrom, onlyTo := without(a, b), without(b, a)
		// If only the order differs, it takes the whole lists to show that.
		if len(onlyFrom) < len(a) && len(onlyFrom)+len(onlyTo) > 0 {
			return enclose("[", onlyFrom, true, "]"), enclose("[", onlyTo, true, "]")
		}
	}
	if a, b, ok := parseBoth[map[string]json.RawMessage](from, to, "{"); ok {
		onlyFrom, onlyTo := differingEntries(a, b)
		if shared := len(onlyFrom) < len(a); len(onlyFrom)+len(onlyTo) > 0 {
			return enclose("{", onlyFrom, shared, "}"), enclose("{", onlyTo, shared, "}")
		}
	}
	return from, to
}

func parseBoth[T any](from, to, opening string) (a, b T, ok bool) {
	ok = strings.HasPrefix(from, opening) && strings.HasPrefix(to, opening) &&
		json.Unmarshal([]byte(from), &a) == nil && json.Unmarshal([]byte(to), &b) == nil
	return a, b, ok
}

// without returns the items of list that other lacks. Repeats count.
func without(list, other []json.RawMessage) []string {
	unmatched := map[string]int{}
	for _, item := range other {
		unmatched[string(item)]++
	}
	var rest []string
	for _, item := range list {
		if unmatched[string(item)]--; unmatched[string(item)] < 0 {
			rest = append(rest, string(item))
		}
	}
	return rest
}

func differingEntries(a, b map[string]json.RawMessage) (onlyA, onlyB []string) {
	all := maps.Clone(a)
	maps.Copy(all, b)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		from, to := string(a[key]), string(b[key])
		if from == to {
			continue
		}
		from, to = differingItems(from, to)
		if from != "" {
			onlyA = append(onlyA, strconv.Quote(key)+":"+from)
		}
		if to != "" {
			onlyB = append(onlyB, strconv.Quote(key)+":"+to)
		}
	}
	return onlyA, onlyB
}

func enclose(opening string, items []string, more bool, closing string) string {
	if more {
		items = append(items, "...")
	}
	return opening + strings.Join(items, ",") + closing
}
