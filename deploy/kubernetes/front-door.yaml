# Point your Ingress or route at this.
apiVersion: v1
kind: Service
metadata:
  name: sellout
spec:
  selector:
    app.kubernetes.io/name: sellout
    app.kubernetes.io/component: gateway
  ports:
    - {name: http, port: 80, targetPort: public}
