package transport

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"
)

// Scrub removes each secret from text, in the encodings in which a service
// may echo a request.
func Scrub(text string, secrets []string) string {
	const shortest = 4 // less would match ordinary words
	if text == "" || len(secrets) == 0 {
		return text
	}
	// The longest go first, as one secret may be a part of another.
	for _, secret := range slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return len(b) - len(a) }) {
		if len(secret) < shortest {
			break
		}
		quoted, _ := json.Marshal(secret) // a string always encodes
		for _, form := range []string{secret, string(quoted[1 : len(quoted)-1])} {
			escaped := url.QueryEscape(form)
			signed := strings.ReplaceAll(escaped, "+", "%20")
			for _, encoded := range []string{url.QueryEscape(signed), signed, escaped, form} {
				text = strings.ReplaceAll(text, encoded, "[redacted]")
			}
		}
	}
	return text
}
