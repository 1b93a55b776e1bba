#!/usr/bin/env bash
# Checks the deployment files with no Docker engine.
# Needs shellcheck, actionlint, hadolint, systemd-analyze, and docker-compose or Docker's compose plug-in.
set -euo pipefail
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

shellcheck ./*.sh
actionlint ../.github/workflows/*.yml
hadolint Dockerfile

compose=(docker compose)
if command -v docker-compose > /dev/null; then compose=(docker-compose); fi
echo REDIS_PASSWORD=made-up > "$scratch/.env"
for file in compose*.yaml; do
    "${compose[@]}" --project-directory "$scratch" --file "$file" config --quiet
done

# It wants the program to exist, and only warns of a key that it does not know.
sed 's,/usr/local/bin/caf,/bin/true,' caf.service > "$scratch/caf.service"
if ! complaints=$(systemd-analyze verify "$scratch/caf.service" 2>&1) || [ -n "$complaints" ]; then
    echo "$complaints" >&2
    exit 1
fi
echo "The deployment files pass."
