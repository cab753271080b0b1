---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: clusterkit-operator
rules:
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - get
- apiGroups:
  - clusterkit.example.com
  resources:
  - kapsuleclusters
  verbs:
  - get
  - list
  - update
  - watch
- apiGroups:
  - clusterkit.example.com
  resources:
  - kapsuleclusters/status
  verbs:
  - update
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
  - get
  - update
