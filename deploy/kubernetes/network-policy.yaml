# Whatever these two do not let in is refused. Egress is open, because only you know where your servers are.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: sellout-internal
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: sellout}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: sellout}
        - namespaceSelector:
            matchLabels: {sellout/monitoring: "true"}
      ports:
        - port: 9001
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: sellout-public
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: sellout, app.kubernetes.io/component: gateway}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {sellout/ingress: "true"}
      ports:
        - port: 9000
