# Until there is a tag, the number of commits makes versions rise, as package managers need.
VERSION ?= $(shell git describe --tags --dirty 2>/dev/null || git describe --always --dirty 2>/dev/null | sed "s/^/0.0.$$(git rev-list --count HEAD 2>/dev/null)-g/" | grep . || echo 0.0.0)
# Read once, so that all of one run has one version.
VERSION := $(VERSION)
# Further arguments for test, test-distros, sim, chaos, bench and scale, as in: make test ARGS='-run Failover -v ./e2e'
ARGS ?=
# Where make install puts steward.
PREFIX ?= /usr/local
DESTDIR ?=
# What make package makes, and where.
ARCHES ?= amd64 arm64
FORMATS ?= deb rpm tar
# Bare binaries are made for these.
SYSTEMS ?= linux darwin windows
DIST ?= dist

LINT_VERSION := v2.15.0
LINT := bin/golangci-lint-$(LINT_VERSION)/golangci-lint
NFPM_VERSION := v2.47.0
NFPM := bin/nfpm-$(NFPM_VERSION)/nfpm

GO_BUILD := CGO_ENABLED=0 go build -trimpath
BUILD_STEWARDD = $(GO_BUILD) -ldflags '-X steward/internal/cli.version=$(VERSION)'
# The stewardd that runs here, and writes the man page and the completions.
STEWARDD ?= bin/stewardd
# The stewardd that is packaged for an architecture, which is %.
PACKAGED ?= bin/linux-%/stewardd

.PHONY: build install uninstall package test test-raced-packages test-raced-stories test-distros lint sim chaos bench scale demo FORCE

build: bin/stewardd

bin/stewardd: FORCE
	$(BUILD_STEWARDD) -o $@ ./cmd/stewardd

# The folder is SYSTEM-ARCH.
.PRECIOUS: bin/%/stewardd
bin/%/stewardd: FORCE
	GOOS=$(firstword $(subst -, ,$*)) GOARCH=$(lastword $(subst -, ,$*)) $(BUILD_STEWARDD) -o $@ ./cmd/stewardd

install: $(STEWARDD)
	@PREFIX='$(PREFIX)' DESTDIR='$(DESTDIR)' scripts/install install '$(STEWARDD)'

uninstall:
	@PREFIX='$(PREFIX)' DESTDIR='$(DESTDIR)' scripts/install uninstall

package: $(ARCHES:%=package-%) $(foreach system,$(SYSTEMS),$(ARCHES:%=bare-$(system)-%))
	cd '$(DIST)' && sha256sum steward* >SHA256SUMS

bare-%: bin/%/stewardd FORCE
	install -D '$<' '$(DIST)/stewardd-$*$(if $(findstring windows,$*),.exe)'

package-%: $(PACKAGED) $(STEWARDD) $(NFPM) FORCE
	NFPM=$(NFPM) scripts/package '$(DIST)' '$(VERSION)' $* '$<' '$(STEWARDD)' $(FORMATS)

# The race detector would slow these packages' long computations tenfold, and the stories on real hosts by half.
UNRACED := ./e2e ./manifest/... ./planner/... ./internal/cli ./internal/leader ./internal/outcome ./internal/record/... ./internal/sim/...
# These stories are told again with it. Between them, they have each of stewardd's goroutines at work.
RACED_STORIES := TestChaos TestPushAddsEditsMovesAndRemoves TestStatusPage TestMetrics TestShutdownLosesNoRequest \
	TestOneMachineGrowsToThreeAndReplacesServers TestArtifactsAreReleasedAndBadOnesTouchNothing TestRekeyRestartsNothingAndRunsNoJob

test: build $(NFPM)
ifdef ARGS
	scripts/test $(ARGS)
else
	RACE=false CGO_ENABLED=0 GOFLAGS=-trimpath scripts/test -parallel=6 $(UNRACED)
	$(MAKE) --jobs=2 --keep-going --no-print-directory test-raced-packages test-raced-stories
endif

# Both of these mostly wait, so they run side by side.
test-raced-packages:
	scripts/test -p=3 $$(go list ./... | grep -vxF "$$(go list $(UNRACED))")

test-raced-stories:
	scripts/test ./e2e -run "^($$(echo $(RACED_STORIES) | tr ' ' '|'))$$"

test-distros: build
	scripts/test-distros $(ARGS)

lint: $(LINT)
	$(LINT) run ./...
	go run ./scripts/portable

sim:
	$(GO_BUILD) -o bin/sim ./internal/sim/run
	bin/sim $(ARGS)

chaos: build
	RACE=false scripts/test ./e2e -run TestChaos -v -timeout 60m -chaos.clusters 3 -chaos.faults 168 $(ARGS)

bench: build
	scripts/setup demo
	$(GO_BUILD) -o bin/bench ./bench
	@scripts/as-root "boot hosts in private namespaces" env "PATH=$$PATH" "STEWARD_TEST_BINARY=$${STEWARD_TEST_BINARY:-$$PWD/bin/stewardd}" "NOMAD=$$NOMAD" bin/bench $(ARGS)

scale: build
	$(GO_BUILD) -o bin/scale ./bench/scale
	bin/scale -stewardd "$$PWD/bin/stewardd" $(ARGS)

demo: build
	scripts/setup demo
	$(GO_BUILD) -o bin/demo ./testenv/demo
	@scripts/as-root "boot three hosts in private namespaces" env STEWARD_TEST_BINARY=bin/stewardd bin/demo

$(LINT):
	GOBIN="$$PWD/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

$(NFPM):
	GOBIN="$$PWD/$(@D)" go install github.com/goreleaser/nfpm/v2/cmd/nfpm@$(NFPM_VERSION)
