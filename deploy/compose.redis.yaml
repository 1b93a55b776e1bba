# One server and several workers that share nothing but Redis. Beside this file, put a caf.config.yaml with
# `store: {engine: redis}` and a .env with REDIS_PASSWORD, such as the output of `openssl rand -hex 24`.
name: caf

x-caf: &caf
  image: caf-orchestrator
  env_file: .env
  environment:
    REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379
  depends_on:
    redis:
      condition: service_healthy
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  pids_limit: 16384
  logging:
    driver: local

x-config: &config
  type: bind
  source: ./caf.config.yaml
  target: /var/lib/caf/caf.config.yaml
  read_only: true
  bind:
    create_host_path: false

services:
  caf:
    <<: *caf
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [serve]
    ports:
      - 127.0.0.1:3000:3000
    volumes:
      - *config
      - data:/var/lib/caf/data # the whole history; Redis keeps only its latest part

  # Each gets nameless volumes of its own from the image, for its checkouts and its copy of the history.
  worker:
    <<: *caf
    pull_policy: never
    command: [worker]
    security_opt:
      - no-new-privileges:true
      # Bubblewrap needs these three. docs/operations.md says what each loosens.
      - seccomp=./seccomp.json
      - apparmor=caf-container
      - systempaths=unconfined
    volumes:
      - *config
    healthcheck:
      disable: true # it has no port
    deploy:
      replicas: ${CAF_WORKERS:-2}

  redis:
    image: redis:7.4-alpine
    command: [--requirepass, "${REDIS_PASSWORD}", --appendonly, "yes", --appendfsync, always, --maxmemory-policy, noeviction]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
    volumes:
      - redis:/data # the tickets: back this up
    restart: unless-stopped

volumes:
  data:
  redis:
