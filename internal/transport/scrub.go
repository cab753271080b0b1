package transport

import (
	"encoding/json"
	"net/url"
	"strings"
)

// Scrub removes each secret from text, in the encodings in which a service
// may echo a request.
func Scrub(text string, secrets []string) string {
	const shortest = 4 // less would match ordinary words
	for _, secret := range secrets {
		if len(secret) < shortest || text == "" {
			continue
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
