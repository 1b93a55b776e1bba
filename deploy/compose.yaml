# CAF in one container. Put caf.config.yaml and .env beside this file; docs/operations.md has the rest.
name: caf

services:
  caf:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    image: caf-orchestrator
    env_file: .env
    ports:
      - 127.0.0.1:3000:3000 # for a reverse proxy or tunnel on this host
    volumes:
      - type: bind
        source: ./caf.config.yaml
        target: /var/lib/caf/caf.config.yaml
        read_only: true
        bind:
          create_host_path: false
      - data:/var/lib/caf/data # back this up
      - work:/var/lib/caf/work # can be rebuilt; holds each project's workspaceDir
    init: true
    restart: unless-stopped
    stop_grace_period: 30s
    cap_drop: [ALL]
    security_opt:
      - no-new-privileges:true
      # Bubblewrap needs these three. docs/operations.md says what each loosens.
      - seccomp=./seccomp.json
      - apparmor=caf-container
      - systempaths=unconfined
    pids_limit: 16384
    logging:
      driver: local

volumes:
  data:
  work:
