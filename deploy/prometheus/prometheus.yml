global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files: [alerts.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  # Each address of a name is an instance. Add no `role` label here: the metrics carry their own.
  - job_name: sellout
    dns_sd_configs:
      - names: [gateway, order, stock, account, points, notify]
        type: A
        port: 9001
        refresh_interval: 5s

  # The default path adds all queues together.
  - job_name: rabbitmq
    metrics_path: /metrics/per-object
    static_configs:
      - targets: ["rabbitmq:15692"]
