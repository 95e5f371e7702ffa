# Temporal on PostgreSQL, its UI, and one worker. Every port is on loopback. See docs/guides/deployment.md.
name: loopfuse

x-database-password: &database-password ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD to a password of your choice}

services:
  postgres:
    image: postgres:16
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: *database-password
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, temporal]
      interval: 2s
      retries: 30
    restart: unless-stopped

  schema:
    image: temporalio/admin-tools:1.31.0
    entrypoint: [sh, /deploy/schema.sh]
    environment:
      PGPASSWORD: *database-password
    volumes:
      - ./deploy:/deploy:ro
    depends_on:
      postgres: { condition: service_healthy }

  temporal:
    image: temporalio/server:1.31.0
    environment:
      DB: postgres12
      DB_PORT: 5432
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      # Temporal would paste POSTGRES_PWD into YAML and a URL, which breaks on quotes and spaces. Its driver reads this.
      PGPASSWORD: *database-password
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /deploy/dynamic-config.yaml
    volumes:
      - ./deploy:/deploy:ro
    ports:
      - 127.0.0.1:7233:7233
    depends_on:
      schema: { condition: service_completed_successfully }
    restart: unless-stopped

  namespace:
    image: temporalio/admin-tools:1.31.0
    entrypoint: [sh, /deploy/namespace.sh]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    volumes:
      - ./deploy:/deploy:ro
    depends_on: [temporal]

  ui:
    image: temporalio/ui:2.49.1
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports:
      - 127.0.0.1:8233:8080
    depends_on: [temporal]
    restart: unless-stopped

  worker:
    # The Dockerfile's command has --outage 1h, so runs wait for a provider that is down.
    build: .
    init: true
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      # The worker says which of these its agents need.
      ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:-}
      OPENAI_API_KEY: ${OPENAI_API_KEY:-}
      GOOGLE_GENERATIVE_AI_API_KEY: ${GOOGLE_GENERATIVE_AI_API_KEY:-}
    ports:
      - 127.0.0.1:9464:9464
    # A call that is killed must be charged in full, so a deploy waits for it.
    stop_grace_period: 10m
    depends_on:
      namespace: { condition: service_completed_successfully }
    restart: unless-stopped

volumes:
  postgres:
