package jsonreply_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/clusterkit/clusterkit/internal/jsonreply"
)

type inner struct{ Count int }

type reply struct {
	inner
	NodeID string `json:"node_id"`
	Size   *int
	Quoted int `json:",string"`
	Bytes  []byte
	Pause  time.Duration
	Raw    json.RawMessage
	Free   any
	Items  []inner
	Labels map[string]string
}

func TestItReadsWhatEncodingJSONReads(t *testing.T) {
	for _, body := range []string{
		`{"count":1,"NODE_ID":"a","nodeid":"another key","Size":0,"Quoted":"2","Bytes":"YQ==","Pause":5}`,
		`{"Raw":{"a": [1]},"Free":{"a":[1.5,null]},"Items":[],"Labels":{"a":null},"new":{"b":[{}]}}`,
		`{"Count":1,"Count":2,"Count":null,"Size":null,"Items":null}`,
		"{\"node_id\":\"\xff\\ud800\"}",
		`null`,
	} {
		var got, want reply
		if err := errors.Join(jsonreply.Decode([]byte(body), &got), json.Unmarshal([]byte(body), &want)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %+v, %v; want %+v", body, got, err, want)
		}
	}
}

func TestErrorsGiveThePlaceAndNotTheValue(t *testing.T) {
	for body, want := range map[string]string{
		`{"Items":[{"Count":"marker"}]}`: `not of the expected type, at "/Items/0/Count"`,
		`{"Quoted":"marker"}`:            `not of the expected type, at "/Quoted"`,
		`{"node_id":"marker`:             "not valid JSON",
		`{} marker`:                      "not valid JSON, at byte 3",
		``:                               "not valid JSON",
		`{"Free":` + strings.Repeat("[", 100_000): "not valid JSON",
	} {
		if err := jsonreply.Decode([]byte(body), new(reply)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "marker") {
			t.Errorf("%.40s gives %v; want %q", body, err, want)
		}
	}
}
