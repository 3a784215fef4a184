resources: [../../role]
nameSuffix: -account
labels:
  - pairs: {app.kubernetes.io/component: account}
    includeSelectors: true
