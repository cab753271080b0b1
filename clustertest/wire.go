package clustertest

import (
	"bytes"
	"cmp"
	"io"
	"maps"
	"net"
	"net/http"
	"strconv"
	"syscall"
	"testing/iotest"

	"github.com/clusterkit/clusterkit/internal/fake"
	"github.com/clusterkit/clusterkit/internal/wait"
)

// answer returns the reply, and whether to break off halfway through it.
func (s *Server) answer(r *http.Request) (reply fake.Reply, breakOff bool, err error) {
	request := &fake.Request{Request: r, Query: r.URL.Query()}
	if r.Body != nil {
		defer func() { _ = r.Body.Close() }()
		if request.Body, err = io.ReadAll(r.Body); err != nil {
			return reply, false, err
		}
	}
	var fault FaultKind
	s.service.World.Read(func() { reply, fault = s.decide(request) })
	if fault == Hang {
		select {
		case <-r.Context().Done():
			return reply, false, r.Context().Err()
		case <-s.closed:
			return reply, false, io.ErrUnexpectedEOF
		}
	}
	reply.Status = cmp.Or(reply.Status, http.StatusInternalServerError)
	if reply.Header == nil {
		reply.Header = http.Header{}
	}
	return reply, fault == LoseReply, wait.Sleep(r.Context(), s.options.Latency)
}

func (s *Server) serveHTTP(w http.ResponseWriter, r *http.Request) {
	reply, breakOff, err := s.answer(r)
	if err == nil && !breakOff {
		maps.Copy(w.Header(), reply.Header)
		w.Header().Set("Content-Length", strconv.Itoa(len(reply.Body)))
		w.WriteHeader(reply.Status)
		_, _ = w.Write(reply.Body) // the client may have gone
		return
	}
	conn, _, hijackErr := http.NewResponseController(w).Hijack()
	if hijackErr != nil {
		return
	}
	defer func() { _ = conn.Close() }()
	if err == nil {
		// With a status such as 204 the headers alone would be a whole reply.
		head := "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: " + strconv.Itoa(len(reply.Body)+1) + "\r\n\r\n"
		_, _ = conn.Write(append([]byte(head), reply.Body[:len(reply.Body)/2]...))
	}
}

type memoryTransport struct{ server *Server }

func (m memoryTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	select {
	case <-m.server.closed:
		return nil, &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}
	case <-r.Context().Done():
		return nil, r.Context().Err()
	default:
	}
	served := r.Clone(r.Context())
	served.Host = cmp.Or(r.Host, r.URL.Host)
	// As a real server would, since Alibaba's SDK writes its headers in lower case.
	served.Header = make(http.Header, len(r.Header))
	for name, values := range r.Header {
		served.Header[http.CanonicalHeaderKey(name)] = values
	}
	reply, breakOff, err := m.server.answer(served)
	if err != nil {
		return nil, err
	}
	var body io.Reader = bytes.NewReader(reply.Body)
	if breakOff {
		body = io.MultiReader(bytes.NewReader(reply.Body[:len(reply.Body)/2]), iotest.ErrReader(io.ErrUnexpectedEOF))
	}
	return &http.Response{
		Status:     strconv.Itoa(reply.Status) + " " + http.StatusText(reply.Status),
		StatusCode: reply.Status,
		Proto:      "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header:        reply.Header,
		Body:          io.NopCloser(body),
		ContentLength: int64(len(reply.Body)),
		Request:       r,
	}, nil
}
