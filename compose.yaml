# Two replicas on PostgreSQL, behind Envoy. See docs/deployment.md.
name: atende

x-image: &image
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  envoy:
    <<: *image
    entrypoint: [sh, -c]
    command:
      - >-
        atende envoy-config edge --host 0.0.0.0 --replica atende:50051 &&
        cd edge && exec envoy --config-path envoy.yaml --disable-hot-restart --log-level warn
    ports: ["127.0.0.1:8080:8080"]  # It has no TLS, so only a proxy on this machine may reach it.
    depends_on: [atende]

  atende:
    <<: *image
    command: [serve, --grpc-only, --host, 0.0.0.0, --port, "50051"]
    deploy: {replicas: 2}
    stop_grace_period: 45s
    environment:
      ATENDE_DATABASE_URL: postgresql://atende@postgres/atende
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it to a long random text}
      ATENDE_ADMIN_TOKEN: ${ATENDE_ADMIN_TOKEN:?set it to a long random text}
      ATENDE_SECRET_KEY: ${ATENDE_SECRET_KEY:?set it to a long random text}
      ATENDE_PUBLIC_URL: ${ATENDE_PUBLIC_URL:?set it to the address that callers use}
      # Passed on if set.
      ATENDE_MODEL:
      ATENDE_MODEL_BASE_URL:
      ATENDE_MODEL_EFFORT:
      ATENDE_SMTP_URL:
      ATENDE_MAIL_FROM:
      ANTHROPIC_API_KEY:
      DEEPSEEK_API_KEY:
      GEMINI_API_KEY:
      OPENAI_API_KEY:
      OPENROUTER_API_KEY:
      XAI_API_KEY:
    volumes: ["models:/models", "backups:/backups"]
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: atende
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to a long random text}
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      # Over TCP, which the image's first, temporary server does not listen on.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, atende]
      interval: 2s
      retries: 30

volumes:
  backups:
  models:
  postgres:
