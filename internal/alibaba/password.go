package alibaba

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/check"
)

// CheckPassword applies Alibaba's rule for a machine's password, unless it is unset.
func CheckPassword(v check.V, field string, password clusterkit.Secret) {
	text := password.Reveal()
	if text == "" || text == password.String() { // a marshalled secret has a message of its own
		return
	}
	symbol := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	kinds := 0
	for _, kind := range []func(rune) bool{unicode.IsUpper, unicode.IsLower, unicode.IsDigit, symbol} {
		if strings.ContainsFunc(text, kind) {
			kinds++
		}
	}
	if n := utf8.RuneCountInString(text); n < 8 || n > 30 || kinds < 3 {
		v.Addf(field, "must have 8 to 30 characters, from at least three of: upper case, lower case, digits, symbols")
	}
}
