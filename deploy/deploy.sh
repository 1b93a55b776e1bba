#!/usr/bin/env bash
# Brings this checkout up to date, rebuilds the image and restarts the containers. Runs that are under way go on.
# Usage: deploy/deploy.sh [REVISION]    The default is origin/main; name an older one to go back.
# For Redis and several workers, put COMPOSE_FILE=compose.redis.yaml in deploy/.env.
set -euo pipefail

# A function, since the checkout may replace this file while it runs.
deploy() {
    cd "$(dirname "$0")"
    exec 9< .
    flock --nonblock 9 || { echo "Another deploy is running." >&2; exit 1; }
    for file in caf.config.yaml .env; do
        [ -f "$file" ] || { echo "$PWD/$file is missing: see docs/operations.md." >&2; exit 1; }
    done

    echo "Leaving $(git rev-parse --short HEAD)."
    git fetch --quiet origin
    git switch --quiet --detach -- "${1:-origin/main}"
    # The old containers run on if this fails.
    docker compose build
    docker compose up --detach --remove-orphans
    docker compose exec -T caf curl -fsS --noproxy '*' --retry 30 --retry-delay 2 --retry-connrefused \
        http://127.0.0.1:3000/health
    echo
    # The doctor tries the sandbox, which works only in a container that runs agents.
    runner=$(docker compose config --services | grep -x worker || echo caf)
    docker compose exec -T "$runner" caf doctor
    echo "Deployed $(git rev-parse --short HEAD)."
    exit
}

deploy "$@"
