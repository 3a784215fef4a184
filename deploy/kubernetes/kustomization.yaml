apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: sellout

resources:
  - namespace.yaml
  - front-door.yaml
  - network-policy.yaml
  - roles/gateway
  - roles/order
  - roles/stock
  - roles/account
  - roles/points
  - roles/notify

images:
  # Add `newName` with the place that you pushed it to.
  - name: sellout
    newTag: 0.1.0

configMapGenerator:
  - name: sellout
    files: [sellout.toml]
    # With a fixed name an edit reaches the running pods, and restarts none in the middle of a sale.
    options: {disableNameSuffixHash: true}
