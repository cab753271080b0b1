package kube

import (
	"context"
	"encoding/json"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/pager"
	"k8s.io/client-go/util/retry"

	"github.com/clusterkit/clusterkit"
)

func isOurs(taint corev1.Taint) bool { return taint.Key == OutgoingTaint }

func cordon(node *corev1.Node) {
	if !node.Spec.Unschedulable {
		node.Spec.Unschedulable = true
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, CordonedAnnotation, "true")
	}
}

func isReady(node *corev1.Node) bool {
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady {
			return c.Status == corev1.ConditionTrue
		}
	}
	return false
}

// edit applies change to the Kubernetes node and returns it, or nil if there is none.
func (d *Drainer) edit(ctx context.Context, client kubernetes.Interface, summary clusterkit.NodeSummary, change func(*corev1.Node)) (*corev1.Node, error) {
	var node *corev1.Node
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		before, err := d.find(ctx, client, summary.ProviderID)
		if node = before.DeepCopy(); node == nil {
			return err
		}
		if change(node); equality.Semantic.DeepEqual(before, node) {
			return nil
		}
		return patch(ctx, client, node)
	})
	return node, err
}

// patch writes what a Drainer changes. An update would drop the fields of a
// newer API server. The version makes it fail if the node has changed meanwhile.
func patch(ctx context.Context, client kubernetes.Interface, node *corev1.Node) error {
	var body struct {
		Metadata struct {
			ResourceVersion string             `json:"resourceVersion"`
			Annotations     map[string]*string `json:"annotations"`
		} `json:"metadata"`
		Spec struct {
			Unschedulable bool           `json:"unschedulable"`
			Taints        []corev1.Taint `json:"taints"`
		} `json:"spec"`
	}
	body.Metadata.ResourceVersion = node.ResourceVersion
	body.Metadata.Annotations = map[string]*string{CordonedAnnotation: nil}
	if value, ok := node.Annotations[CordonedAnnotation]; ok {
		body.Metadata.Annotations[CordonedAnnotation] = &value
	}
	body.Spec.Unschedulable, body.Spec.Taints = node.Spec.Unschedulable, node.Spec.Taints
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	_, err = client.CoreV1().Nodes().Patch(ctx, node.Name, types.MergePatchType, data, metav1.PatchOptions{FieldManager: "clusterkit"})
	return err
}

// find returns the node that has the provider ID, or nil. The API cannot select
// by it, so one list serves later calls for as long as its names prove right.
func (d *Drainer) find(ctx context.Context, client kubernetes.Interface, providerID string) (*corev1.Node, error) {
	if providerID == "" {
		return nil, nil
	}
	id := bareProviderID(providerID)
	d.mu.Lock()
	known := d.names[id]
	d.mu.Unlock()
	if len(known) == 1 {
		node, err := client.CoreV1().Nodes().Get(ctx, known[0], metav1.GetOptions{})
		if err == nil && bareProviderID(node.Spec.ProviderID) == id {
			return node, nil
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
	}

	var found *corev1.Node
	names := map[string][]string{}
	err := pager.New(func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
		return client.CoreV1().Nodes().List(ctx, o)
	}).EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		if node, ok := item.(*corev1.Node); ok {
			key := bareProviderID(node.Spec.ProviderID)
			names[key] = append(names[key], node.Name)
			if key == id {
				found = node
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	d.names = names
	d.mu.Unlock()
	if len(names[id]) > 1 {
		return nil, pausef("the nodes %s all have the provider ID %q; delete those that are stale", strings.Join(names[id], ", "), providerID)
	}
	return found, nil
}

// bareProviderID drops the scheme that only some of Alibaba's nodes have.
func bareProviderID(id string) string { return strings.TrimPrefix(id, "alicloud://") }
