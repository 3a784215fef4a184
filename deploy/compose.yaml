# The split system on one machine. See docs/deploying.md.
name: sellout

x-common: &common
  restart: unless-stopped
  logging: {driver: local} # It rotates, and the default does not.
  networks: [back]

x-locked-down: &locked-down
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  ulimits: {nofile: 65536}

x-health: &health
  interval: 5s
  timeout: 5s
  retries: 5
  start_period: 2m

# Only the wiring: the environment wins over Nacos, so what stands here cannot be changed during a sale.
x-settings: &settings
  SELLOUT_AUTH__SECRET: ${AUTH_SECRET:?run deploy/compose/make-env}
  SELLOUT_INTERNAL_LISTEN: 0.0.0.0:9001
  SELLOUT_NACOS__URL: http://nacos:8848
  SELLOUT_TRACING__ZIPKIN_URL: http://zipkin:9411/api/v2/spans
  SELLOUT_TRACING__LINK: http://localhost:9411/zipkin/traces/{trace_id}

x-service-settings: &service-settings
  <<: *settings
  SELLOUT_DATABASE__URL: postgres://sellout:${POSTGRES_PASSWORD:?run deploy/compose/make-env}@postgres/shop
  SELLOUT_BROKER__URL: amqp://sellout:${RABBITMQ_PASSWORD:?run deploy/compose/make-env}@rabbitmq/shop

x-role: &role
  <<: [*common, *locked-down]
  # No `image`: roles that build under one name race for it. They share every layer all the same.
  build: {context: .., dockerfile: deploy/Dockerfile}
  environment: *service-settings
  healthcheck: {<<: *health, test: [CMD, sellout, ready]}
  stop_grace_period: 80s # Time for a 60 s `?wait`, and then 10 s for orders to settle.
  depends_on:
    postgres: {condition: service_healthy}
    rabbitmq: {condition: service_healthy}
    # A sale goes on without these, so nothing waits for their health.
    nacos: {condition: service_started}
    zipkin: {condition: service_started}

services:
  nginx:
    <<: [*common, *locked-down]
    image: nginx:1.28.0-alpine
    user: nginx
    entrypoint: [nginx, -p, /tmp/, -c, /etc/sellout/nginx.conf, -e, stderr, -g, daemon off;]
    volumes:
      - ./nginx/nginx.conf:/etc/sellout/nginx.conf:ro
      - ./compose/listen.conf:/etc/sellout/listen.conf:ro
      - ./compose/gateways.conf:/etc/sellout/gateways.conf:ro
    tmpfs: ["/tmp:size=512m,mode=1777"]
    # IPv4 only: Docker would relay IPv6 from its own address, and all those clients would share one bucket.
    ports: ["0.0.0.0:${HTTP_PORT:-8080}:8080"]
    networks:
      front:
        ipv4_address: &nginx-address ${FRONT_NETWORK:-172.29.90}.2
    healthcheck: {<<: *health, test: [CMD, wget, -qO-, "http://127.0.0.1:8080/nginx-health"]}
    depends_on:
      gateway: {condition: service_healthy}

  gateway:
    <<: *role
    command: [serve, --role, gateway]
    environment:
      <<: *settings
      SELLOUT_TRUSTED_PROXIES: *nginx-address
      SELLOUT_REDIS__URL: redis://:${REDIS_PASSWORD:?run deploy/compose/make-env}@redis:6379/0
      SELLOUT_UPSTREAMS__ORDER: http://order:9001
      SELLOUT_UPSTREAMS__STOCK: http://stock:9001
      SELLOUT_UPSTREAMS__ACCOUNT: http://account:9001
      SELLOUT_UPSTREAMS__POINTS: http://points:9001
      SELLOUT_UPSTREAMS__NOTIFY: http://notify:9001
    networks: [front, back]
    depends_on:
      order: {condition: service_healthy}
      redis: {condition: service_started}

  order:
    <<: *role
    command: [serve, --role, order]
    environment:
      <<: *service-settings
      SELLOUT_UPSTREAMS__STOCK: http://stock:9001

  stock:
    <<: *role
    command: [serve, --role, stock]

  account:
    <<: *role
    command: [serve, --role, account]

  points:
    <<: *role
    command: [serve, --role, points]

  # It idles until there are `webhooks` in Nacos.
  notify:
    <<: *role
    command: [serve, --role, notify]

  postgres:
    <<: *common
    image: postgres:15.14-bookworm
    command: [postgres, -c, max_connections=300] # Each copy of a service opens up to 6.
    environment:
      POSTGRES_USER: sellout
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run deploy/compose/make-env}
      POSTGRES_DB: shop
    volumes: ["postgres:/var/lib/postgresql/data"]
    shm_size: 256m
    stop_grace_period: 1m
    # Over TCP, because the server that the image runs while it sets up listens only on a socket.
    healthcheck: {<<: *health, test: [CMD, pg_isready, -h, 127.0.0.1, -U, sellout, -d, shop]}

  rabbitmq:
    <<: *common
    image: rabbitmq:4.2.1-management-alpine # It comes with rabbitmq_prometheus on.
    hostname: rabbitmq # Its data is filed under this name.
    user: rabbitmq # As root, an early health check can create a cookie that the server cannot read.
    environment:
      RABBITMQ_DEFAULT_USER: sellout
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD:?run deploy/compose/make-env}
      RABBITMQ_DEFAULT_VHOST: shop
    volumes: ["rabbitmq:/var/lib/rabbitmq"]
    ports: ["127.0.0.1:15672:15672"]
    stop_grace_period: 1m
    healthcheck: {<<: *health, interval: 15s, timeout: 15s, test: [CMD, rabbitmq-diagnostics, -q, check_port_connectivity]}

  redis:
    <<: *common
    image: redis:7.4.2-alpine
    # It holds nothing worth keeping.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?run deploy/compose/make-env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run deploy/compose/make-env}
    healthcheck: {<<: *health, test: [CMD-SHELL, redis-cli ping | grep -q PONG]}

  nacos:
    <<: *common
    image: nacos/nacos-server:v2.5.1
    environment: {MODE: standalone, JVM_XMS: 512m, JVM_XMX: 512m, JVM_XMN: 256m}
    volumes: ["nacos:/home/nacos/data"]
    ports: ["127.0.0.1:8848:8848"]
    healthcheck: {<<: *health, test: [CMD, curl, -fsS, "http://127.0.0.1:8848/nacos/v1/console/health/readiness"]}

  zipkin:
    <<: *common
    image: openzipkin/zipkin:3.5.1
    environment: {JAVA_OPTS: -Xmx512m, MEM_MAX_SPANS: "200000"} # Traces are kept in memory.
    ports: ["127.0.0.1:9411:9411"]
    healthcheck: {<<: *health, test: [CMD, wget, -qO-, "http://127.0.0.1:9411/health"]}

  prometheus:
    <<: *common
    image: prom/prometheus:v2.53.4
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    ports: ["127.0.0.1:9090:9090"]
    healthcheck: {<<: *health, test: [CMD, wget, -qO-, "http://127.0.0.1:9090/-/ready"]}
    depends_on:
      alertmanager: {condition: service_healthy}

  alertmanager:
    <<: *common
    image: prom/alertmanager:v0.28.1
    volumes: ["./prometheus/alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro", "alertmanager:/alertmanager"]
    ports: ["127.0.0.1:9093:9093"]
    healthcheck: {<<: *health, test: [CMD, wget, -qO-, "http://127.0.0.1:9093/-/ready"]}

  grafana:
    <<: *common
    image: grafana/grafana:12.0.2
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run deploy/compose/make-env}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - grafana:/var/lib/grafana
      - ./grafana/dashboards:/var/lib/grafana/dashboards:ro
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
    ports: ["127.0.0.1:3000:3000"]
    healthcheck: {<<: *health, test: [CMD, wget, -qO-, "http://127.0.0.1:3000/api/health"]}
    depends_on:
      prometheus: {condition: service_healthy}

networks:
  # nginx and the gateways. Addresses are handed out from the upper half, so only nginx can have the trusted one.
  front:
    ipam:
      config:
        - subnet: ${FRONT_NETWORK:-172.29.90}.0/24
          ip_range: ${FRONT_NETWORK:-172.29.90}.128/25
          gateway: ${FRONT_NETWORK:-172.29.90}.1
  back:

volumes:
  alertmanager:
  grafana:
  nacos:
  postgres:
  prometheus:
  rabbitmq:
