# Build from the repository's root: docker build -f deploy/Dockerfile -t caf-orchestrator .
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/src/target \
    cargo install --locked --path apps/caf --root /usr/local

# Agents and checks use this image's tools. For a project that needs more than Node.js, add its toolchain below.
FROM node:22-bookworm-slim
ARG CLAUDE_VERSION=2.1.358
ARG CODEX_VERSION=0.177.4
# Debian drops a package's old versions, so they cannot be pinned.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap ca-certificates curl git git-lfs openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    && npm install -g "@anthropic-ai/claude-code@${CLAUDE_VERSION}" "@openai/codex@${CODEX_VERSION}" pnpm@10 \
    && npm cache clean --force \
    && useradd --uid 10001 --create-home caf \
    && install -d -o caf -g caf -m 700 /var/lib/caf /var/lib/caf/data /var/lib/caf/work
COPY --from=build /usr/local/bin/caf /usr/local/bin/caf

USER 10001
WORKDIR /var/lib/caf
VOLUME ["/var/lib/caf/data", "/var/lib/caf/work"]
ENV LOG_FORMAT=json
EXPOSE 3000
HEALTHCHECK CMD ["curl", "-fsS", "--noproxy", "*", "http://127.0.0.1:3000/health"]
ENTRYPOINT ["caf"]
CMD ["up"]
