package wait

import (
	"container/list"
	"context"
	"sync"
	"time"
)

// Board knows which waits are under way on each cluster. The zero value is
// ready. It starts no goroutine, and forgets a cluster when its last wait has
// ended or has failed to come back.
type Board struct {
	mu    sync.Mutex
	rooms map[string]*room
	clock uint64 // orders reads and changes, which wall time cannot
}

// room is one cluster.
type room struct {
	name   string
	seats  map[string]*seat
	line   list.List // of *seat, waiting for a turn; the first has it
	inside int       // visits under way
	feeds  map[string]*feed
}

// seat is one resource. It belongs to no operation, so a caller that makes a
// new operation for every poll keeps its place in line.
type seat struct {
	name     string
	lock     Lock
	visitors int    // inside, or waiting for the lock
	left     uint64 // when the last visit ended
	place    *list.Element
	lapse    *time.Timer
}

// Visit is one poll. Visits to one resource never overlap, so that two
// operations cannot both find it missing and both create it.
type Visit struct {
	board *Board
	room  *room
	seat  *seat
	first bool
	mark  uint64    // a shared read counts only if it began later
	read  time.Time // when the first shared read that was used began
}

// Enter begins a visit, which must end with Leave or Finish. An operation's
// first visit takes no read that began before it.
func (b *Board) Enter(ctx context.Context, cluster, resource string, first bool) (*Visit, error) {
	v := b.arrive(cluster, resource)
	err := v.seat.lock.Acquire(ctx)

	b.mu.Lock()
	defer b.mu.Unlock()
	if err != nil {
		v.seat.visitors--
		if v.seat.lapse == nil {
			b.vacate(v.room, v.seat)
		}
		return nil, err
	}
	v.room.inside++
	// A wait that is back after its seat has lapsed is as new.
	v.first, v.mark = first || v.seat.left == 0, v.seat.left
	if v.first {
		v.mark = b.tick()
	}
	return v, nil
}

func (b *Board) arrive(cluster, resource string) *Visit {
	b.mu.Lock()
	defer b.mu.Unlock()
	r := b.rooms[cluster]
	if r == nil {
		r = &room{name: cluster, seats: map[string]*seat{}, feeds: map[string]*feed{}}
		if b.rooms == nil {
			b.rooms = map[string]*room{}
		}
		b.rooms[cluster] = r
	}
	s := r.seats[resource]
	if s == nil {
		s = &seat{name: resource, lock: NewLock()}
		r.seats[resource] = s
	}
	s.visitors++
	return &Visit{board: b, room: r, seat: s}
}

func (b *Board) tick() uint64 {
	b.clock++
	return b.clock
}

// vacate removes a seat that no one is visiting, and with the last one the room.
func (b *Board) vacate(r *room, s *seat) {
	if s.visitors > 0 || r.seats[s.name] != s {
		return
	}
	r.leaveLine(s)
	delete(r.seats, s.name)
	if len(r.seats) == 0 {
		delete(b.rooms, r.name)
	}
}

func (r *room) leaveLine(s *seat) {
	if s.place != nil {
		r.line.Remove(s.place)
		s.place = nil
	}
}

// Leave ends the visit. The seat and its place in line are kept for so long;
// an operation that is not back by then counts as dropped.
func (v *Visit) Leave(keep time.Duration) {
	b, r, s := v.board, v.room, v.seat
	b.mu.Lock()
	defer b.mu.Unlock()
	v.end()
	left := s.left
	s.lapse = time.AfterFunc(keep, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if s.left == left {
			s.lapse = nil
			b.vacate(r, s)
		}
	})
}

// Finish ends the last visit of an operation.
func (v *Visit) Finish() {
	v.board.mu.Lock()
	defer v.board.mu.Unlock()
	v.end()
	v.room.leaveLine(v.seat)
	v.board.vacate(v.room, v.seat)
}

func (v *Visit) end() {
	s := v.seat
	if s.lapse != nil {
		s.lapse.Stop()
		s.lapse = nil
	}
	s.left = v.board.tick()
	s.visitors--
	v.room.inside--
	s.lock.Release()
}

// Turn joins the cluster's line, and reports whether this resource is first in it.
func (v *Visit) Turn() bool {
	v.board.mu.Lock()
	defer v.board.mu.Unlock()
	if v.seat.place == nil {
		v.seat.place = v.room.line.PushBack(v.seat)
	}
	return v.room.line.Front() == v.seat.place
}

// Yield leaves the line.
func (v *Visit) Yield() {
	v.board.mu.Lock()
	defer v.board.mu.Unlock()
	v.room.leaveLine(v.seat)
}

// Alone reports whether no other wait is reading this cluster.
func (v *Visit) Alone() bool {
	v.board.mu.Lock()
	defer v.board.mu.Unlock()
	return v.room.alone()
}

func (r *room) alone() bool {
	silent := max(0, r.line.Len()-1)
	return len(r.seats)-silent <= 1
}
