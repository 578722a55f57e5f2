# Tallyline with its database and Temporal, for one host. docs/operations.md says how to write the .env file.
name: tallyline

x-tallyline: &tallyline
  build: .
  environment:
    TALLYLINE_DATABASE_URL: postgres://tallyline:${POSTGRES_PASSWORD:?set it in .env}@postgres/tallyline?sslmode=disable
    TALLYLINE_ENCRYPTION_KEYS: ${TALLYLINE_ENCRYPTION_KEYS:?set it in .env}
    TALLYLINE_TEMPORAL_ADDRESS: temporal:7233
    TALLYLINE_PUBLIC_URL: ${TALLYLINE_PUBLIC_URL:-http://127.0.0.1:8400}
    TALLYLINE_LISTEN: 0.0.0.0:8400

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: tallyline
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    command: [postgres, -c, max_connections=300]
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, tallyline]
      interval: 2s
      retries: 30
    restart: unless-stopped

  temporal:
    image: temporalio/auto-setup:1.29.1
    environment:
      DB: postgres12
      DB_PORT: 5432
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: tallyline
      POSTGRES_PWD: ${POSTGRES_PASSWORD:?set it in .env}
      DEFAULT_NAMESPACE: tallyline
      DEFAULT_NAMESPACE_RETENTION: 168h
      TEMPORAL_VERSION_CHECK_DISABLED: "1"
    depends_on:
      postgres: { condition: service_healthy }
    restart: unless-stopped

  temporal-ui:
    image: temporalio/ui:2.34.0
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_DEFAULT_NAMESPACE: tallyline
      TEMPORAL_CSRF_COOKIE_INSECURE: "true"
    ports: ["127.0.0.1:8401:8080"]
    depends_on: [temporal]
    restart: unless-stopped

  migrate:
    <<: *tallyline
    command: [migrate]
    depends_on:
      postgres: { condition: service_healthy }

  tallyline:
    <<: *tallyline
    command: [serve]
    ports: ["127.0.0.1:8400:8400"]
    depends_on:
      migrate: { condition: service_completed_successfully }
    stop_grace_period: 45s
    restart: unless-stopped

volumes:
  postgres:
