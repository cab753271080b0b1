package alibaba_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

func TestNumbersMayComeAsStrings(t *testing.T) {
	type reply struct {
		Count int
		Big   int64
		Price float64
		On    *bool
		Code  string
	}
	want := reply{12, 1<<53 + 1, 1.5, new(true), "500"}
	for _, body := range []string{
		`{"Count":12,"Big":9007199254740993,"Price":1.5,"On":true,"Code":"500"}`,
		`{"count":"12","big":"9007199254740993","price":" 1.50","on":"True","code": 500 }`,
	} {
		var got reply
		if err := alibaba.Unmarshal([]byte(body), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %+v, %v", body, got, err)
		}
	}
	var empty reply
	if err := alibaba.Unmarshal([]byte(`{"Count":"","Price":null}`), &empty); err != nil || empty != (reply{}) {
		t.Errorf("empty values give %+v, %v", empty, err)
	}
	for _, body := range []string{`{"Count":"12 marker"}`, `{"Count":"1.5"}`, `{"On":"marker"}`, `{"Count":[],"Code":"marker"}`, `{"Code":"marker`, `{"Count":1} marker`} {
		if err := alibaba.Unmarshal([]byte(body), new(reply)); err == nil || strings.Contains(err.Error(), "marker") {
			t.Errorf("%s gives %v; want an error that does not quote it", body, err)
		}
	}
}

func TestACallersOwnStructDecodes(t *testing.T) {
	type level uint8
	var got struct {
		Level  level
		Quoted int `json:",string"`
		Digits json.Number
		When   time.Time
		Free   map[string]any
		Opaque struct{ _ int }
	}
	const body = `{"Level":"3","Quoted":"4","Digits":1.50,"When":"2022-12-15T15:00:00Z","Free":{"a":"1","b":2},"Opaque":{"a":1}}`
	testkit.Is(t, alibaba.Unmarshal([]byte(body), &got), nil)
	if text := fmt.Sprintf("%d %d %s %d %#v", got.Level, got.Quoted, got.Digits, got.When.Hour(), got.Free); text != `3 4 1.50 15 map[string]interface {}{"a":"1", "b":2}` {
		t.Errorf("read %s", text)
	}
	testkit.Says(t, fmt.Sprint(alibaba.Unmarshal([]byte(`{"Level":"300"}`), &got)), "Level")
}

func TestTime(t *testing.T) {
	want := time.Date(2022, 12, 15, 15, 0, 0, 0, time.UTC)
	for _, text := range []string{"2022-12-15T23:00:00+08:00", "2022-12-15T15:00:00.000000000Z", "2022-12-15 23:00:00", "2022-12-15T23:00:00", "2022-12-15T15:00Z", "1671116400000"} {
		if got := alibaba.Time(text); !got.Equal(want) {
			t.Errorf("Time(%q) = %s", text, got)
		}
	}
	for _, text := range []string{"", "0", "soon"} {
		if got := alibaba.Time(text); !got.IsZero() {
			t.Errorf("Time(%q) = %s; want zero", text, got)
		}
	}
}

type disk struct {
	Encrypted *bool   `ack:"encrypted,string"`
	Price     float64 `ack:"price,string"`
}

// Flat is embedded, as a spec is in its wire form.
type Flat struct {
	Size    *int              `ack:"group.size"`
	Period  *int              `ack:"group.period,nonzero"`
	Disks   []disk            `ack:"group.disks"`
	Labels  []string          `ack:"kube.labels"`
	Tags    map[string]string `ack:"tags,tags"`
	Skipped string
}

type placed struct {
	Flat
	ID string `ack:"group.id"`
}

func TestLayout(t *testing.T) {
	value := placed{Flat{Size: new(0), Period: new(0), Disks: []disk{{new(false), 0.0000001}}, Labels: []string{}, Tags: map[string]string{"k": "v"}, Skipped: "x"}, "a"}
	const want = `{"group":{"disks":[{"encrypted":"false","price":"0.0000001"}],"id":"a","size":0},"kube":{"labels":[]},"tags":[{"key":"k","value":"v"}]}`
	if got := string(testkit.Must(json.Marshal(alibaba.Layout(value)))(t)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}

	const reply = `{"group":{"disks":[{"encrypted":"false","price":"0.0000001"}],"id":"a","size":"0","period":0,"new":{"a":[1]}},
		"kube":{"labels":[]},"tags":[{"key":"k","value":"v"},{"key":"acs:own"}],"Skipped":"x"}`
	value.Period, value.Skipped = nil, ""
	var got placed
	if err := alibaba.Unmarshal([]byte(reply), &got); err != nil || !reflect.DeepEqual(got, value) {
		t.Errorf("read %+v, %v", got, err)
	}
	testkit.Is(t, alibaba.Unmarshal([]byte(`{"group":null,"tags":null}`), new(placed)), nil)
	testkit.Says(t, fmt.Sprint(alibaba.Unmarshal([]byte(`{"group":[]}`), new(placed))), "not of the expected type")
	testkit.Says(t, fmt.Sprint(alibaba.Unmarshal([]byte(`{"group":{"size":"many"}}`), new(placed))), "/group/size")
	testkit.Says(t, fmt.Sprint(alibaba.Unmarshal([]byte(`{"group":{"size":1.5}}`), new(placed))), "/group/size")
	for cut := 1; cut < len(reply); cut++ {
		if alibaba.Unmarshal([]byte(reply[:cut]), new(placed)) == nil {
			t.Fatalf("a reply that was cut short passed: %s", reply[:cut])
		}
	}
}

func TestTagRules(t *testing.T) {
	long := strings.Repeat("é", 128)
	for _, tt := range []struct {
		rules      alibaba.TagRules
		key, value string
		refused    bool
	}{
		{key: long, value: long},
		{key: "a"},
		{key: long + "é", refused: true},
		{key: "a", value: long + "é", refused: true},
		{key: "", refused: true},
		{key: "aliyun-a", refused: true},
		{key: "acs:a", refused: true},
		{key: "see https://a", refused: true},
		{key: "a", value: "http://a", refused: true},
		{key: "a", value: "aliyun", refused: true},
		{rules: alibaba.TagRules{AliyunValue: true}, key: "a", value: "aliyun"},
		{rules: alibaba.TagRules{AliyunValue: true}, key: "a", value: "acs:", refused: true},
		{rules: alibaba.TagRules{NeedsValue: true}, key: "a", refused: true},
		{rules: alibaba.TagRules{MaxKey: 64}, key: long, refused: true},
		{rules: alibaba.TagRules{MaxCount: 1}, key: "a", refused: true},
	} {
		err := check.Args(func(v check.V) { tt.rules.Check(v, "tags", map[string]string{tt.key: tt.value, "other": "x"}) })
		if (err != nil) != tt.refused {
			t.Errorf("%+v: %v", tt, err)
		}
	}
}

func TestSystemTagsAreNeverDiffed(t *testing.T) {
	have := alibaba.UserTags([]alibaba.Tag{{Key: "acs:rm:rgId"}, {Key: "ack.aliyun.com"}, {Key: "kept", Value: "1"}, {Key: "changed", Value: "1"}, {Key: "dropped"}})
	if got := fmt.Sprint(alibaba.TagChanges(map[string]string{"kept": "1", "changed": "2", "new": ""}, have)); got != "[{changed 2} {new }] [dropped]" {
		t.Errorf("the changes are %s", got)
	}
}
