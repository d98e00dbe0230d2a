# The state is in Kafka, so a worker needs neither a disk nor an identity.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tagsim
  labels:
    app.kubernetes.io/name: tagsim
spec:
  # At most the number of input partitions, which is 6 by default.
  replicas: 3
  minReadySeconds: 10
  strategy:
    rollingUpdate: { maxSurge: 0, maxUnavailable: 1 }
  selector:
    matchLabels:
      app.kubernetes.io/name: tagsim
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tagsim
    spec:
      # Otherwise the Service named tagsim sets TAGSIM_PORT=tcp://..., which is read as --port.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 15
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: tagsim
      containers:
        - name: tagsim
          image: tagsim
          args: [serve, --host, 0.0.0.0, --token-file, /secrets/token]
          envFrom:
            - configMapRef: { name: tagsim }
          ports:
            - { name: http, containerPort: 6066 }
          # Health does not depend on the broker, so an outage there restarts no worker.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          # A rebalance makes every worker unready for a moment, which must not empty the Service.
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 4
          # Any worker may become the learner, so each is sized as one.
          resources:
            requests: { cpu: "1", memory: 1536Mi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: token, mountPath: /secrets, readOnly: true }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: token
          secret: { secretName: tagsim }
        - name: tmp
          emptyDir: { sizeLimit: 64Mi }
