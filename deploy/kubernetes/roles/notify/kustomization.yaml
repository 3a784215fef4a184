resources: [../../role]
nameSuffix: -notify
labels:
  - pairs: {app.kubernetes.io/component: notify}
    includeSelectors: true
