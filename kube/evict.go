package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/kubectl/pkg/drain"
)

// evictPods asks for the eviction of the node's pods, and says what it waits
// for: nothing once they have gone.
func (d *Drainer) evictPods(ctx context.Context, client kubernetes.Interface, node *corev1.Node, poolID string) (waiting string, err error) {
	pods, err := podsToMove(ctx, client, node)
	if err != nil {
		return "", err
	}
	running := slices.DeleteFunc(slices.Clone(pods), func(p corev1.Pod) bool { return p.DeletionTimestamp != nil })
	if err := checkMovable(ctx, client, running, d.poolOf(node, poolID)); err != nil {
		return "", err
	}
	var refusals []string
	for _, pod := range running {
		refusal, err := evict(ctx, client, &pod)
		if err != nil {
			return "", err
		}
		if refusal != "" {
			refusals = append(refusals, fmt.Sprintf("pod %s cannot be evicted yet: %s", podName(&pod), refusal))
		}
	}
	switch {
	case len(refusals) > 0:
		return summarize(refusals), nil
	case len(pods) > 0:
		return fmt.Sprintf("pod %s is stopping", podName(&pods[0])), nil
	}
	return "", nil
}

// podsToMove lists the pods that must have left before the node goes.
func podsToMove(ctx context.Context, client kubernetes.Interface, node *corev1.Node) ([]corev1.Pod, error) {
	helper := drain.Helper{
		Ctx:                 ctx,
		Client:              client,
		IgnoreAllDaemonSets: true,
		DeleteEmptyDirData:  true,
		Force:               true, // only lists the pods that have no controller, for checkMovable to refuse
	}
	if !isReady(node) {
		// No kubelet will confirm that a pod has stopped, so its grace period is the whole wait.
		helper.SkipWaitForDeleteTimeoutSeconds = 1
	}
	list, errs := helper.GetPodsForDeletion(node.Name)
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	return slices.DeleteFunc(list.Pods(), func(p corev1.Pod) bool {
		return p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed
	}), nil
}

// evict asks once, and returns the reason of a refusal that may pass. kubectl's
// EvictPod would sleep through Retry-After, and could hit a new pod of the same name.
func evict(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod) (refusal string, err error) {
	err = client.CoreV1().RESTClient().Post().
		Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		Body(&policyv1.Eviction{
			ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
			DeleteOptions: metav1.NewPreconditionDeleteOptions(string(pod.UID)),
		}).
		SetHeader("Content-Type", "application/json").MaxRetries(0).Do(ctx).Error()
	if cause, ok := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause); ok {
		return cause.Message, nil
	}
	switch {
	case err == nil, apierrors.IsNotFound(err), apierrors.IsConflict(err):
		return "", nil // the next list tells whether it has gone
	case apierrors.IsTooManyRequests(err), apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return err.Error(), nil
	case strings.Contains(err.Error(), "more than one PodDisruptionBudget"): // a 500 with no code
		return "", pausef("pod %s: %v", podName(pod), err)
	}
	return "", fmt.Errorf("evict pod %s: %w", podName(pod), err)
}

func podName(pod *corev1.Pod) string { return pod.Namespace + "/" + pod.Name }

// summarize joins the first few reasons, so that they fit in a status.
func summarize(reasons []string) string {
	const shown = 3
	if len(reasons) > shown {
		reasons = append(reasons[:shown:shown], fmt.Sprintf("and %d more", len(reasons)-shown))
	}
	return strings.Join(reasons, "; ")
}
