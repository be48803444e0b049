# Needs Go, a C compiler, and Python with pip. `make test` installs what else it needs.

# Without this tag, the AVIF decoder would load any libavif that the system happens to have.
export GOFLAGS += -tags=nodynamic
export ORT_DISABLE_TELEMETRY = 1

PYTHON = go run -C exporter ./python
TARGET = vitrine-$(shell go env GOOS)-$(shell go env GOARCH)

.PHONY: build run test lint lint-docker conformance race fuzz vulncheck bench install dist generate vam-starter conna-demo clean

build: ## bin/vitrine, and ONNX Runtime in the user's cache
	go build -o bin/vitrine ./cmd/vitrine
	bin/vitrine setup

run: build ## the demo
	bin/vitrine demo

test: ## every test, on a real Redis, ONNX Runtime, PyTorch and browser
	.ci/install redis-server chromium curl jq
	$(PYTHON) -m pytest -q
	go test -timeout 20m ./...

lint: lint-docker ## needs golangci-lint
	golangci-lint run
	$(PYTHON) -m ruff check ..
	$(PYTHON) -m ruff format --check ..
	$(PYTHON) -m mypy

lint-docker: ## needs hadolint, docker-compose and promtool, and no Docker engine
	hadolint docker/Dockerfile
	VITRINE_API_KEY=any docker-compose -f docker/compose.yaml config -q
	promtool check rules docker/alerts.yaml
	promtool test rules docker/alerts_test.yaml

conformance: build ## Schemathesis against the OpenAPI file
	.ci/conformance

race:
	go test -race -timeout 60m ./...

FUZZTIME = 30s
fuzz: ## each fuzz target in turn
	grep -rEo --include='*_test.go' '^func Fuzz\w+' . | while IFS=': ' read -r file _ target; do \
		go test "$$(dirname "$$file")" -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) || exit; done

vulncheck: ## the database comes as a Go module, so this works wherever modules can be fetched
	db=$$(go mod download -json golang.org/x/vulndb@latest | jq -er .Dir) && \
		go run golang.org/x/vuln/cmd/govulncheck@v1.10.0 -db "file://$$db/data/osv" ./...

bench: build ## each path over HTTP beside its baseline; see docs/performance.md
	.ci/install redis-server
	go run ./bench/gateway $(BENCH)

PREFIX = /opt/vitrine
install: ## the program, ONNX Runtime and the licences of what they hold, in PREFIX
	go build -trimpath -ldflags '-s -w' -o "$(PREFIX)/bin/vitrine" ./cmd/vitrine
	"$(PREFIX)/bin/vitrine" setup --into "$(PREFIX)/lib"
	.ci/licences "$(PREFIX)/licences"

dist: ## an archive that runs with no toolchain
	rm -rf dist/$(TARGET)
	$(MAKE) install PREFIX=dist/$(TARGET)
	cp -R README.md docs dist/$(TARGET)
	mkdir dist/$(TARGET)/api && cp api/openapi.yaml dist/$(TARGET)/api
	tar -C dist -czf dist/$(TARGET).tar.gz $(TARGET)

generate: ## the API's types, from openapi.yaml
	go generate ./api

vam-starter: build ## rebuilds models/vam-starter
	go run ./models/buildvam

conna-demo: build ## rebuilds models/conna-demo
	go run ./server/demo/shop/shoplog --out .tools/shop --clicks 50000
	bin/vitrine train conna --log .tools/shop/log.jsonl --catalog .tools/shop/catalogue.jsonl --dim 48 --epochs 6 --out models/conna-demo

clean:
	rm -rf bin dist .tools
