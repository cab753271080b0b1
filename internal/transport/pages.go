package transport

import "slices"

// collector gathers the items of a list, each once.
type collector[T any] struct {
	id    func(T) string
	pages [][]T
	seen  map[string]struct{}
}

// add takes the page over, and reports whether it held anything new.
func (c *collector[T]) add(page []T) bool {
	if c.seen == nil {
		c.seen = make(map[string]struct{}, len(page))
	}
	page = slices.DeleteFunc(page, func(item T) bool {
		before := len(c.seen)
		c.seen[c.id(item)] = struct{}{}
		return len(c.seen) == before
	})
	c.pages = append(c.pages, page)
	return len(page) > 0
}

// items is never nil. It copies the pages once, and a single page not at all.
func (c *collector[T]) items() []T {
	if len(c.pages) == 1 && c.pages[0] != nil {
		return c.pages[0]
	}
	all := make([]T, 0, len(c.seen))
	for _, page := range c.pages {
		all = append(all, page...)
	}
	return all
}

// ByToken reads every page of a list that hands out tokens, starting with "".
// It ends on a token that is empty or was seen before, or after a few pages in
// a row with nothing new.
func ByToken[T any](id func(T) string, fetch func(token string) (items []T, next string, err error)) ([]T, error) {
	const patience = 3
	all := collector[T]{id: id}
	used := map[string]bool{}
	for token, barren := "", 0; !used[token] && barren < patience; {
		used[token] = true
		page, next, err := fetch(token)
		if err != nil {
			return nil, err
		}
		token = next
		if barren++; all.add(page) {
			barren = 0
		}
	}
	return all.items(), nil
}

// ByNumber reads every page of a list whose pages count from 1. When an item
// goes between two pages, a later one slips onto a page already read, so a
// total that has moved starts the list again, a few times at most.
func ByNumber[T any](id func(T) string, fetch func(page int) (items []T, total int, err error)) ([]T, error) {
	restarts := 3
	all := collector[T]{id: id}
	for number, first := 1, 0; ; number++ {
		page, total, err := fetch(number)
		if err != nil {
			return nil, err
		}
		if number == 1 {
			first = total
		}
		if total != first && restarts > 0 {
			restarts--
			all, number = collector[T]{id: id}, 0
			continue
		}
		// A total below what has come is no total, so only an empty page ends that list.
		if !all.add(page) || len(all.seen) == total {
			return all.items(), nil
		}
	}
}
