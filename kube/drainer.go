package kube

import (
	"context"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/clusterkit/clusterkit"
)

// The marks that a [Drainer] leaves on a node. They are all that it knows of
// its own work, so another process can go on with it or undo it.
const (
	// OutgoingTaint is the key of the PreferNoSchedule taint that Avoid adds.
	OutgoingTaint = "clusterkit/outgoing"
	// CordonedAnnotation is on a node that Drain cordoned, and not on one that
	// it found cordoned.
	CordonedAnnotation = "clusterkit/cordoned"
)

// DrainerOptions are the options of a [Drainer].
type DrainerOptions struct {
	// PoolLabels are further node labels whose value a replaced pool does not
	// pass on. Those of Kapsule, ACK and CCE are always checked.
	PoolLabels []string
}

// Drainer is the [clusterkit.Drainer] of one Kubernetes cluster. It never
// deletes a pod or overrides a disruption budget. It is safe for concurrent use.
type Drainer struct {
	clients    clientSource
	poolLabels []string

	mu      sync.Mutex
	names   map[string][]string // node names by provider ID, as last listed
	waiting map[string]string   // by the service's node ID
}

var _ clusterkit.Drainer = (*Drainer)(nil)

// NewDrainer returns a Drainer for the API server of config. It makes no request.
func NewDrainer(config *rest.Config, o DrainerOptions) (*Drainer, error) {
	if config == nil || config.Host == "" {
		return nil, fmt.Errorf("kube: %w: config has no Host", clusterkit.ErrInvalid)
	}
	client, err := newClient(config)
	if err != nil {
		return nil, err
	}
	return newDrainer(fixedClient{client}, o), nil
}

func newDrainer(clients clientSource, o DrainerOptions) *Drainer {
	return &Drainer{clients: clients, poolLabels: append(servicePoolLabels(), o.PoolLabels...), waiting: map[string]string{}}
}

// Avoid taints the node with [OutgoingTaint], so that pods prefer other nodes.
func (d *Drainer) Avoid(ctx context.Context, node clusterkit.NodeSummary) error {
	return d.call(ctx, "avoid", node, func(client kubernetes.Interface) error {
		_, err := d.edit(ctx, client, node, func(n *corev1.Node) {
			if !slices.ContainsFunc(n.Spec.Taints, isOurs) {
				n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: OutgoingTaint, Effect: corev1.TaintEffectPreferNoSchedule})
			}
		})
		return err
	})
}

// Drain cordons the node, asks once for the eviction of each of its pods, and
// reports whether they have all gone. It leaves the pods of DaemonSets, static
// pods and finished pods. What a pod keeps in an emptyDir is lost.
//
// The error is [clusterkit.ErrPaused], and no pod is evicted, while a pod has no
// controller or can run only in the node's pool. It is also that for a ready
// node that Kubernetes does not have, since the kubeconfig may be another cluster's.
func (d *Drainer) Drain(ctx context.Context, node clusterkit.NodeSummary) (done bool, err error) {
	var waiting string
	err = d.call(ctx, "drain", node, func(client kubernetes.Interface) error {
		cordoned, err := d.edit(ctx, client, node, cordon)
		switch {
		case err != nil:
			return err
		case cordoned == nil && node.Ready:
			return pausef("it is ready, but no node in Kubernetes has the provider ID %q", node.ProviderID)
		case cordoned == nil:
			return nil // it never joined, or has left
		}
		waiting, err = d.evictPods(ctx, client, cordoned, node.PoolID)
		return err
	})
	d.setWaiting(node, waiting)
	return err == nil && waiting == "", err
}

// Waiting says why the last Drain of the node was not done, such as which
// budget keeps which pod. Otherwise it is empty. It makes no request.
func (d *Drainer) Waiting(node clusterkit.NodeSummary) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.waiting[node.ID]
}

// Restore removes the taint of Avoid, and uncordons the node if Drain cordoned it.
func (d *Drainer) Restore(ctx context.Context, node clusterkit.NodeSummary) error {
	d.setWaiting(node, "")
	return d.call(ctx, "restore", node, func(client kubernetes.Interface) error {
		_, err := d.edit(ctx, client, node, func(n *corev1.Node) {
			n.Spec.Taints = slices.DeleteFunc(n.Spec.Taints, isOurs)
			if _, ours := n.Annotations[CordonedAnnotation]; ours {
				delete(n.Annotations, CordonedAnnotation)
				n.Spec.Unschedulable = false
			}
		})
		return err
	})
}

func (d *Drainer) setWaiting(node clusterkit.NodeSummary, why string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if why == "" {
		delete(d.waiting, node.ID)
	} else {
		d.waiting[node.ID] = why
	}
}
