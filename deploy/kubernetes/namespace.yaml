apiVersion: v1
kind: Namespace
metadata:
  name: sellout
  labels:
    pod-security.kubernetes.io/enforce: restricted
