package kapsule

import (
	"regexp"
	"strings"

	"github.com/clusterkit/clusterkit/internal/check"
)

// Terraform and Pulumi put a region or a zone before an ID.
var localityPrefix = regexp.MustCompile(`^([a-z]{2}-[a-z]{3})(-\d+)?/`)

// splitID returns the ID as the API wants it, and the region before it, if any.
func splitID(id string) (region, bare string) {
	if strings.Contains(id, "/") {
		if m := localityPrefix.FindStringSubmatch(id); m != nil {
			region, id = m[1], id[len(m[0]):]
		}
	}
	return region, strings.ToLower(id)
}

func bareID(id string) string {
	_, bare := splitID(id)
	return bare
}

// bare checks an ID and strips its prefix in place. One of another region is
// refused, as it would read as "not found" here and make a delete succeed.
func (c *Client) bare(field string, id *string) error {
	region, bare := splitID(*id)
	if region != "" && region != c.region {
		return check.Invalid(field, "is in %s, but the client is for %s", region, c.region)
	}
	*id = bare
	return check.IDs(field, bare)
}

// barePair is bare for a cluster's ID and, unless id is nil, that of something in it.
func (c *Client) barePair(clusterID *string, field string, id *string) error {
	if err := c.bare("clusterID", clusterID); err != nil || id == nil {
		return err
	}
	return c.bare(field, id)
}

// checkRegion refuses a spec that names another region than the client's.
func (c *Client) checkRegion(v check.V, region, clusterID string) {
	if region != "" && region != c.region {
		v.Hardf("region", "is %q, but the client is for %s", region, c.region)
	}
	if prefix, _ := splitID(clusterID); prefix != "" && prefix != c.region {
		v.Hardf("clusterId", "is in %s, but the client is for %s", prefix, c.region)
	}
}
