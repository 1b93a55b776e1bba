# Copy this file to caf.config.yaml and fill in `projects`. Credentials go in .env.
# Every other value shown is the default, and may be left out. Keys that have no default are commented out.
# Relative paths start at this file's folder. docs/configuration.md explains each key.

projects:
  shop:
    ticketPrefix: SHOP # Linear's SHOP-7 and this repository's issue #7 are both ticket SHOP-7
    repoCloneUrl: https://github.com/acme/shop.git
    baseBranch: main
    workspaceDir: /tmp/caf-orchestrator/workspace/shop # an absolute path, not shared with another project
    passEnv: [] # variables for this project's agents, hook and checks
    allowHosts: [] # hosts that they may reach, beside those in sandbox.allowHosts
    hooks:
      # setup: pnpm install --frozen-lockfile # if unset, CAF works it out from the base branch; "" means none
      setupInputs: [] # globs of the files that it depends on. With any, its whole result is reused until one changes
      setupEnv: [] # variables that only the set-up command gets, such as a registry token
    verify: # CAF works out an unset list from the base branch; [] means none
      # checks: [pnpm lint, pnpm test] # commands that every change must pass
      # reports: ["**/build/test-results/**/*.xml"] # JUnit XML files that a check writes
      # testRunners: [vitest, cargo] # runners for the tests that a spec names; or set testCommand instead
      # testCommand: bundle exec rspec {file} -e {name}
      timeoutMs: 900000
    # These override the top-level keys of the same name.
    agents:
      # runner: claude
      runners:
        # caf-reviewer: claude
      modelOverrides:
        # caf-backend: claude-opus-5
    orchestration:
      # maxOrchestrationRetries: 4
    github:
      # specGateLabel: needs-spec
    gitlab:
      # specGateLabel: needs-spec
    linear:
      # specGateLabel: needs-spec
    jira:
      # specGateLabel: needs-spec

server:
  host: 0.0.0.0
  port: 3000

github:
  apiUrl: https://api.github.com # Enterprise Server: https://HOST/api/v3
  readyLabel: ready-for-ai
  labels: # show the run's state on the issue, one label at a time
    # inProgress: caf-working
    # needsPerson: caf-needs-you
    # inReview: caf-in-review
  specGateLabel: spec-approval
  deliveryDedupeTtlSeconds: 86400

gitlab: # for the projects whose repoCloneUrl is on its host
  apiUrl: https://gitlab.com/api/v4 # self-managed: https://HOST/api/v4
  readyLabel: ready-for-ai
  labels:
    # inProgress: caf-working
    # needsPerson: caf-needs-you
    # inReview: caf-in-review
  specGateLabel: spec-approval
  deliveryDedupeTtlSeconds: 86400

linear:
  # Linear is off until one of these keys names the workflow state that starts a ticket. A name applies to every team.
  # readyState: Ready for AI
  # readyStateId: 3f2b8c1e-7a4d-4e9b-b6c5-0d1e2f3a4b5c
  states: # where CAF moves the ticket, by name
    # inProgress: In Progress
    # needsPerson: Needs Input
    # inReview: In Review
  apiUrl: https://api.linear.app/graphql
  specGateLabel: spec-approval
  webhookTimestampToleranceMs: 60000
  deliveryDedupeTtlSeconds: 86400

jira:
  # Jira is off until siteUrl is set.
  # siteUrl: https://acme.atlassian.net
  # apiUrl: https://api.atlassian.com/ex/jira/CLOUD_ID # for a token with scopes
  readyStatus: Ready for AI
  states: # where CAF moves the ticket, by name
    # inProgress: In Progress
    # needsPerson: Needs Input
    # inReview: In Review
  specGateLabel: spec-approval
  deliveryDedupeTtlSeconds: 86400

polling:
  intervalMs: 60000 # 0 turns polling off, leaving only webhooks

budget:
  perTicketUsd: 50
  perDayUsd: 200
  prices: # dollars per million tokens, for a model that CAF does not know
    # vendor/model: {input: 3, cachedInput: 0.3, output: 15}

claude:
  command: claude
  agentTimeoutMs: 1800000

codex: # for the agents whose runner is codex
  command: codex
  baseUrl: https://api.openai.com/v1
  model: gpt-6.3-astra # needs an entry in budget.prices

agents:
  runner: claude # or codex
  runners: # for single agents
    # caf-reviewer: claude
  passEnv: [] # variables for every project's agents, hooks and checks
  qa:
    maxRetries: 1
  reviewer:
    maxRetries: 1
    besideValidator: true # the built-in reviewer does not wait for the validator
  validator:
    restrictBash: true
    allowedCommands:
      - pnpm run *
      - pnpm test
      - pnpm test *
      - pnpm --filter * run *
      - pnpm --filter * test
      - pnpm --filter * test *
      - npm run *
      - npm test
      - npm test *
  modelOverrides: # each model for claude must be in openai.allowedModels
    # caf-planner: claude-opus-5

openai: # any endpoint that speaks Anthropic's API
  useOpenai: false
  baseUrl: https://openrouter.ai/api
  # defaultModel: claude-opus-5
  allowedModels: []

orchestration:
  maxOrchestrationRetries: 2

sandbox:
  mode: enforce # or off
  readPaths: []
  writePaths: []
  network: allowlist # or open
  allowHosts: [] # host, "*.host" or host:port, such as 127.0.0.1:5432. Package sources need no entry
  limits: # for each agent or command. The default is a share of the machine
    # memoryMb: 8192
    # processes: 4096
    # diskMb: 20480

git:
  authorName: CAF Orchestrator
  authorEmail: caf@noreply.invalid
  commitMessage: "{key}: {summary}" # the subject. Also {title}
  signOff: false
  # signingKeyFile: ~/.ssh/caf_signing # an SSH private key with no passphrase

pullRequest:
  title: "{key}: {title}" # also {summary}

workspace:
  dir: /tmp/caf-orchestrator/workspace
  mode: ephemeral # persistent keeps ignored files, such as node_modules, between runs

db:
  path: ./data/caf-dashboard.sqlite

store:
  engine: sqlite # or redis, for workers on several machines

retention:
  days: 30
  # historyDays: 365

queue:
  workerConcurrency: 1
  jobAttempts: 3
  backoffDelayMs: 10000
  leaseMs: 30000
  jobTtlSeconds: 86400 # accepted, and has no effect
  maxJobsRetained: 100 # accepted, and has no effect

telegram:
  apiUrl: https://api.telegram.org

followUp:
  maxRunsPerDay: 10
  maxCiFixes: 2 # red builds that CAF tries to fix, per pull request
  resolveConflicts: false # merge the base branch in when a pull request conflicts with it

dashboard: # see docs/dashboard.md
  enabled: false
  # basicAuthUser: admin
