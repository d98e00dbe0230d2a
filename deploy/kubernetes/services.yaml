apiVersion: v1
kind: Service
metadata:
  name: tagsim
spec:
  selector:
    app.kubernetes.io/name: tagsim
  # Each worker has its own map and recent documents, so a browser should stay with one.
  sessionAffinity: ClientIP
  ports:
    - { name: http, port: 6066, targetPort: http }
---
# One name with every worker's address, ready or not, by which Prometheus finds them.
apiVersion: v1
kind: Service
metadata:
  name: tagsim-workers
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: tagsim
  ports:
    - { name: http, port: 6066, targetPort: http }
