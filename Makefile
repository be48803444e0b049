# Needs Go, a C compiler, and Python with pip. `make test` installs what else it needs.

# Without this tag, the AVIF decoder would load any libavif that the system happens to have.
export GOFLAGS += -tags=nodynamic
export ORT_DISABLE_TELEMETRY = 1

PYTHON = go run -C exporter ./python
TARGET = vitrine-$(shell go env GOOS)-$(shell go env GOARCH)

.PHONY: build run test lint race fuzz vulncheck bench dist generate vam-starter conna-demo clean

build: ## bin/vitrine, and ONNX Runtime in the user's cache
	go build -o bin/vitrine ./cmd/vitrine
	bin/vitrine setup

run: build ## the demo
	bin/vitrine demo

test: ## every test, on a real Redis, ONNX Runtime, PyTorch and browser
	.ci/install redis-server chromium curl jq
	$(PYTHON) -m pytest -q
	go test -timeout 20m ./...

lint: ## needs golangci-lint
	golangci-lint run
	$(PYTHON) -m ruff check ..
	$(PYTHON) -m ruff format --check ..
	$(PYTHON) -m mypy

race:
	go test -race -timeout 60m ./...

FUZZTIME = 30s
fuzz: ## each fuzz target in turn
	grep -rEo --include='*_test.go' '^func Fuzz\w+' . | while IFS=': ' read -r file _ target; do \
		go test "$$(dirname "$$file")" -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) || exit; done

vulncheck: ## needs to reach the Go vulnerability database
	go run golang.org/x/vuln/cmd/govulncheck@v1.10.0 ./...

bench: build ## each path over HTTP beside its baseline; see docs/performance.md
	.ci/install redis-server
	go run ./bench/gateway $(BENCH)

dist: ## an archive that runs with no toolchain
	rm -rf dist/$(TARGET)
	go build -trimpath -ldflags '-s -w' -o dist/$(TARGET)/bin/vitrine ./cmd/vitrine
	dist/$(TARGET)/bin/vitrine setup --into dist/$(TARGET)/lib
	cp -R README.md docs dist/$(TARGET)
	tar -C dist -czf dist/$(TARGET).tar.gz $(TARGET)

generate: ## the API's types, from openapi.yaml
	go generate ./api

vam-starter: build ## rebuilds models/vam-starter
	go run ./models/buildvam

conna-demo: build ## rebuilds models/conna-demo
	go run ./server/demo/shop/shoplog --out .tools/shop --clicks 50000
	bin/vitrine train conna --log .tools/shop/log.jsonl --catalog .tools/shop/catalogue.jsonl --out models/conna-demo

clean:
	rm -rf bin dist .tools
