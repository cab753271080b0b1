package engine

import (
	"slices"
	"strconv"
	"strings"

	"github.com/clusterkit/clusterkit/internal/shape"
)

// CompareVersions orders versions by their numbers, as far as both go: 1.33.10
// is above 1.33.9, and v1.33 is level with 1.33.4-r2.
func CompareVersions(a, b string) int {
	x, y := versionNumbers(a), versionNumbers(b)
	n := min(len(x), len(y))
	if n == 0 {
		return strings.Compare(a, b)
	}
	return slices.Compare(x[:n], y[:n])
}

// Raises reports whether the version want is set, and above have.
func Raises(want, have string) bool { return want != "" && CompareVersions(want, have) > 0 }

// MinorOf cuts "v1.31.10-r0" to "v1.31".
func MinorOf(version string) string {
	parts := strings.SplitN(version, ".", 3)
	return strings.Join(parts[:min(len(parts), 2)], ".")
}

func versionNumbers(version string) []int {
	parts := strings.FieldsFunc(version, func(r rune) bool { return r < '0' || r > '9' })
	return shape.Map(parts, func(digits string) int {
		n, _ := strconv.Atoi(digits) // too many digits give the largest int
		return n
	})
}
