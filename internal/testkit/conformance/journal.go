package conformance

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

// testRoundTrips turns each operation into a token and back between polls. It
// must send the same writes, and end as it does without that.
func (s Service[F, C]) testRoundTrips(t *testing.T) {
	s.eachVerb(t, "round trip", func(t *testing.T, v Verb[F, C], _ cleanRun) (cases int) {
		for _, fault := range []clustertest.FaultKind{"", clustertest.NodeFailure, clustertest.ServerError, clustertest.LoseReply} {
			run := func(label string, trip func(poll int) bool) (ending string, polls int) {
				synctest.Test(t, func(t *testing.T) {
					ending, polls = s.trial(t, v, fmt.Sprintf("a round trip %s, fault %q", label, fault)).withTrips(fault, trip)
				})
				return ending, polls
			}
			want, polls := run("never", func(int) bool { return false })
			if fault != "" {
				polls = 0
			}
			for at := -1; at < polls; at++ { // -1 is before every poll
				if at >= 0 && v.skips(at, 4) {
					continue
				}
				cases++
				if got, _ := run(fmt.Sprint("before poll ", at), func(poll int) bool { return at < 0 || poll == at }); got != want {
					t.Fatalf("with fault %q and a round trip before poll %d:\n got %s\nwant %s", fault, at, got, want)
				}
			}
		}
		return cases
	})
}

// withTrips returns the writes and the outcome, as text.
func (r *trial[F, C]) withTrips(fault clustertest.FaultKind, trip func(poll int) bool) (ending string, polls int) {
	if fault != "" {
		r.Server.Inject(clustertest.Fault{Kind: fault, Writes: true, Times: 1})
	}
	ctx := r.t.Context()
	op, err := r.Call(ctx, r.newClient())
	err = r.relay(ctx, op, err, func(last *clusterkit.Operation) (_ *clusterkit.Operation, err error) {
		if polls++; trip(polls - 1) {
			op, err = r.recover(ctx, r.token)
		} else {
			_, err = last.Poll(ctx)
		}
		return op, err
	})
	writes := slices.DeleteFunc(r.log(), func(request clustertest.Request) bool { return !request.Write })
	if err != nil {
		return fmt.Sprintf("%v, then %s", writes, clusterkit.Reason(err)), polls
	}
	return fmt.Sprintf("%v, then success for %s", writes, op.Status().ResourceID), polls
}

// testJournal crashes each call under a journal at every moment: before and
// after each request, and before and after each save.
func (s Service[F, C]) testJournal(t *testing.T) {
	s.eachVerb(t, "journal", func(t *testing.T, v Verb[F, C], clean cleanRun) (cases int) {
		for at, crashed := 0, true; crashed && !t.Failed(); at++ {
			if v.skips(at, 3) {
				continue
			}
			cases++
			synctest.Test(t, func(t *testing.T) {
				crashed = s.trial(t, v, fmt.Sprint("a crash at moment ", at)).crashJournaled(at, clean)
			})
		}
		synctest.Test(t, func(t *testing.T) { s.trial(t, v, "a journal that cannot save").withoutSaving() })
		return cases + 1
	})
}

func (r *trial[F, C]) start(ctx context.Context, j *clusterkit.Journal, c C) (*clusterkit.Operation, error) {
	op := j.Start(ctx, func(ctx context.Context) (*clusterkit.Operation, error) { return r.Call(ctx, c) })
	return op, op.Err()
}

// crashJournaled reports false if the work ended before the moment came.
func (r *trial[F, C]) crashJournaled(at int, clean cleanRun) (crashed bool) {
	doomed, kill := context.WithCancel(r.t.Context())
	defer kill()
	var stored string
	var unsent bool // the crash may have come between a save and its write
	moment := func(beforeWrite bool) error {
		if at--; at == -1 {
			unsent = beforeWrite
			kill()
		}
		return doomed.Err()
	}
	cfg := testkit.Through(r.config(), func(req *http.Request, next http.RoundTripper) (*http.Response, error) {
		if !isWrite(req) { // before and after a read are the same to a journal
			if err := moment(false); err != nil {
				return nil, err
			}
			return next.RoundTrip(req)
		}
		if err := moment(true); err != nil {
			return nil, err
		}
		if at == 0 { // the next process reads the state from before this write
			r.Server.Inject(clustertest.Fault{Kind: clustertest.StaleRead, Times: 2})
		}
		resp, err := next.RoundTrip(req)
		if err == nil && moment(false) != nil {
			return nil, errors.Join(resp.Body.Close(), doomed.Err())
		}
		return resp, err
	})
	op, err := r.start(doomed, &clusterkit.Journal{Save: func(_ context.Context, token string) error {
		if err := moment(false); err != nil {
			return err
		}
		stored = token
		return moment(true)
	}}, r.client(r.t, cfg))
	_ = r.drive(doomed, op, err) // the next process finds out

	requests, ctx := len(r.statuses), r.t.Context()
	op, err = r.start(ctx, &clusterkit.Journal{Token: stored, Save: func(context.Context, string) error { return nil }}, r.newClient())
	err = r.drive(ctx, op, err)
	for call, n := range r.carriedOut() {
		if n > clean.carriedOut[call] {
			r.t.Fatalf("%s was carried out %d times, and then: %v", call, n, err)
		}
	}
	switch crashed = doomed.Err() != nil; {
	case err == nil:
		if more := r.log()[requests:]; !crashed && r.Repeats && r.Again == nil && len(more) > 0 {
			r.t.Fatalf("with the token of finished work it sent %v", more)
		}
		r.succeeded(clean.carriedOut)
	case !crashed || !errors.Is(err, clusterkit.ErrOutcomeUnknown) || !unsent && !r.Repeats:
		r.t.Fatalf("after the crash: %v; want success, or ErrOutcomeUnknown for a write that leaves no trace", err)
	}
	return crashed
}

func (r *trial[F, C]) withoutSaving() {
	full := errors.New("the disk is full")
	op, err := r.start(r.t.Context(), &clusterkit.Journal{Save: func(context.Context, string) error { return full }}, r.newClient())
	if err = r.drive(r.t.Context(), op, err); !errors.Is(err, full) || len(r.carriedOut()) > 0 {
		r.t.Fatalf("carried out %v, and then: %v; want nothing unsafe, and the journal's error", r.carriedOut(), err)
	}
}
