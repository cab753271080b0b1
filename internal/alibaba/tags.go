package alibaba

import (
	"maps"
	"slices"
	"strings"

	"github.com/clusterkit/clusterkit/internal/check"
)

// Tag is a tag in an RPC request. It also decodes ACK's lower-case form.
type Tag struct{ Key, Value string }

// TagList returns the tags sorted by key. Nil stays nil, and empty stays empty.
func TagList(tags map[string]string) []Tag {
	if tags == nil {
		return nil
	}
	list := make([]Tag, 0, len(tags))
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		list = append(list, Tag{key, tags[key]})
	}
	return list
}

// UserTags returns the tags less those that Alibaba adds, which are never
// diffed or deleted. It is never nil.
func UserTags(list []Tag) map[string]string {
	tags := make(map[string]string, len(list))
	for _, t := range list {
		if !SystemTag(t.Key) {
			tags[t.Key] = t.Value
		}
	}
	return tags
}

// SystemTag reports whether Alibaba owns the key.
func SystemTag(key string) bool {
	return hasPrefix(key, "aliyun", "acs:", "http://", "https://") || key == "ack.aliyun.com" || key == "ack.playeraccount"
}

// TagChanges returns what to write and what to remove to get from have to want.
func TagChanges(want, have map[string]string) (write []Tag, remove []string) {
	for _, t := range TagList(want) {
		if value, ok := have[t.Key]; !ok || value != t.Value {
			write = append(write, t)
		}
	}
	for _, t := range TagList(have) {
		if _, kept := want[t.Key]; !kept {
			remove = append(remove, t.Key)
		}
	}
	return write, remove
}

// TagRules are a product's departures from the common rules.
type TagRules struct {
	MaxKey      int  // 128 if zero
	MaxCount    int  // none if zero
	AliyunValue bool // a value may start with "aliyun"
	NeedsValue  bool // a value may not be empty
}

// Check refuses the tags that Alibaba would.
func (r TagRules) Check(v check.V, field string, tags map[string]string) {
	if r.MaxCount > 0 {
		v.MaxItems(field, len(tags), r.MaxCount)
	}
	if r.MaxKey == 0 {
		r.MaxKey = 128
	}
	for _, t := range TagList(tags) {
		v := v.At(field)
		switch n := len([]rune(t.Key)); {
		case n == 0 || n > r.MaxKey:
			v.Addf(t.Key, "is a key of %d characters; must have 1 to %d", n, r.MaxKey)
		case SystemTag(t.Key) || hasURL(t.Key):
			v.Addf(t.Key, `is a key that Alibaba reserves; must not start with "aliyun" or "acs:", or hold a URL`)
		}
		v.MaxLen(t.Key, t.Value, 128)
		switch {
		case hasPrefix(t.Value, "acs:") || hasPrefix(t.Value, "aliyun") && !r.AliyunValue || hasURL(t.Value):
			v.Addf(t.Key, "is %.80q; a value must not start with a prefix that Alibaba reserves, or hold a URL", t.Value)
		case t.Value == "" && r.NeedsValue:
			v.Addf(t.Key, "is empty; must have a value")
		}
	}
}

func hasPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(text, p) })
}

func hasURL(text string) bool {
	return strings.Contains(text, "http://") || strings.Contains(text, "https://")
}
