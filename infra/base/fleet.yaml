apiVersion: v1
kind: Service
metadata:
  name: relnet
spec:
  selector: {app.kubernetes.io/component: serve}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: relnet-serve
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: relnet-serve}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        # Of the request in serve.yaml. The autoscaler acts 10% above this, at 0.77 cores, which
        # must be less than a busy replica uses.
        target: {type: Utilization, averageUtilization: 70}
  behavior:
    scaleDown:
      stabilizationWindowSeconds: 600
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: relnet-serve
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: serve}
  maxUnavailable: 10%  # Rounded up.
  unhealthyPodEvictionPolicy: AlwaysAllow  # A pod with no model must not hold up a node's drain.
