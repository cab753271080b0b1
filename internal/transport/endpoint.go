package transport

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/check"
)

var regionPattern = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)

// CheckRegion refuses a region that is missing, or unfit for a host name or path.
func CheckRegion(region string) error {
	return check.Args(func(v check.V) {
		v.Required("Region", region != "")
		v.Match("Region", region, regionPattern, "a region's ID, of letters, digits, '-' and '_'")
	})
}

// Endpoint returns the service's base URL, without a final slash.
func Endpoint(cfg clusterkit.Config, regional string) (string, error) {
	return baseURL(cfg, "Endpoint", cmp.Or(cfg.Endpoint, regional))
}

// SideEndpoint returns the base URL of another service that a client calls.
// Beside an http:// Endpoint it defaults to that, and never to a real host.
func SideEndpoint(cfg clusterkit.Config, field, configured, regional string) (string, error) {
	if strings.HasPrefix(strings.ToLower(cfg.Endpoint), "http://") {
		regional = cfg.Endpoint
	}
	return baseURL(cfg, field, cmp.Or(configured, regional))
}

func baseURL(cfg clusterkit.Config, field, text string) (string, error) {
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http":
		return "", check.Invalid(field, "must be a URL such as https://host")
	case u.User != nil || u.RawQuery != "" || u.ForceQuery || u.Fragment != "":
		return "", check.Invalid(field, "must hold no user, query or fragment")
	case u.Scheme == "http" && cfg.Credentials == nil:
		return "", check.Invalid(field, "is http://, which needs explicit Credentials: the account's own keys are never sent unencrypted")
	}
	return strings.TrimRight(u.String(), "/"), nil
}

// Path joins segments into an escaped path. IDs must have been checked, since
// escaping does nothing about "" and "..".
func Path(segments ...string) string {
	var path strings.Builder
	for _, s := range segments {
		path.WriteByte('/')
		path.WriteString(url.PathEscape(s))
	}
	return path.String()
}
