# DATA and PORT place the sandbox; BENCH, TORTURE and SOAK pass flags to those programs.
DATA ?= .sandbox
PORT ?= 8400
BENCH ?=
TORTURE ?=
SOAK ?=

.PHONY: build dev day test lint bench torture soak deps clean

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

deps:
	@scripts/install-packages

bin/golangci-lint: tools/go.mod tools/go.sum
	@scripts/with-progress "Building golangci-lint" go -C tools build -o ../$@ github.com/golangci/golangci-lint/v2/cmd/golangci-lint

clean:
	rm -rf bin
