name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Choose the toolchain
        run: rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt && rustup default 1.95
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cargo/registry
            target
          key: cargo-${{ hashFiles('Cargo.lock') }}
          restore-keys: cargo-
      - name: Let bubblewrap make its namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/setup
      - run: .ci/run

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: docker build --file deploy/Dockerfile --tag caf-orchestrator .
      - run: docker run --rm --init --cap-drop ALL caf-orchestrator demo

  # Off until the repository has the variable DEPLOY_HOST. docs/operations.md lists what it needs.
  deploy:
    if: github.event_name == 'push' && vars.DEPLOY_HOST != ''
    needs: [check, image]
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    concurrency: deploy
    steps:
      - name: Run deploy.sh on the host
        env:
          HOST: ${{ vars.DEPLOY_HOST }}
          CHECKOUT: ${{ vars.DEPLOY_PATH }}
          KNOWN_HOSTS: ${{ vars.DEPLOY_KNOWN_HOSTS }}
          KEY: ${{ secrets.DEPLOY_SSH_KEY }}
        run: |
          umask 077
          printf '%s\n' "$KEY" > key
          printf '%s\n' "$KNOWN_HOSTS" > known_hosts
          ssh -i key -o UserKnownHostsFile=known_hosts -o BatchMode=yes "$HOST" "$CHECKOUT/deploy/deploy.sh" "$GITHUB_SHA"
