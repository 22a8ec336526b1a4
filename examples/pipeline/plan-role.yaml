apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tazuna-plan
rules:
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [list]
  # Not "*": get on a subresource such as nodes/proxy or pods/exec is more than reading.
  - apiGroups: [""]
    resources:
      - configmaps
      - limitranges
      - namespaces
      - persistentvolumeclaims
      - persistentvolumes
      - pods
      - resourcequotas
      - secrets
      - serviceaccounts
      - services
    verbs: [get]
  # Add the groups of your custom resources, and any kind that a chart looks up.
  - apiGroups:
      - admissionregistration.k8s.io
      - apiextensions.k8s.io
      - apiregistration.k8s.io
      - apps
      - autoscaling
      - batch
      - networking.k8s.io
      - policy
      - rbac.authorization.k8s.io
      - scheduling.k8s.io
      - storage.k8s.io
    resources: ["*"]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tazuna-plan
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: tazuna-plan
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: User
    name: terraform-plan
