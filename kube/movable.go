package kube

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
)

// servicePoolLabels are the node labels that hold a pool's name or ID.
func servicePoolLabels() []string {
	return []string{
		"k8s.scaleway.com/pool", "k8s.scaleway.com/pool-name",
		"alibabacloud.com/nodepool-id", "node.alibabacloud.com/nodepool-id",
		"cce.cloud.com/cce-nodepool", "cce.cloud.com/cce-nodepool-id",
	}
}

// poolOf returns the labels of the node that end with its pool.
func (d *Drainer) poolOf(node *corev1.Node, poolID string) labels.Set {
	pool := labels.Set{}
	for key, value := range node.Labels {
		if slices.Contains(d.poolLabels, key) || poolID != "" && value == poolID {
			pool[key] = value
		}
	}
	return pool
}

// checkMovable pauses if a pod would not come back on a node outside the pool.
func checkMovable(ctx context.Context, client kubernetes.Interface, pods []corev1.Pod, pool labels.Set) error {
	var stuck []string
	for _, pod := range pods {
		if metav1.GetControllerOf(&pod) == nil {
			stuck = append(stuck, fmt.Sprintf("pod %s has no controller to replace it, so move or delete it", podName(&pod)))
			continue
		}
		key, err := pinningLabel(ctx, client, &pod.Spec, pool)
		if err != nil {
			return err
		}
		if key != "" {
			stuck = append(stuck, fmt.Sprintf("pod %s selects the outgoing pool by %s=%s, so change its selector", podName(&pod), key, pool[key]))
		}
	}
	if len(stuck) > 0 {
		return pausef("%s", summarize(stuck))
	}
	return nil
}

// pinningLabel returns the label that ties a pod to the pool, or "".
func pinningLabel(ctx context.Context, client kubernetes.Interface, pod *corev1.PodSpec, pool labels.Set) (key string, err error) {
	for _, key := range slices.Sorted(maps.Keys(pool)) {
		if value, ok := pod.NodeSelector[key]; ok && value == pool[key] {
			return key, nil
		}
	}
	if pod.Affinity == nil || pod.Affinity.NodeAffinity == nil || pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return "", nil
	}
	// The terms are alternatives: one that leads elsewhere frees the pod.
	for _, term := range pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		closed, err := closingLabel(ctx, client, term, pool)
		if closed == "" {
			return "", err
		}
		key = closed
	}
	return key, nil
}

// closingLabel returns a pool label by which the term admits no node outside
// the pool, or "". The other pools that it names may be those of past rollouts.
func closingLabel(ctx context.Context, client kubernetes.Interface, term corev1.NodeSelectorTerm, pool labels.Set) (string, error) {
	for _, rule := range term.MatchExpressions {
		if !pool.Has(rule.Key) || rule.Operator != corev1.NodeSelectorOpIn {
			continue
		}
		selector, err := metav1.LabelSelectorAsSelector(&metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: rule.Key, Operator: metav1.LabelSelectorOpIn, Values: rule.Values},
			{Key: rule.Key, Operator: metav1.LabelSelectorOpNotIn, Values: []string{pool[rule.Key]}},
		}})
		if err != nil {
			return "", err
		}
		others, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: selector.String(), Limit: 1})
		if err != nil {
			return "", err
		}
		if len(others.Items) == 0 {
			return rule.Key, nil
		}
	}
	return "", nil
}
