package shape_test

import (
	"reflect"
	"testing"

	"github.com/clusterkit/clusterkit/internal/shape"
)

type disk struct {
	Size *int   `json:"size"`
	Type string `json:"type"`
}

type spec struct {
	Name   string            `json:"name"`
	Disk   *disk             `json:"disk"`
	Tags   []string          `json:"tags"`
	Labels map[string]string `json:"labels"`
}

func full() *spec {
	return &spec{Name: "web", Disk: &disk{new(40), "ssd"}, Tags: []string{"a"}, Labels: map[string]string{"k": "v"}}
}

func TestACloneSharesNothing(t *testing.T) {
	original := full()
	clone := shape.Clone(original)
	*clone.Disk.Size, clone.Tags[0], clone.Labels["k"] = 1, "b", "w"
	if !reflect.DeepEqual(original, full()) {
		t.Errorf("changing the clone changed the original to %+v", original)
	}
}

func TestAnOverlayKeepsWhatIsUnsetAndClearsWhatIsEmpty(t *testing.T) {
	got := shape.Overlay(full(), &spec{Disk: &disk{Size: new(0)}, Tags: []string{}})
	if want := (&spec{Name: "web", Disk: &disk{new(0), "ssd"}, Tags: []string{}, Labels: full().Labels}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v; want %+v", got, want)
	}
}

func TestPaths(t *testing.T) {
	original := full()
	got := shape.SetPaths(shape.Without(original, "disk.size", "tags", "no.such"))
	if want := []string{"name", "disk.type", "labels"}; !reflect.DeepEqual(got, want) || !reflect.DeepEqual(original, full()) {
		t.Errorf("the paths are %q, and the original is %+v; want %q", got, original, want)
	}
	for path, want := range map[string]bool{"disk": true, "disk.size": true, "disk[0]": true, "diskType": false} {
		if shape.Within(path, "disk") != want {
			t.Errorf("Within(%q, disk) is not %t", path, want)
		}
	}
}
