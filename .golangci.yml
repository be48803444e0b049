version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    depguard:
      rules:
        server:
          files: ["**/server/**"]
          deny:
            - { pkg: vitrine/cmd, desc: imports point from cmd to server }
        runtime:
          files: ["**/runtime/**"]
          deny:
            - { pkg: vitrine/server, desc: runtime knows nothing of the server }
            - { pkg: vitrine/api, desc: runtime knows nothing of HTTP }
            - { pkg: vitrine/bandit, desc: runtime and bandit know nothing of each other }
        bandit:
          files: ["**/bandit/**"]
          deny:
            - { pkg: vitrine/server, desc: bandit knows nothing of the server }
            - { pkg: vitrine/api, desc: bandit knows nothing of HTTP }
            - { pkg: vitrine/runtime, desc: runtime and bandit know nothing of each other }
        leaves:
          files: ["**/api/**", "**/internal/**"]
          deny:
            - { pkg: vitrine/server, desc: api and internal are leaves }
            - { pkg: vitrine/runtime, desc: api and internal are leaves }
            - { pkg: vitrine/bandit, desc: api and internal are leaves }
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [vitrine/]
