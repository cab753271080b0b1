package emrtest

import (
	"slices"
	"strings"

	"github.com/clusterkit/clusterkit/internal/fake"
)

type tag struct{ Key, Value string }

func reserved(key string) bool {
	return strings.HasPrefix(key, "acs:") || strings.HasPrefix(key, "aliyun")
}

func tagsFault(tags []tag) string {
	if len(tags) > 20 || slices.ContainsFunc(tags, func(t tag) bool { return t.Key == "" || reserved(t.Key) }) {
		return "There may be 20 tags, none with an empty or reserved key."
	}
	return ""
}

type resources struct {
	ResourceType string
	ResourceIDs  []string `json:"ResourceIds"`
}

func (p resources) cluster() string {
	if p.ResourceType != "cluster" || len(p.ResourceIDs) != 1 {
		return ""
	}
	return p.ResourceIDs[0]
}

type tagParams struct {
	resources
	Tags []tag
}

func (s *Server) tag(_ *fake.Request, c *cluster, p tagParams) fake.Reply {
	others := fake.Where(c.Wire.Tags, func(old tag) bool {
		return !slices.ContainsFunc(p.Tags, func(t tag) bool { return t.Key == old.Key })
	})
	if fault := tagsFault(append(fake.Where(others, func(t tag) bool { return !reserved(t.Key) }), p.Tags...)); fault != "" {
		return s.invalid("%s", fault)
	}
	c.Wire.Tags = slices.Concat(p.Tags, others)
	return s.ok(nil)
}

type untagParams struct {
	resources
	TagKeys []string
	All     bool
}

func (s *Server) untag(_ *fake.Request, c *cluster, p untagParams) fake.Reply {
	if len(p.TagKeys) > 20 || slices.ContainsFunc(p.TagKeys, reserved) {
		return s.invalid("There may be 20 keys, none reserved.")
	}
	all := p.All && len(p.TagKeys) == 0
	c.Wire.Tags = slices.DeleteFunc(c.Wire.Tags, func(t tag) bool { return slices.Contains(p.TagKeys, t.Key) || all && !reserved(t.Key) })
	return s.ok(nil)
}

type joinParams struct {
	ResourceType    string
	ResourceID      string `json:"ResourceId"`
	ResourceGroupID string `json:"ResourceGroupId"`
}

func (p joinParams) cluster() string {
	return resources{p.ResourceType, []string{p.ResourceID}}.cluster()
}

func (s *Server) joinResourceGroup(_ *fake.Request, c *cluster, p joinParams) fake.Reply {
	if p.ResourceGroupID == "" {
		return s.missing("ResourceGroupId")
	}
	c.Wire.ResourceGroupID = p.ResourceGroupID
	return s.ok(nil)
}
