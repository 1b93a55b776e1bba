#!/usr/bin/env bash
# Installs the committed caf in both ways that users do, deletes the sources, and runs `caf demo` and `caf up`.
# Usage: deploy/check-install.sh [git] [package]
set -euo pipefail

root=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
export CARGO_TARGET_DIR=$root/target/install CARGO_PROFILE_DEV_DEBUG=false
scratch=$(mktemp -d)
source=$scratch/caf-install-check
service=
trap '[ -z "$service" ] || kill "$service"; rm -rf "$scratch"' EXIT

from_git() {
    cargo install --debug --locked --root "$1" --git "file://$source" caf-orchestrator
    rm -rf "${CARGO_HOME:-$HOME/.cargo}"/git/{db,checkouts}/caf-install-check-*
}

# The packages name each other by version, as on a registry, so each is patched to its unpacked copy.
from_package() {
    local crate name patches=()
    (cd "$source" && cargo package --workspace --exclude caf-fixtures --no-verify --target-dir "$source/target")
    for crate in "$source"/target/package/*.crate; do
        name=$(basename "${crate%-*}")
        mkdir -p "$scratch/crates/$name"
        tar -xzf "$crate" -C "$scratch/crates/$name" --strip-components 1
        [ "$name" = caf-orchestrator ] || patches+=(--config "patch.crates-io.$name.path='$scratch/crates/$name'")
    done
    cargo install --debug --locked --root "$1" --path "$scratch/crates/caf-orchestrator" "${patches[@]}"
}

try() {
    local caf=$1/bin/caf port
    mkdir "$1/elsewhere" && cd "$1/elsewhere"
    "$caf" --version
    "$caf" demo | grep 'AC-1'

    # It gets no ticket and does not poll, so it calls no service and starts no agent.
    port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
    cat > caf.config.yaml <<CONFIG
server: {host: 127.0.0.1, port: $port}
polling: {intervalMs: 0}
github: {apiUrl: "http://127.0.0.1:$port/no-github"}
claude: {command: "false"}
workspace: {dir: work}
dashboard: {enabled: true, basicAuthUser: admin}
projects:
  shop: {ticketPrefix: SHOP, repoCloneUrl: $PWD/acme/shop.git, baseBranch: main, workspaceDir: $PWD/work/shop}
CONFIG
    env -i PATH="$PATH" HOME="$PWD/home" GITHUB_TOKEN=made-up-token ANTHROPIC_API_KEY=made-up-key \
        DASHBOARD_BASIC_AUTH_PASSWORD=made-up-password "$caf" up &
    service=$!
    for path in health dashboard/login; do
        curl -fsS -o /dev/null --noproxy '*' --retry 60 --retry-delay 1 --retry-connrefused "http://127.0.0.1:$port/$path"
    done
    kill "$service" && wait "$service"
    service=
    cd "$root"
}

[ $# -gt 0 ] || set -- git package
for way in "$@"; do
    git init -q "$source"
    git -C "$source" pull -q --update-shallow "$root" HEAD
    # Only the dependencies may be reused: cargo takes a package that it did not get by path to be unchanged.
    rm -rf "$CARGO_TARGET_DIR"/debug/.fingerprint/caf-*
    "from_$way" "$scratch/$way"
    rm -rf "$source" "$scratch/crates"
    try "$scratch/$way"
    echo "Installed from $way: works"
done
