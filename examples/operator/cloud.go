package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/examples/operator/api"
	"github.com/clusterkit/clusterkit/kapsule"
	"github.com/clusterkit/clusterkit/kube"
)

// connect returns a client with the resource's keys. It costs no request to the cloud.
func (r *reconciler) connect(ctx context.Context, res *api.KapsuleCluster) (*kapsule.Client, error) {
	var keys corev1.Secret
	if err := r.api.Get(ctx, client.ObjectKey{Namespace: res.Namespace, Name: res.Spec.KeysSecret}, &keys); err != nil {
		return nil, fmt.Errorf("%w: %w", clusterkit.ErrUnauthorized, err)
	}
	cfg := r.cloud
	cfg.Region, cfg.ProjectID = res.Spec.Region, res.Spec.ProjectID
	cfg.Credentials = clusterkit.Credentials{
		AccessKey: string(keys.Data["accessKey"]),
		SecretKey: clusterkit.NewSecret(string(keys.Data["secretKey"])),
	}
	return kapsule.New(cfg)
}

// owner is the mark of the resource's cluster. Unlike a UID, it survives a restore from a backup.
func owner(res *api.KapsuleCluster) string { return res.Namespace + "/" + res.Name }

func ensure(ctx context.Context, cloud *kapsule.Client, res *api.KapsuleCluster) (*clusterkit.Operation, error) {
	drainer := kube.NewDrainerFromKubeconfig(func(ctx context.Context) (clusterkit.Secret, error) {
		cluster, err := findOwned(ctx, cloud, res)
		if err != nil {
			return clusterkit.Secret{}, err
		}
		config, err := cloud.Kubeconfig(ctx, cluster.ID, kapsule.KubeconfigOptions{})
		if err != nil {
			return clusterkit.Secret{}, err
		}
		return config.File, nil
	}, kube.DrainerOptions{})
	topology := res.Spec.Topology
	topology.Owner = owner(res)
	return cloud.EnsureTopology(ctx, topology, clusterkit.ApplyOptions{
		AllowShrink:      res.Spec.AllowShrink,
		AllowDisruption:  res.Spec.AllowDisruption,
		AllowReplacement: res.Spec.AllowReplacement,
		Rollout:          clusterkit.Rollout{Drainer: drainer},
	})
}

func (r *reconciler) deleteOwned(ctx context.Context, cloud *kapsule.Client, res *api.KapsuleCluster) (*clusterkit.Operation, error) {
	cluster, err := findOwned(ctx, cloud, res)
	mayBeCreating := res.Status.ClusterID == "" && res.Status.Journal != "" && time.Since(res.DeletionTimestamp.Time) < r.cloud.ReadLag
	switch {
	case errors.Is(err, errNotOwned) && mayBeCreating:
		return nil, fmt.Errorf("%w: a cluster that was just created may not be listed yet", clusterkit.ErrBusy)
	case err != nil:
		return nil, err
	}
	return cloud.DeleteCluster(ctx, cluster.ID, kapsule.DeleteClusterOptions{})
}

var errNotOwned = errors.New("no cluster bears this resource's mark")

// findOwned returns the resource's cluster. It goes by name while the status lacks the ID.
func findOwned(ctx context.Context, cloud *kapsule.Client, res *api.KapsuleCluster) (cluster *kapsule.ClusterInfo, err error) {
	if id := cmp.Or(res.Spec.Topology.ClusterID, res.Status.ClusterID); id != "" {
		cluster, err = cloud.GetCluster(ctx, id)
	} else if spec := res.Spec.Topology.Cluster; spec != nil && spec.Name != "" {
		cluster, err = cloud.FindCluster(ctx, spec.Name)
	}
	if err != nil && !errors.Is(err, clusterkit.ErrNotFound) {
		return nil, err
	}
	if cluster == nil || cluster.Owner != owner(res) {
		return nil, errNotOwned
	}
	return cluster, nil
}
