# DATA and PORT place the sandbox; BENCH, TORTURE, SOAK and FAILOVER pass flags to those programs.
DATA ?= .sandbox
PORT ?= 8400
BENCH ?=
TORTURE ?=
SOAK ?=
FAILOVER ?=

# `make install` writes under DESTDIR, then PREFIX.
PREFIX ?= /usr/local
DESTDIR ?=

# The latest tag, or the commit where there is none.
VERSION ?= $(shell git describe --tags --dirty 2>/dev/null || echo "0.0.0-$$(git describe --always --dirty 2>/dev/null || echo unknown)")
RELEASE = tallyline-$(VERSION)-$(shell go env GOOS)-$(shell go env GOARCH)
MANUAL = README.md CHANGELOG.md docs $(wildcard deploy)

.PHONY: build dev day test lint bench torture soak failover release dist install uninstall deps clean

build: deps
	@test -x bin/tallyline-sandbox || echo "The first build compiles the Temporal server, and takes about five minutes on two cores. Later builds take seconds."
	@scripts/with-progress "Building bin/tallyline and bin/tallyline-sandbox" go build -o bin/ ./cmd/...

dev: build
	@exec bin/tallyline-sandbox --data "$(DATA)" --port $(PORT) --demo

# Run it beside `make dev`.
day:
	@test -x bin/tallyline-sandbox || { echo "Start the sandbox first, with make dev."; exit 1; }
	@bin/tallyline-sandbox day --data "$(DATA)"

# One package at a time: several start a PostgreSQL of their own, and some measure time-outs.
test: build
	@scripts/install-packages test
	go test -race -p 1 $$(go list ./... | grep -v -e /test/e2e -e /cmd/tallyline-sandbox -e /sandbox/temporalserver)
	go test -count 1 -timeout 20m ./test/e2e
	go run ./test/torture

lint: deps bin/golangci-lint
	go mod tidy -diff
	go vet ./...
	bin/golangci-lint run

bench: build
	go run ./test/bench $(BENCH)

torture: build
	go run ./test/torture $(TORTURE)

soak: build
	go run ./test/soak $(SOAK)

failover: build
	@scripts/install-packages failover
	go run ./test/failover $(FAILOVER)

# Only the linker's flags differ from `make build`, so nothing is compiled twice.
release: deps
	@rm -rf dist/stage
	@scripts/with-progress "Building $(VERSION), which takes about five minutes the first time" \
		go build -ldflags "-s -w -X main.version=$(VERSION)" -o dist/stage/bin/ ./cmd/...
	@cp -R $(MANUAL) dist/stage/
	@find dist/stage -name '*.go' -delete
	@chmod -R u=rwX,go=rX dist/stage

dist: release
	tar -czf dist/$(RELEASE).tar.gz --owner 0 --group 0 --numeric-owner --sort name --transform 's,^stage,$(RELEASE),' -C dist stage
	@cd dist && sha256sum $(RELEASE).tar.gz | tee $(RELEASE).tar.gz.sha256

# A shell that is not bash leaves the ~ of PREFIX=~/.local to us.
installed = $(DESTDIR)$(if $(filter ~ ~/%,$(firstword $(PREFIX))),$(HOME)$(patsubst ~%,%,$(PREFIX)),$(PREFIX))

install: release
	@rm -rf "$(installed)/share/doc/tallyline"
	@umask 022 && mkdir -p "$(installed)/bin" "$(installed)/share/doc/tallyline"
	@install -m 755 dist/stage/bin/* "$(installed)/bin/"
	@umask 022 && cp -R $(addprefix dist/stage/,$(MANUAL)) "$(installed)/share/doc/tallyline/"
	@echo "Installed tallyline and tallyline-sandbox in $(installed)/bin. Try: tallyline-sandbox --demo"

uninstall:
	rm -rf "$(installed)/bin/tallyline" "$(installed)/bin/tallyline-sandbox" "$(installed)/share/doc/tallyline"

deps:
	@scripts/install-packages

bin/golangci-lint: tools/go.mod tools/go.sum
	@scripts/with-progress "Building golangci-lint" go -C tools build -o ../$@ github.com/golangci/golangci-lint/v2/cmd/golangci-lint

clean:
	rm -rf bin dist
