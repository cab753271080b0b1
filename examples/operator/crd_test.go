package main

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/cs"
	"github.com/clusterkit/clusterkit/examples/operator/testdata/topologies"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

func TestEveryTopologyFitsACustomResource(t *testing.T) {
	server := startAPIServer(t, controllerGen(t, "paths=./testdata/topologies"))
	store := func(name string, spec topologies.Spec) (*unstructured.Unstructured, error) {
		fleet := &topologies.Fleet{ObjectMeta: named(name), Spec: spec}
		fleet.APIVersion, fleet.Kind = "test.example.com/v1", "Fleet"
		object := &unstructured.Unstructured{Object: testkit.Must(runtime.DefaultUnstructuredConverter.ToUnstructured(fleet))(t)}
		if strings.Contains(fmt.Sprint(object), "hunter2") {
			t.Errorf("the unstructured object holds a secret: %v", object)
		}
		return object, server.Create(t.Context(), object, client.FieldValidation("Strict"))
	}

	// Empty lists and false must come back too, as they are not the same as unset.
	for items := range 2 {
		var spec topologies.Spec
		testkit.Populate(&spec, items)
		var stored topologies.Fleet
		object := testkit.Must(store(fmt.Sprint("full-", items), spec))(t)
		testkit.Is(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &stored), nil)
		if !reflect.DeepEqual(stored.Spec, spec) {
			t.Errorf("sent\n%s\nand got back\n%s", testkit.Must(json.Marshal(spec))(t), testkit.Must(json.Marshal(stored.Spec))(t))
		}
	}

	_, err := store("secret", topologies.Spec{CS: cs.Topology{Pools: []cs.NodePool{{Password: clusterkit.NewSecret("hunter2")}}}})
	if !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), "spec.cs.pools[0].password") {
		t.Errorf("storing a redacted password gives %v; want a refusal", err)
	}
}
