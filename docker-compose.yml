# Tallyline with its database and Temporal, for one host. docs/deployment.md says how to write the .env file.
name: tallyline

x-tallyline: &tallyline
  build: { context: ., target: tallyline }
  # Any other TALLYLINE_ setting goes in .env too.
  env_file: [{ path: .env, required: false }]
  environment:
    TALLYLINE_DATABASE_URL: postgres://tallyline@postgres:5432/tallyline?sslmode=disable
    PGPASSWORD: &database-password ${POSTGRES_PASSWORD:?set it in .env}
    TALLYLINE_ENCRYPTION_KEYS: ${TALLYLINE_ENCRYPTION_KEYS:?set it in .env}
    TALLYLINE_PUBLIC_URL: ${TALLYLINE_PUBLIC_URL:-http://127.0.0.1:8400}
    TALLYLINE_LISTEN: 0.0.0.0:8400
    TALLYLINE_TEMPORAL_ADDRESS: temporal:7233
    TALLYLINE_TEMPORAL_UI_URL: ${TALLYLINE_TEMPORAL_UI_URL:-http://127.0.0.1:8401}
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: tallyline
      POSTGRES_PASSWORD: *database-password
    command: [postgres, -c, max_connections=300]
    shm_size: 256mb
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, because the server that sets up a new volume listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, tallyline]
      interval: 2s
      retries: 60
    restart: unless-stopped

  temporal-schema:
    image: temporalio/admin-tools:1.32.4
    environment:
      SQL_PLUGIN: postgres12_pgx
      SQL_HOST: postgres
      SQL_PORT: "5432"
      SQL_USER: tallyline
      SQL_PASSWORD: *database-password
    command:
      - sh
      - -ec
      - |
        bring_up_to_date() {
          temporal-sql-tool --database "$$1" create-database
          temporal-sql-tool --database "$$1" setup-schema --version 0.0
          temporal-sql-tool --database "$$1" update-schema --schema-name "postgresql/v12/$$2"
        }
        bring_up_to_date temporal temporal
        bring_up_to_date temporal_visibility visibility
    depends_on:
      postgres: { condition: service_healthy }

  temporal-indexes:
    image: postgres:17
    environment:
      PGPASSWORD: *database-password
    command: [psql, "postgres://tallyline@postgres:5432/temporal_visibility", --set, ON_ERROR_STOP=1, --file, /visibility.sql]
    volumes: ["./deploy/temporal/visibility.sql:/visibility.sql:ro"]
    depends_on:
      temporal-schema: { condition: service_completed_successfully }

  # It has no login, so it publishes no port.
  temporal:
    image: temporalio/server:1.32.4
    environment:
      DB: postgres12_pgx
      POSTGRES_SEEDS: postgres
      DB_PORT: "5432"
      POSTGRES_USER: tallyline
      POSTGRES_PWD: *database-password
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/dynamic.yaml
      LOG_LEVEL: warn
    configs: [{ source: temporal, target: /etc/temporal/dynamic.yaml }]
    depends_on:
      temporal-indexes: { condition: service_completed_successfully }
    restart: unless-stopped

  # It can reset and terminate workflows. Give it a login before it leaves loopback.
  temporal-ui:
    image: temporalio/ui:2.59.0
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_DEFAULT_NAMESPACE: ${TALLYLINE_TEMPORAL_NAMESPACE:-tallyline}
      TEMPORAL_DISABLE_NEWS_FETCH: "true"
      TEMPORAL_CSRF_COOKIE_INSECURE: "true"
    ports: ["127.0.0.1:8401:8080"]
    depends_on:
      temporal: { condition: service_started }
    restart: unless-stopped

  migrate:
    <<: *tallyline
    command: [migrate, --create-namespace, --temporal-wait, 5m]
    depends_on:
      postgres: { condition: service_healthy }
      temporal: { condition: service_started }

  tallyline:
    <<: *tallyline
    command: [serve]
    ports:
      - 127.0.0.1:8400:8400
      # The simulated banks and their control routes, when they run.
      - 127.0.0.1:8402:8402
      - 127.0.0.1:8410-8413:8410-8413
    depends_on:
      migrate: { condition: service_completed_successfully }
    stop_grace_period: 45s
    restart: unless-stopped

  # Tallyline speaks plain HTTP only to loopback, so the banks share its network. One URL then reaches a
  # bank both from there and from a browser on the host.
  banks:
    <<: *tallyline
    profiles: [banks]
    build: { context: ., target: banks }
    command: [banks, --data, /var/lib/banks, --port, "8400", --host, 0.0.0.0]
    network_mode: service:tallyline
    volumes: ["banks:/var/lib/banks"]
    depends_on:
      tallyline: { condition: service_started, restart: true }
    restart: unless-stopped

configs:
  temporal:
    content: |
      frontend.enableServerVersionCheck: [{ value: false }]
      history.visibilityProcessorMaxPollRPS: [{ value: 2 }]
      matching.numTaskqueueReadPartitions: [{ value: 1 }]
      matching.numTaskqueueWritePartitions: [{ value: 1 }]

volumes:
  postgres:
  banks:
