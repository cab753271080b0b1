// Package kube drains Kubernetes nodes for clusterkit's rollouts and prunes. It
// is a module of its own, so that only its users depend on client-go.
//
//	drainer := kube.NewDrainerFromKubeconfig(func(ctx context.Context) (clusterkit.Secret, error) {
//		config, err := c.Kubeconfig(ctx, clusterID, kapsule.KubeconfigOptions{})
//		if err != nil {
//			return clusterkit.Secret{}, err
//		}
//		return config.File, nil
//	}, kube.DrainerOptions{})
//	op, err := c.EnsurePool(ctx, pool, clusterkit.ApplyOptions{
//		AllowReplacement: true,
//		Rollout:          clusterkit.Rollout{Drainer: drainer},
//	})
//
// A [Drainer] needs to get, list and patch nodes, list pods, create
// pods/eviction, and get daemonsets.
package kube
