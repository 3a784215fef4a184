apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: sellout
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: sellout}
  minReplicas: 2
  maxReplicas: 8 # Each copy of a service opens up to 6 connections to PostgreSQL.
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
  behavior:
    scaleDown: {stabilizationWindowSeconds: 900} # Crowds come in waves.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: sellout
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow # Or a broker outage would block every drain.
  selector:
    matchLabels: {app.kubernetes.io/name: sellout}
