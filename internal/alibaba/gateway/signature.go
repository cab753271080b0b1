package gateway

import (
	"crypto/hmac"
	"crypto/sha1" //nolint:gosec // The specification's algorithm.
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// These follow Alibaba's specification and share no code with its SDK, so that
// a mistake in how the SDK is called shows.

// RPCStringToSign covers every parameter of the query and the form.
func RPCStringToSign(method string, params url.Values) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(params)) {
		if key != "Signature" {
			pairs = append(pairs, percentEncode(key)+"="+percentEncode(params.Get(key)))
		}
	}
	return method + "&%2F&" + percentEncode(strings.Join(pairs, "&"))
}

// ROAStringToSign covers four standard headers, the x-acs- ones, the path and the query.
func ROAStringToSign(method string, h http.Header, u *url.URL) string {
	lines := []string{method, h.Get("Accept"), h.Get("Content-MD5"), h.Get("Content-Type"), h.Get("Date")}
	own := map[string]string{}
	for name := range h {
		if lower := strings.ToLower(name); strings.HasPrefix(lower, "x-acs-") {
			own[lower] = h.Get(name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(own)) {
		lines = append(lines, name+":"+own[name])
	}
	resource, separator, query := u.EscapedPath(), "?", u.Query()
	for _, key := range slices.Sorted(maps.Keys(query)) {
		resource += separator + key + "=" + query.Get(key)
		separator = "&"
	}
	return strings.Join(append(lines, resource), "\n")
}

// Sign takes as its key the secret for ROA, and the secret and "&" for RPC.
func Sign(key, stringToSign string) string {
	mac := hmac.New(sha1.New, []byte(key))
	mac.Write([]byte(stringToSign))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// percentEncode leaves only letters, digits and "-_.~" as they are.
func percentEncode(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
