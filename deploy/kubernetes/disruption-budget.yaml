apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tagsim
spec:
  maxUnavailable: 1
  # While the broker is away no worker is ready, and that must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: tagsim
