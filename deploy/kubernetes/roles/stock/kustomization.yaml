resources: [../../role]
nameSuffix: -stock
labels:
  - pairs: {app.kubernetes.io/component: stock}
    includeSelectors: true
