package alibaba_test

import (
	"reflect"
	"testing"

	"github.com/clusterkit/clusterkit/internal/alibaba"
)

func TestAListReadsAsASliceDoes(t *testing.T) {
	type item struct{ Count int }
	for body, want := range map[string]alibaba.List[item]{
		`{}`:                           nil,
		`{"Items":null}`:               nil,
		`{"Items":[],"Other":[{},{}]}`: {},
		`{"Items":[{"Count":1},{"count":"2"}, {}]}`: {{1}, {2}, {}},
	} {
		var got struct{ Items alibaba.List[item] }
		if err := alibaba.Unmarshal([]byte(body), &got); err != nil || !reflect.DeepEqual(got.Items, want) {
			t.Errorf("%s gives %#v, %v; want %#v", body, got.Items, err, want)
		}
	}
}

func TestAListInALayoutKeepsEmptyApartFromAbsent(t *testing.T) {
	type spec struct {
		Names []string `ack:"a.names"`
	}
	for body, want := range map[string][]string{
		`{"a":{"names":null}}`:              nil,
		`{"a":{"names":[]}}`:                {},
		`{"a":{"n\u0061mes":["x",1,null]}}`: {"x", "1", ""},
	} {
		var got spec
		if err := alibaba.Unmarshal([]byte(body), &got); err != nil || !reflect.DeepEqual(got.Names, want) {
			t.Errorf("%s gives %#v, %v; want %#v", body, got.Names, err, want)
		}
	}
	for _, body := range []string{`{"a":{"names":["x"`, `{"a":{"names":["x",]}}`, `{"a":{"names":[{}]}}`} {
		if alibaba.Unmarshal([]byte(body), new(spec)) == nil {
			t.Errorf("%s was read", body)
		}
	}
}
