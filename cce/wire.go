package cce

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/transport"
)

// wireType heads most objects. CCE refuses a request that leaves it empty.
type wireType struct {
	Kind       string `json:"kind,omitzero"`
	APIVersion string `json:"apiVersion,omitzero"`
}

func typed(kind string) wireType { return wireType{kind, apiVersion} }

type wireMetadata struct {
	UID         string            `json:"uid,omitzero"`
	Name        string            `json:"name,omitzero"`
	Alias       string            `json:"alias,omitzero"`
	Timezone    string            `json:"timezone,omitzero"`
	Labels      map[string]string `json:"labels,omitzero"`
	Annotations map[string]string `json:"annotations,omitzero"`
	Created     string            `json:"creationTimestamp,omitzero"`
	Updated     string            `json:"updateTimestamp,omitzero"`
}

func (m wireMetadata) whole() error { return transport.Need("metadata.uid", m.UID != "") }

// goTimeLayout is how CCE writes most times: as Go prints them.
const goTimeLayout = "2006-01-02 15:04:05.999999999 -0700 MST"

// parseTime gives the zero time for text that is neither of CCE's two forms.
func parseTime(text string) time.Time {
	layout := goTimeLayout
	if !strings.Contains(text, " ") {
		layout = time.RFC3339
	}
	at, _ := time.Parse(layout, text)
	return at
}

type wireList[T reply] struct {
	Kind     string `json:"kind"`
	Items    []*T   `json:"items"`
	PageInfo struct {
		NextMarker string `json:"nextMarker"`
	} `json:"pageInfo"`
}

// whole lets a list that names its kind leave out its items, as Go services do with none.
func (l wireList[T]) whole() error {
	if l.Items == nil && l.Kind == "" {
		return transport.Lacks("items")
	}
	for _, item := range l.Items {
		if item == nil {
			return transport.Lacks("an item")
		}
		if err := (*item).whole(); err != nil {
			return err
		}
	}
	return nil
}

// list reads a list that has no pages, as all but that of nodes.
func list[T reply](ctx context.Context, c *Client, r request) ([]*T, error) {
	l, err := call[wireList[T]](ctx, c, r)
	if err != nil {
		return nil, err
	}
	return l.Items, nil
}

// infoOf converts what a read returned.
func infoOf[W, I any](convert func(*W) I) func(*W, error) (*I, error) {
	return func(w *W, err error) (*I, error) {
		if err != nil {
			return nil, err
		}
		return new(convert(w)), nil
	}
}

// passes is a filter of a List call: an empty one lets everything through.
func passes(filter, value string) bool { return filter == "" || filter == value }

type wireTag struct {
	Key   string  `json:"key"`
	Value *string `json:"value,omitzero"`
}

func wireTags(tags map[string]string) []wireTag {
	if tags == nil {
		return nil
	}
	sent := make([]wireTag, 0, len(tags))
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		sent = append(sent, wireTag{key, new(tags[key])})
	}
	return sent
}

// tagsOf leaves out the tags that the service adds.
func tagsOf(tags []wireTag) map[string]string {
	var own map[string]string
	for _, tag := range tags {
		if !reservedTag(tag.Key) {
			if own == nil {
				own = make(map[string]string, len(tags))
			}
			own[tag.Key] = shape.Value(tag.Value)
		}
	}
	return own
}

func reservedTag(key string) bool {
	return strings.HasPrefix(key, systemTag) || strings.HasPrefix(key, "CCE-") || strings.HasPrefix(key, "__type_baremetal")
}

// numberText is for the numbers that CCE wants as strings.
func numberText(n *int) string {
	if n == nil {
		return ""
	}
	return strconv.Itoa(*n)
}

func numberOf(text string) *int {
	if text == "" {
		return nil
	}
	n, err := strconv.Atoi(text)
	if err != nil {
		return nil
	}
	return &n
}

// flagText is for the booleans that CCE wants as strings, in two spellings.
func flagText(flag *bool, yes, no string) string {
	switch {
	case flag == nil:
		return ""
	case *flag:
		return yes
	}
	return no
}

// overlaid is shape.Overlay, but nil if both are.
func overlaid[T any](base, top *T) *T {
	if base == nil && top == nil {
		return nil
	}
	return shape.Overlay(base, top)
}
