apiVersion: v1
kind: ServiceAccount
metadata:
  name: relnet-serve
automountServiceAccountToken: false
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: relnet-serve
spec:
  # No `replicas`: every apply would undo the autoscaler's choice.
  selector:
    matchLabels: {app.kubernetes.io/component: serve}
  minReadySeconds: 5
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  template:
    metadata:
      labels: {app.kubernetes.io/component: serve}
    spec:
      serviceAccountName: relnet-serve
      enableServiceLinks: false
      # The drain, then up to 15 s for waiting requests and 10 s for Java, and some to spare.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/component: serve}
      containers:
        - name: serve
          image: relnet-serve
          args: [serve, --host=0.0.0.0, --port=8080, --ops-port=9090]
          envFrom:
            - configMapRef: {name: relnet-store}
            - configMapRef: {name: relnet-serve}
            - secretRef: {name: relnet-serve-keys, optional: true}  # Or workload identity.
          env:
            - name: BUCKET
              valueFrom:
                configMapKeyRef: {name: relnet-store, key: BUCKET}
            - {name: RELNET_STORE, value: s3://$(BUCKET)/models}
          ports:
            - {name: http, containerPort: 8080}
            - {name: ops, containerPort: 9090}
          # Not /readyz: a pod that waits for its first model, or for the store, must not be killed.
          startupProbe:
            httpGet: {path: /livez, port: ops}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: ops}
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 2
          livenessProbe:
            httpGet: {path: /livez, port: ops}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          # From the measurements in docs/deploy.md. A CPU limit would only add latency.
          # With --device cuda, request 2.5Gi, and 2Gi for each further worker. That is an estimate.
          resources:
            requests: {cpu: 1000m, memory: 640Mi}
            limits: {memory: 3Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 2Gi}
