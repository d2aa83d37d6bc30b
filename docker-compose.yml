# A team's server. docs/deployment.md says what to set.
x-pamqa: &pamqa
  build: .
  restart: unless-stopped
  environment:
    DATABASE_URL: postgres://pamqa@db/pamqa
    PGPASSWORD: ${POSTGRES_PASSWORD:?Choose a database password}
    REDIS_URL: redis://redis:6379/0
    PAMQA_URL: ${PAMQA_URL:-http://localhost:8000}
    PAMQA_AUDIO_ROOTS: /audio
  volumes:
    - data:/data
    - ${PAMQA_AUDIO:?Name the folder that holds the recordings}:/audio:ro
  depends_on:
    db: { condition: service_healthy }
    redis: { condition: service_healthy }

services:
  web:
    <<: *pamqa
    command: serve --host 0.0.0.0 --no-worker
    ports: ["127.0.0.1:8000:8000"]
  worker:
    <<: *pamqa
    command: worker
  db:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: pamqa
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Choose a database password}
    volumes: ["db:/var/lib/postgresql/data"]
    healthcheck: { test: pg_isready -h 127.0.0.1 -U pamqa, interval: 5s, retries: 20 }
  redis:
    image: redis:7
    restart: unless-stopped
    healthcheck: { test: redis-cli ping, interval: 5s, retries: 20 }

volumes:
  data:
  db:
