# Every instance of a role reads the same gauges from its database, so the rules take their max, never their sum.
groups:
  - name: sellout
    rules:
      # A request is counted again by the service behind the gateway, so only the gateway's count is used.
      # An order that its caller gave up on is an error too: in a stall, it is a proxy that answers 504.
      - alert: HighOrderErrorRate
        expr: |
          sum(
            rate(sellout_http_requests_total{role="gateway", status="5xx",
              route=~"/api/orders(/[{]id[}](/cancel)?)?|/api/sales/[{]id[}]/orders"}[1m])
            or
            rate(sellout_http_requests_total{role="gateway", status="abandoned", method="POST",
              route=~"/api/orders|/api/sales/[{]id[}]/orders"}[1m])
          )
          /
          sum(rate(sellout_http_requests_total{role="gateway",
            route=~"/api/orders(/[{]id[}](/cancel)?)?|/api/sales/[{]id[}]/orders"}[1m]))
          > 0.01
        for: 2m
        labels:
          severity: P1
        annotations:
          summary: "{{ $value | humanizePercentage }} of order requests get a server error"
          runbook: docs/runbooks.md#highordererrorrate

      # Under healthy load thousands of events are pending at any moment, but none for long.
      - alert: OutboxBacklog
        expr: |
          100 < max by (role) (sellout_outbox_pending)
          and
          max by (role) (sellout_outbox_age_seconds) > 10
        for: 5m
        labels:
          severity: P1
        annotations:
          summary: "{{ $value }} events wait in the {{ $labels.role }} outbox"
          runbook: docs/runbooks.md#outboxbacklog

      # A message holds a batch of events, so a short queue can hide many orders. Either sign raises the same alert.
      - alert: QueueBacklog
        expr: |
          max by (receiver) (
            (
              1000 < max by (receiver) (sellout_orders_waiting)
              and
              max by (receiver) (sellout_orders_waiting_age_seconds) > 10
            )
            or
            label_replace(
              1000 < rabbitmq_queue_messages{queue=~"sellout[.](stock|account)"},
              "receiver", "$1", "queue", "sellout[.](.+)"
            )
          )
        for: 5m
        labels:
          severity: P2
        annotations:
          summary: "{{ $value }} orders or messages wait for {{ $labels.receiver }}"
          runbook: docs/runbooks.md#queuebacklog

      - alert: DeadLetters
        expr: max by (role) (sellout_dead_letters) > 0
        for: 1m
        labels:
          severity: P2
        annotations:
          summary: "The {{ $labels.role }} service has parked events: {{ $value }}"
          runbook: docs/runbooks.md#deadletters

      - alert: BreakerOpen
        expr: max by (breaker) (sellout_breaker_open) == 1
        for: 1m
        labels:
          severity: P2
        annotations:
          summary: "The {{ $labels.breaker }} breaker is open"
          runbook: docs/runbooks.md#breakeropen

      - alert: InstanceDown
        expr: up{job="sellout"} == 0
        for: 1m
        labels:
          severity: P2
        annotations:
          summary: "{{ $labels.instance }} does not answer"
          runbook: docs/runbooks.md#instancedown

      # A dead gateway reports no 5xx, and an instance that has left DNS has no `up`.
      - alert: RoleMissing
        expr: absent(sellout_role_info{role="gateway"}) or absent(sellout_role_info{role="order"})
        for: 1m
        labels:
          severity: P1
        annotations:
          summary: "No instance of the {{ $labels.role }} role is running"
          runbook: docs/runbooks.md#rolemissing

      - alert: RoleMissing
        expr: |
          absent(sellout_role_info{role="stock"}) or absent(sellout_role_info{role="account"})
          or absent(sellout_role_info{role="points"})
        for: 1m
        labels:
          severity: P2
        annotations:
          summary: "No instance of the {{ $labels.role }} role is running"
          runbook: docs/runbooks.md#rolemissing

      # The gauges behind the backlog and dead letter alerts are absent meanwhile.
      - alert: DatabaseUnreadable
        expr: sellout_database_up == 0
        for: 1m
        labels:
          severity: P1
        annotations:
          summary: "{{ $labels.instance }} cannot read the {{ $labels.role }} database"
          runbook: docs/runbooks.md#databaseunreadable
