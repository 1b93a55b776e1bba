# List the recipes.
default:
    @just --list

# Run a sample ticket with scripted agents.
demo:
    cargo run --bin caf -- demo

# Install what the tests need, and run them.
test *arguments:
    .ci/test {{ arguments }}

# Formatting, lints, docs and tests, as CI runs them.
ci:
    .ci/run

# Accept what the snapshot tests print now. Read the diff before committing it.
snapshots:
    INSTA_UPDATE=always .ci/test

# Measure the release build beside the baseline in this folder. Needs wrk; docs/performance.md lists the parts.
bench baseline released *parts:
    .ci/setup
    cargo bench --bench paths -- {{ quote(absolute_path(baseline)) }} {{ quote(absolute_path(released)) }} {{ parts }}

# Tickets of every kind under 1,002 kills and freezes, over the three back ends. CHAOS_SEED picks the seed.
chaos:
    .ci/test --test e2e -- --ignored --nocapture --test-threads=1 chaos::full

# Fuzz each reader and decoder for this long, on one core. Needs a C++ compiler.
fuzz seconds="60" *targets:
    fuzz/run {{ seconds }} {{ targets }}

# Lint the deployment files. deploy/check.sh lists what it needs.
check-deploy:
    deploy/check.sh

# Build each cargo feature alone.
check-features:
    deploy/check-features.sh

# Install from a git URL and from the packages, and run what was installed.
check-install:
    deploy/check-install.sh
