VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
# Arguments of go test, as in: make test ARGS='-run Failover -v ./e2e'
ARGS ?= ./...

LINT_VERSION := v2.15.0
LINT := bin/golangci-lint-$(LINT_VERSION)/golangci-lint

.PHONY: build test lint demo

build:
	CGO_ENABLED=0 go build -trimpath -ldflags '-X steward/internal/cli.version=$(VERSION)' -o bin/stewardd ./cmd/stewardd

test:
	scripts/test $(ARGS)

lint: $(LINT)
	$(LINT) run ./...

$(LINT):
	GOBIN="$$PWD/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

demo: build
	scripts/setup demo
	CGO_ENABLED=0 go build -trimpath -o bin/demo ./testenv/demo
	@scripts/as-root "boot three hosts in private namespaces" env STEWARD_TEST_BINARY=bin/stewardd bin/demo
