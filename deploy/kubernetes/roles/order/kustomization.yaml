resources: [../../role]
nameSuffix: -order
labels:
  - pairs: {app.kubernetes.io/component: order}
    includeSelectors: true
