package clusterkit_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/kapsule"
)

func ExampleDecode() {
	var pool kapsule.Pool
	err := clusterkit.Decode(strings.NewReader("name: web\nnode_type: DEV1-M\nsize: '3'"), &pool)
	fmt.Println(pool.Name, pool.NodeType, *pool.Size, err)

	fmt.Println(clusterkit.Decode(strings.NewReader("upgradePolicy: {maxSurg: 1}"), &pool))
	// Output:
	// web DEV1-M 3 <nil>
	// invalid: upgradePolicy.maxSurg: is not a known key; did you mean "maxSurge"? (line 1)
}

// A stub of a client can return an operation of its own making.
func ExampleNewOperation() {
	ready := 0
	op := clusterkit.NewOperation(func(context.Context) (clusterkit.Status, error) {
		ready++
		return clusterkit.Status{Ready: ready, Desired: 2, Done: ready == 2}, nil
	}, clusterkit.Backoff{Initial: time.Millisecond})

	for st, err := range op.Watch(context.Background()) {
		fmt.Println(st.Ready, "of", st.Desired, st.Done, err)
	}
	// Output:
	// 1 of 2 false <nil>
	// 2 of 2 true <nil>
}

func ExamplePlan_String() {
	fmt.Println(clusterkit.Plan{
		ResourceID: "np-1",
		Changes: []clusterkit.Change{
			{Field: "size", From: "3", To: "2", Effect: clusterkit.Shrinks},
			{Field: "userData", To: "#!/bin/sh\ntrue", Effect: clusterkit.NewNodesOnly},
		},
		Unchecked: []clusterkit.Change{{Field: "password", To: "[redacted]"}},
	})
	// Output:
	// update np-1
	//   ~ size: 3 -> 2 (shrinks)
	//   ~ userData: (none) -> "#!/bin/sh\ntrue" (new nodes only)
	//   ? password: [redacted] (unchecked: the service does not report it)
}

func ExampleSecret() {
	keys := clusterkit.Credentials{AccessKey: "AK", SecretKey: clusterkit.NewSecret("made-up")}
	fmt.Printf("%v %s\n", keys.SecretKey, keys.SecretKey.Reveal())
	// Output: [redacted] made-up
}

func ExampleOperationError() {
	var err error = &clusterkit.OperationError{
		ResourceID: "np-1", Class: clusterkit.ErrNoCapacity,
		Nodes: []clusterkit.NodeFailure{{ID: "i-1", Message: "sold out"}},
	}
	if failure, ok := errors.AsType[*clusterkit.OperationError](err); ok && errors.Is(err, clusterkit.ErrNoCapacity) {
		fmt.Println("clean up", failure.ResourceID, "and try another zone")
	}
	fmt.Println(err)
	// Output:
	// clean up np-1 and try another zone
	// np-1 failed: no capacity; node i-1: sold out
}

func ExampleValidationError() {
	err := kapsule.Pool{Name: "web", Size: new(-1)}.Validate()
	if invalid, ok := errors.AsType[*clusterkit.ValidationError](err); ok {
		for _, fault := range invalid.Fields {
			fmt.Println(fault.Field, fault.Message)
		}
	}
	// Output:
	// clusterId is required
	// nodeType is required
	// size is -1; must be from 0 to 2147483647
}
