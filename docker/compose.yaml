# One gateway on a durable Redis: docker compose -f docker/compose.yaml up
name: vitrine

services:
  gateway:
    build: { context: .., dockerfile: docker/Dockerfile, target: cpu }
    environment:
      VITRINE_STORE: redis://redis:6379
      VITRINE_API_KEY: ${VITRINE_API_KEY:?choose the key of the operator}
      VITRINE_PUBLIC_URL: ${VITRINE_PUBLIC_URL:-http://localhost:8080}
    ports: ["127.0.0.1:8080:8080"]
    networks: [default, store]
    volumes: ["data:/data"]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    stop_grace_period: 30s
    restart: unless-stopped
    depends_on:
      redis: { condition: service_healthy }

  redis:
    image: redis:7.4
    command: [redis-server, --appendonly, "yes", --appendfsync, always, --maxmemory-policy, noeviction]
    networks: [store]
    volumes: ["redis:/data"]
    restart: unless-stopped
    healthcheck:
      # While Redis reads its files it answers LOADING, and redis-cli still succeeds.
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 2s
      retries: 150

networks:
  store: { internal: true }

volumes:
  data:
  redis:
