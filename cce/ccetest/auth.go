package ccetest

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/clusterkit/clusterkit/internal/fake"
)

func (s *Server) authenticate(r *fake.Request) *fake.Reply {
	refuse := func(why string) *fake.Reply {
		return new(s.gateway(http.StatusUnauthorized, "APIGW.0301", "Incorrect IAM authentication information: "+why))
	}
	rest, known := strings.CutPrefix(r.Header.Get("Authorization"), "SDK-HMAC-SHA256 Access="+accessKey+", SignedHeaders=")
	if !known {
		return refuse("the access key is missing or not known")
	}
	names, given, _ := strings.Cut(rest, ", Signature=")
	signed := strings.Split(names, ";")
	for _, name := range []string{"x-sdk-date", "x-project-id", "x-security-token"} {
		if r.Header.Get(name) != "" && !slices.Contains(signed, name) {
			return refuse(name + " is not signed")
		}
	}
	if _, err := time.Parse("20060102T150405Z", r.Header.Get("X-Sdk-Date")); err != nil || !hmac.Equal([]byte(given), []byte(signature(r, signed))) {
		return refuse("verify aksk signature fail")
	}
	inPath := r.PathValue("project")
	if !strings.HasPrefix(r.URL.Path, "/v3/") && (r.Header.Get("X-Project-Id") != project || inPath != "" && inPath != project) {
		return refuse("the project is not the account's")
	}
	return nil
}

func signature(r *fake.Request, signed []string) string {
	escape := func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
	digest := func(data []byte) string {
		sum := sha256.Sum256(data)
		return hex.EncodeToString(sum[:])
	}
	var path, headers strings.Builder
	for segment := range strings.SplitSeq(strings.TrimSuffix(r.URL.Path, "/"), "/") {
		path.WriteString(escape(segment) + "/")
	}
	var query []string
	for _, key := range slices.Sorted(maps.Keys(r.Query)) {
		for _, value := range slices.Sorted(slices.Values(r.Query[key])) {
			query = append(query, escape(key)+"="+escape(value))
		}
	}
	for _, name := range signed {
		value := r.Header.Get(name)
		if name == "host" {
			value = r.Host
		}
		headers.WriteString(name + ":" + strings.TrimSpace(value) + "\n")
	}
	canonical := strings.Join([]string{r.Method, path.String(), strings.Join(query, "&"), headers.String(), strings.Join(signed, ";"), digest(r.Body)}, "\n")
	mac := hmac.New(sha256.New, []byte(secretKey))
	mac.Write([]byte("SDK-HMAC-SHA256\n" + r.Header.Get("X-Sdk-Date") + "\n" + digest([]byte(canonical))))
	return hex.EncodeToString(mac.Sum(nil))
}

func (s *Server) listProjects(r *fake.Request) fake.Reply {
	type entry struct {
		ID   string `json:"id"`
		Name string `json:"name"`
	}
	found := fake.Where([]entry{{project, region}}, func(e entry) bool { return !r.Query.Has("name") || r.Query.Get("name") == e.Name })
	return s.ok(map[string][]entry{"projects": found})
}
