resources: [../../role]
nameSuffix: -points
labels:
  - pairs: {app.kubernetes.io/component: points}
    includeSelectors: true
