version: "2"
run:
  build-tags: [live]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errname
    - errorlint
    - gocritic
    - gosec
    - misspell
    - modernize
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    gosec:
      excludes:
        # Specs hold int, and each number's range is validated before it is narrowed for the wire.
        - G115
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      # ST1003 would rename eflo.IpAllocationPolicy, which is spelt as Alibaba spells it.
      checks: [all, -ST1003]
  exclusions:
    rules:
      # Tests hold made-up keys, and read their own files.
      - path: _test\.go
        linters: [gosec]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
