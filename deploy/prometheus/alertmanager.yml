route:
  receiver: tickets
  group_by: [alertname]
  group_wait: 10s
  group_interval: 1m
  repeat_interval: 4h
  routes:
    - matchers: ['severity="P1"']
      receiver: pager
      repeat_interval: 30m
    - matchers: ['severity="P2"']
      receiver: tickets

# Nobody is told until a receiver has an integration. Add one under its name, such as:
#
#   - name: pager
#     pagerduty_configs:
#       - routing_key_file: /run/secrets/pagerduty_key
receivers:
  - name: pager
  - name: tickets
