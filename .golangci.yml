version: "2"

run:
  timeout: 20m

linters:
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exhaustive
    - gocritic
    - gosec
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        - (io.Closer).Close
        - (io.ReadCloser).Close
    exhaustive:
      # A switch that must cover every case says so; most here single a few out.
      explicit-exhaustive: true
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports run one way: cmd → api, worker → workflows → activities → concepts → sequencer → ledger → money.
    depguard:
      rules:
        leaves:
          files: ["**/internal/money/*", "**/internal/id/*", "**/internal/refusal/*", "**/internal/secret/*", "**/internal/database/*", "!$test"]
          deny:
            - { pkg: github.com/tallyline/tallyline, desc: a leaf package imports nothing of ours }
        ledger:
          files: ["**/ledger/*", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/jackc/pgx, github.com/tallyline/tallyline/internal/money, github.com/tallyline/tallyline/internal/database]
        sequencer:
          files: ["**/sequencer/*", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/jackc/pgx, github.com/tallyline/tallyline/ledger, github.com/tallyline/tallyline/internal/database]
        concepts:
          files: ["**/internal/**"]
          deny:
            - { pkg: go.temporal.io, desc: concepts know no Temporal }
            - { pkg: github.com/gin-gonic, desc: concepts know no HTTP framework }
            - { pkg: github.com/danielgtaylor/huma, desc: concepts know no HTTP framework }
            - { pkg: github.com/tallyline/tallyline/activities, desc: imports run one way }
            - { pkg: github.com/tallyline/tallyline/workflows, desc: imports run one way }
            - { pkg: github.com/tallyline/tallyline/worker, desc: imports run one way }
            - { pkg: github.com/tallyline/tallyline/api, desc: imports run one way }
        activities:
          files: ["**/activities/*"]
          deny:
            - { pkg: github.com/tallyline/tallyline/workflows, desc: imports run one way }
            - { pkg: github.com/tallyline/tallyline/worker, desc: imports run one way }
            - { pkg: github.com/tallyline/tallyline/api, desc: imports run one way }
        workflows:
          files: ["**/workflows/*.go", "!**/workflows/launch/*", "!$test"]
          list-mode: strict
          allow:
            - errors
            - time
            - go.temporal.io/sdk/workflow
            - go.temporal.io/sdk/temporal
            - github.com/tallyline/tallyline/activities
            - github.com/tallyline/tallyline/internal
        api:
          files: ["**/api/**"]
          deny:
            - { pkg: github.com/tallyline/tallyline/worker, desc: the API and the worker can run apart }
        worker:
          files: ["**/worker/*"]
          deny:
            - { pkg: github.com/tallyline/tallyline/api, desc: the API and the worker can run apart }
        sandbox:
          files: ["**/sandbox/**", "**/cmd/tallyline-sandbox/*"]
          list-mode: lax
          allow: [github.com/tallyline/tallyline/sandbox, github.com/tallyline/tallyline/deploy/temporal]
          deny:
            - { pkg: github.com/tallyline/tallyline, desc: the sandbox shares none of the product's rules }
        checker:
          files: ["**/test/torture/checker/*"]
          list-mode: strict
          allow: [$gostd, github.com/jackc/pgx]
        torture:
          files: ["**/test/torture/**"]
          list-mode: lax
          allow: [github.com/tallyline/tallyline/sandbox, github.com/tallyline/tallyline/test/harness, github.com/tallyline/tallyline/test/torture]
          deny:
            - { pkg: github.com/tallyline/tallyline, desc: the torture run knows the product only from outside }
        product:
          files: ["$all", "!**/sandbox/**", "!**/cmd/tallyline-sandbox/*", "!**/test/**", "!$test"]
          deny:
            - { pkg: github.com/tallyline/tallyline/sandbox, desc: the product contains no sandbox }
        temporal-server:
          files: ["$all", "!**/sandbox/temporalserver/*", "!**/cmd/tallyline-sandbox/*"]
          deny:
            - { pkg: go.temporal.io/server, desc: it takes minutes to compile; start tallyline-sandbox instead }
            - { pkg: github.com/tallyline/tallyline/sandbox/temporalserver, desc: it links the Temporal server }
  exclusions:
    presets: [std-error-handling]
    rules:
      # The sandbox and the tests run programs and open files that their own user named.
      - path: ^(sandbox|test)/|_test\.go$
        linters: [gosec]
        text: G(117|204|304|404|702|703|704)

formatters:
  enable: [gofumpt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/tallyline/tallyline]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
