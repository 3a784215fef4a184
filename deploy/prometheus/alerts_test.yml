# promtool test rules alerts_test.yml
# One sample a minute. A check without `exp_alerts` expects no alert.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: HighOrderErrorRate fires after two minutes, and clears
    interval: 1m
    input_series:
      - series: sellout_http_requests_total{role="gateway", route="/api/orders", status="2xx"}
        values: 0+980x10
      - series: sellout_http_requests_total{role="gateway", route="/api/orders", status="5xx"}
        values: 0+20x5 100x4
    alert_rule_test:
      - {eval_time: 2m, alertname: HighOrderErrorRate}
      - eval_time: 3m
        alertname: HighOrderErrorRate
        exp_alerts:
          - exp_labels: {severity: P1}
            exp_annotations:
              summary: 2% of order requests get a server error
              runbook: docs/runbooks.md#highordererrorrate
      - {eval_time: 7m, alertname: HighOrderErrorRate}

  - name: HighOrderErrorRate counts every order route
    interval: 1m
    input_series:
      - series: sellout_http_requests_total{role="gateway", route="/api/orders", status="2xx"}
        values: 0+900x5
      - series: sellout_http_requests_total{role="gateway", route="/api/orders", status="5xx"}
        values: 0+10x5
      - series: sellout_http_requests_total{role="gateway", route="/api/orders/{id}", status="5xx"}
        values: 0+20x5
      - series: sellout_http_requests_total{role="gateway", route="/api/orders/{id}/cancel", status="5xx"}
        values: 0+30x5
      - series: sellout_http_requests_total{role="gateway", route="/api/sales/{id}/orders", status="5xx"}
        values: 0+40x5
    alert_rule_test:
      - eval_time: 4m
        alertname: HighOrderErrorRate
        exp_alerts:
          - exp_labels: {severity: P1}
            exp_annotations:
              summary: 10% of order requests get a server error
              runbook: docs/runbooks.md#highordererrorrate

  - name: HighOrderErrorRate ignores 0.9%, refusals, other routes and the second count
    interval: 1m
    input_series:
      - series: sellout_http_requests_total{role="gateway", route="/api/orders", status="2xx"}
        values: 0+491x5
      - series: sellout_http_requests_total{role="gateway", route="/api/orders", status="4xx"}
        values: 0+500x5
      - series: sellout_http_requests_total{role="gateway", route="/api/orders", status="5xx"}
        values: 0+9x5
      - series: sellout_http_requests_total{role="order", route="/api/orders", status="5xx"}
        values: 0+9x5
      - series: sellout_http_requests_total{role="gateway", route="/api/me", status="5xx"}
        values: 0+500x5
      - series: sellout_http_requests_total{role="gateway", route="/api/sales/{id}", status="5xx"}
        values: 0+500x5
      - series: sellout_http_requests_total{role="gateway", route="/api/admin/orders/{id}/timeline", status="5xx"}
        values: 0+500x5
    alert_rule_test:
      - {eval_time: 5m, alertname: HighOrderErrorRate}

  - name: HighOrderErrorRate ignores a short burst and an idle shop
    interval: 1m
    input_series:
      - series: sellout_http_requests_total{role="gateway", route="/api/orders", status="2xx"}
        values: 0+100x3 300x5
      - series: sellout_http_requests_total{role="gateway", route="/api/orders", status="5xx"}
        values: 0 0 90x6
    alert_rule_test:
      - {eval_time: 2m, alertname: HighOrderErrorRate}
      - {eval_time: 3m, alertname: HighOrderErrorRate}
      - {eval_time: 4m, alertname: HighOrderErrorRate}
      - {eval_time: 8m, alertname: HighOrderErrorRate}

  - name: OutboxBacklog fires once for two instances after five minutes, and clears
    interval: 1m
    input_series:
      - series: sellout_outbox_pending{role="order", instance="a"}
        values: 101x6 0
      - series: sellout_outbox_age_seconds{role="order", instance="a"}
        values: 11+60x6 0
      - series: sellout_outbox_pending{role="order", instance="b"}
        values: 101x6 0
      - series: sellout_outbox_age_seconds{role="order", instance="b"}
        values: 11+60x6 0
    alert_rule_test:
      - {eval_time: 4m, alertname: OutboxBacklog}
      - eval_time: 5m
        alertname: OutboxBacklog
        exp_alerts:
          - exp_labels: {severity: P1, role: order}
            exp_annotations:
              summary: 101 events wait in the order outbox
              runbook: docs/runbooks.md#outboxbacklog
      - {eval_time: 7m, alertname: OutboxBacklog}

  - name: OutboxBacklog ignores healthy heavy load, even beside an old event of another role
    interval: 1m
    input_series:
      - series: sellout_outbox_pending{role="order", instance="a"}
        values: 20000x10
      - series: sellout_outbox_age_seconds{role="order", instance="a"}
        values: 0.2x10
      - series: sellout_outbox_pending{role="stock", instance="a"}
        values: 1x10
      - series: sellout_outbox_age_seconds{role="stock", instance="a"}
        values: 60+60x10
    alert_rule_test:
      - {eval_time: 10m, alertname: OutboxBacklog}

  - name: OutboxBacklog does not add up two instances that share an outbox
    interval: 1m
    input_series:
      - series: sellout_outbox_pending{role="order", instance="a"}
        values: 100x10
      - series: sellout_outbox_age_seconds{role="order", instance="a"}
        values: 60+60x10
      - series: sellout_outbox_pending{role="order", instance="b"}
        values: 100x10
      - series: sellout_outbox_age_seconds{role="order", instance="b"}
        values: 60+60x10
    alert_rule_test:
      - {eval_time: 10m, alertname: OutboxBacklog}

  - name: QueueBacklog fires for each receiver on either sign, and clears
    interval: 1m
    input_series:
      - series: sellout_orders_waiting{receiver="stock", instance="a"}
        values: 1001x6 0
      - series: sellout_orders_waiting_age_seconds{receiver="stock", instance="a"}
        values: 11+60x6 0
      - series: rabbitmq_queue_messages{queue="sellout.stock"}
        values: 3x7
      - series: rabbitmq_queue_messages{queue="sellout.account"}
        values: 1500x6 0
    alert_rule_test:
      - {eval_time: 4m, alertname: QueueBacklog}
      - eval_time: 5m
        alertname: QueueBacklog
        exp_alerts:
          - exp_labels: {severity: P2, receiver: stock}
            exp_annotations:
              summary: 1001 orders or messages wait for stock
              runbook: docs/runbooks.md#queuebacklog
          - exp_labels: {severity: P2, receiver: account}
            exp_annotations:
              summary: 1500 orders or messages wait for account
              runbook: docs/runbooks.md#queuebacklog
      - {eval_time: 7m, alertname: QueueBacklog}

  - name: QueueBacklog stays one alert when the second sign joins the first
    interval: 1m
    input_series:
      - series: sellout_orders_waiting{receiver="stock", instance="a"}
        values: 5000x10
      - series: sellout_orders_waiting_age_seconds{receiver="stock", instance="a"}
        values: 60+60x10
      - series: rabbitmq_queue_messages{queue="sellout.stock"}
        values: 0x2 2000x7
    alert_rule_test:
      - eval_time: 5m
        alertname: QueueBacklog
        exp_alerts:
          - exp_labels: {severity: P2, receiver: stock}
            exp_annotations:
              summary: 5000 orders or messages wait for stock
              runbook: docs/runbooks.md#queuebacklog
      - eval_time: 10m
        alertname: QueueBacklog
        exp_alerts:
          - exp_labels: {severity: P2, receiver: stock}
            exp_annotations:
              summary: 5000 orders or messages wait for stock
              runbook: docs/runbooks.md#queuebacklog

  - name: QueueBacklog ignores healthy heavy load, shared counts and other queues
    interval: 1m
    input_series:
      - series: sellout_orders_waiting{receiver="stock", instance="a"}
        values: 20000x10
      - series: sellout_orders_waiting_age_seconds{receiver="stock", instance="a"}
        values: 0.5x10
      - series: sellout_orders_waiting{receiver="account", instance="a"}
        values: 1000x10
      - series: sellout_orders_waiting_age_seconds{receiver="account", instance="a"}
        values: 60x10
      - series: sellout_orders_waiting{receiver="account", instance="b"}
        values: 1000x10
      - series: sellout_orders_waiting_age_seconds{receiver="account", instance="b"}
        values: 60x10
      - series: rabbitmq_queue_messages{queue="sellout.stock"}
        values: 1000x10
      - series: rabbitmq_queue_messages{queue="sellout.points"}
        values: 5000x10
      - series: rabbitmq_queue_messages{queue="shipping"}
        values: 5000x10
    alert_rule_test:
      - {eval_time: 10m, alertname: QueueBacklog}

  - name: DeadLetters fires once for two instances, and clears
    interval: 1m
    input_series:
      - series: sellout_dead_letters{role="order", instance="a"}
        values: 0 2x2 0
      - series: sellout_dead_letters{role="order", instance="b"}
        values: 0 2x2 0
      - series: sellout_dead_letters{role="stock", instance="a"}
        values: 0x4
    alert_rule_test:
      - {eval_time: 1m, alertname: DeadLetters}
      - eval_time: 2m
        alertname: DeadLetters
        exp_alerts:
          - exp_labels: {severity: P2, role: order}
            exp_annotations:
              summary: "The order service has parked events: 2"
              runbook: docs/runbooks.md#deadletters
      - {eval_time: 4m, alertname: DeadLetters}

  - name: BreakerOpen fires if one instance has it open, ignores a blip, and clears
    interval: 1m
    input_series:
      - series: sellout_breaker_open{breaker="stock", instance="a"}
        values: 0 1x2 0
      - series: sellout_breaker_open{breaker="stock", instance="b"}
        values: 0x4
      - series: sellout_breaker_open{breaker="precheck", instance="a"}
        values: 0 1 0x2
    alert_rule_test:
      - {eval_time: 1m, alertname: BreakerOpen}
      - eval_time: 2m
        alertname: BreakerOpen
        exp_alerts:
          - exp_labels: {severity: P2, breaker: stock}
            exp_annotations:
              summary: The stock breaker is open
              runbook: docs/runbooks.md#breakeropen
      - {eval_time: 4m, alertname: BreakerOpen}

  - name: InstanceDown fires, ignores a restart and other jobs, and clears
    interval: 1m
    input_series:
      - series: up{job="sellout", instance="a"}
        values: 1 0x2 1
      - series: up{job="sellout", instance="b"}
        values: 1 0 1x2
      - series: up{job="rabbitmq", instance="c"}
        values: 0x4
    alert_rule_test:
      - {eval_time: 1m, alertname: InstanceDown}
      - eval_time: 2m
        alertname: InstanceDown
        exp_alerts:
          - exp_labels: {severity: P2, job: sellout, instance: a}
            exp_annotations:
              summary: a does not answer
              runbook: docs/runbooks.md#instancedown
      - {eval_time: 4m, alertname: InstanceDown}

  - name: RoleMissing fires for each role, and clears
    interval: 1m
    input_series:
      - series: sellout_role_info{role="gateway", instance="a"}
        values: 1 stale _ _ 1
      - series: sellout_role_info{role="order", instance="b"}
        values: 1 stale _ _ 1
      - series: sellout_role_info{role="stock", instance="c"}
        values: 1x4
      - series: sellout_role_info{role="account", instance="c"}
        values: 1x4
      - series: sellout_role_info{role="points", instance="d"}
        values: 1 stale _ _ 1
    alert_rule_test:
      - {eval_time: 1m, alertname: RoleMissing}
      - eval_time: 2m
        alertname: RoleMissing
        exp_alerts:
          - exp_labels: {severity: P1, role: gateway}
            exp_annotations:
              summary: No instance of the gateway role is running
              runbook: docs/runbooks.md#rolemissing
          - exp_labels: {severity: P1, role: order}
            exp_annotations:
              summary: No instance of the order role is running
              runbook: docs/runbooks.md#rolemissing
          - exp_labels: {severity: P2, role: points}
            exp_annotations:
              summary: No instance of the points role is running
              runbook: docs/runbooks.md#rolemissing
      - {eval_time: 4m, alertname: RoleMissing}

  - name: RoleMissing ignores the loss of one instance of two
    interval: 1m
    input_series:
      - series: sellout_role_info{role="gateway", instance="a"}
        values: 1 stale
      - series: sellout_role_info{role="gateway", instance="b"}
        values: 1x4
      - series: sellout_role_info{role="order", instance="c"}
        values: 1x4
      - series: sellout_role_info{role="stock", instance="c"}
        values: 1x4
      - series: sellout_role_info{role="account", instance="c"}
        values: 1x4
      - series: sellout_role_info{role="points", instance="c"}
        values: 1x4
    alert_rule_test:
      - {eval_time: 4m, alertname: RoleMissing}

  - name: DatabaseUnreadable fires, ignores a blip, and clears
    interval: 1m
    input_series:
      - series: sellout_database_up{role="order", instance="a"}
        values: 1 0x2 1
      - series: sellout_database_up{role="stock", instance="b"}
        values: 1 0 1x2
    alert_rule_test:
      - {eval_time: 1m, alertname: DatabaseUnreadable}
      - eval_time: 2m
        alertname: DatabaseUnreadable
        exp_alerts:
          - exp_labels: {severity: P1, role: order, instance: a}
            exp_annotations:
              summary: a cannot read the order database
              runbook: docs/runbooks.md#databaseunreadable
      - {eval_time: 4m, alertname: DatabaseUnreadable}
