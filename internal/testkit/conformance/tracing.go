package conformance

import (
	"bytes"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

type callRecorder struct {
	next  http.RoundTripper
	calls []clusterkit.Call
}

func (r *callRecorder) RoundTrip(req *http.Request) (*http.Response, error) {
	call, _ := clusterkit.CallFrom(req.Context())
	r.calls = append(r.calls, call)
	return r.next.RoundTrip(req)
}

// testCalls follows the removal of a node in the requests' contexts and in the log.
func (s Service[F, C]) testCalls(t *testing.T) {
	e := s.env(t, testkit.Virtual())
	poolID := e.Server.AddPool(e.ClusterID, "web", 2)
	nodes, before := e.NodeIDs(t, poolID), len(e.Server.Requests())

	var log bytes.Buffer
	cfg := e.Server.Config()
	recorder := &callRecorder{next: cfg.HTTPClient.Transport}
	cfg.HTTPClient, cfg.Logger = &http.Client{Transport: recorder}, slog.New(slog.NewTextHandler(&log, nil))
	e.Server.Inject(clustertest.Fault{Kind: clustertest.Throttle, Writes: true, Times: 1})
	op := testkit.Must(s.client(t, cfg).Scaler().RemoveNodes(t.Context(), e.ClusterID, poolID, nodes[:1], clusterkit.RemoveOptions{}))(t)
	if err := op.WaitApplied(t.Context()); err != nil || !op.Status().Applied || op.Status().Done || op.Status().Step == "" {
		t.Errorf("WaitApplied gave %v, with the status %+v; want it applied, and still at work", err, op.Status())
	}

	for i, request := range e.Server.Requests()[before:] {
		if call := recorder.calls[i]; call.Service != s.Name || call.Name != request.Call || call.Write != request.Write || call.ClusterID != e.ClusterID {
			t.Errorf("%v has the call %+v", request, call)
		}
	}
	writes := slices.DeleteFunc(recorder.calls, func(c clusterkit.Call) bool { return !c.Write })
	if len(writes) != 2 || writes[0].Attempt != 1 || writes[1].Attempt != 2 || writes[1].ResourceID != poolID {
		t.Errorf("the writes are %+v; want two attempts on %s", writes, poolID)
	}
	if !strings.Contains(log.String(), poolID+`" fields=`) || strings.Contains(log.String(), `fields=""`) {
		t.Errorf("the write's log line does not name its resource and fields:\n%s", &log)
	}
}
