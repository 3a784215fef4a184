apiVersion: v1
kind: Service
metadata:
  name: sellout
spec:
  # Headless, so that callers see each pod, take turns over them and go around a sick one.
  clusterIP: None
  # Callers check health themselves, and Prometheus has to see a pod most when it is not ready.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: sellout}
  ports:
    - {name: internal, port: 9001}
