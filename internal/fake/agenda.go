package fake

import "time"

type event struct {
	due    time.Duration
	number int // orders those that are due together
	do     func()
}

// agenda is a container/heap of events, the next one first.
type agenda []event

func (a *agenda) Len() int { return len(*a) }

func (a *agenda) Less(i, j int) bool {
	x, y := (*a)[i], (*a)[j]
	return x.due < y.due || x.due == y.due && x.number < y.number
}

func (a *agenda) Swap(i, j int) { (*a)[i], (*a)[j] = (*a)[j], (*a)[i] }

func (a *agenda) Push(e any) { *a = append(*a, e.(event)) }

func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}
