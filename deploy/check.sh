#!/usr/bin/env bash
# Checks the deployment files with no Docker engine.
# Needs shellcheck, actionlint, hadolint, systemd-analyze, apparmor_parser, python3 with libseccomp, and docker-compose
# or Docker's compose plug-in.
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

python3 check-seccomp.py seccomp.json

parse=(apparmor_parser --skip-kernel-load --skip-cache --quiet)
"${parse[@]}" caf-container.apparmor
if apparmor_parser --version | grep -q 'version 3\.'; then
    echo "AppArmor 3 knows no userns rule, so caf.apparmor is checked without it." >&2
    sed 's,abi/4.0,abi/3.0,; /userns,/d' caf.apparmor | "${parse[@]}"
else
    "${parse[@]}" caf.apparmor
fi

# It wants the program to exist, and only warns of a key that it does not know.
sed 's,/usr/local/bin/caf,/bin/true,' caf.service > "$scratch/caf.service"
if ! complaints=$(systemd-analyze verify "$scratch/caf.service" 2>&1) || [ -n "$complaints" ]; then
    echo "$complaints" >&2
    exit 1
fi
echo "The deployment files pass."
