# Put POSTGRES_PASSWORD, VALKEY_PASSWORD and SPLITDECK_SECRET_KEY in .env, each from `openssl rand -hex 32`.
name: splitdeck

x-splitdeck: &splitdeck
  build: {context: ../.., dockerfile: deploy/compose/Dockerfile}
  init: true
  restart: always
  environment:
    DATABASE_URL: postgresql://splitdeck:${POSTGRES_PASSWORD:?}@postgres/splitdeck
    REDIS_URL: redis://:${VALKEY_PASSWORD:?}@valkey/0
    SPLITDECK_SECRET_KEY: ${SPLITDECK_SECRET_KEY:?}
    SPLITDECK_PUBLIC_URL: ${SPLITDECK_PUBLIC_URL:-http://localhost:8000}
    SPLITDECK_TRUSTED_PROXIES: ${SPLITDECK_TRUSTED_PROXIES:-}
  volumes: [inbox:/inbox]
  depends_on:
    postgres: {condition: service_healthy}
    valkey: {condition: service_started}
  logging: {driver: local}  # which rotates

services:
  web:
    <<: *splitdeck
    command: [web, --host, 0.0.0.0]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8000/health')"]
      start_period: 60s
  worker:
    <<: *splitdeck
    command: [worker]
    deploy: {replicas: 2}
  coordinator:
    <<: *splitdeck
    command: [coordinator]
    deploy: {replicas: 2}
  postgres:
    image: postgres:18
    restart: always
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: splitdeck
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: [postgres:/var/lib/postgresql]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, splitdeck]
      interval: 2s
      retries: 60
  valkey:
    image: valkey/valkey:9
    restart: always
    command: [valkey-server, --save, "", --requirepass, "${VALKEY_PASSWORD:?}"]

volumes:
  inbox:
  postgres:
