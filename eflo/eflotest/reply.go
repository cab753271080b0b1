package eflotest

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/clusterkit/clusterkit/internal/fake"
)

// The layouts of times, which differ from call to call.
const (
	plainUTC    = "2006-01-02T15:04:05Z"
	milliUTC    = "2006-01-02T15:04:05.000Z"
	plainNoZone = "2006-01-02T15:04:05"
	microNoZone = "2006-01-02T15:04:05.000000"
)

// stamp writes a time without a zone in China's.
func stamp(t time.Time, layout string) string {
	if t = t.UTC(); !strings.HasSuffix(layout, "Z") {
		t = t.Add(8 * time.Hour)
	}
	return t.Format(layout)
}

// ok answers with the fields of the struct body, and a RequestId.
func (s *Server) ok(body any) fake.Reply {
	reply := fake.JSON(http.StatusOK, body)
	head := fmt.Appendf(nil, `{"RequestId":%q`, s.world.RequestID())
	if len(reply.Body) > len("{}") {
		head = append(head, ',')
	}
	reply.Body = append(head, reply.Body[1:]...)
	return reply
}

// nothing is a write's answer, and also how a read tells of what does not exist.
func (s *Server) nothing() fake.Reply { return s.ok(struct{}{}) }

func (s *Server) invalid(format string, args ...any) fake.Reply {
	return s.gateway.Refuse(http.StatusBadRequest, "InvalidParameter", fmt.Sprintf(format, args...))
}

type paging struct {
	MaxResults int
	NextToken  string
}

// pageOf gives 20 items by default, and 100 at most.
func pageOf[T any](items []T, p paging) (page []T, next string) {
	offset, _ := strconv.Atoi(strings.TrimPrefix(p.NextToken, "page+")) // anything else is the start
	size := min(cmp.Or(max(p.MaxResults, 0), 20), 100)
	if offset < len(items)-size {
		next = fmt.Sprint("page+", offset+size)
	}
	return fake.Page(items, offset, size), next
}

func matches(filter, value string) bool { return filter == "" || filter == value }
