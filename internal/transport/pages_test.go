package transport_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/transport"
)

func itself(id string) string { return id }

func TestAnItemThatSlipsBetweenPagesIsNotLost(t *testing.T) {
	all := []string{"a", "b", "c", "d", "e"}
	got, err := transport.ByNumber(itself, func(page int) ([]string, int, error) {
		if page == 2 && all[0] == "a" {
			all = all[1:] // so "c" moves to the first page
		}
		return all[min(2*page-2, len(all)):min(2*page, len(all))], len(all), nil
	})
	if err != nil || !slices.Equal(got, all) {
		t.Errorf("listed %v, %v; want %v", got, err, all)
	}
}

func TestAListThatGoesInCirclesIsAnError(t *testing.T) {
	for name, next := range map[string]func(string) string{
		"the same token": func(string) string { return "again" },
		"new tokens":     func(token string) string { return token + "+" },
	} {
		got, err := transport.ByToken(itself, func(token string) ([]string, string, error) { return []string{"a", "b"}, next(token), nil })
		if !errors.Is(err, clusterkit.ErrUnavailable) || got != nil {
			t.Errorf("%s: listed %v, %v", name, got, err)
		}
	}
}
