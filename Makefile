# Tests and builds share one build cache, so only `race` may change compiler flags.
export CGO_ENABLED := 0

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
UPSTREAMS ?= ../shared/upstreams
override UPSTREAMS := $(abspath $(UPSTREAMS))
export UPSTREAMS

BIN := bin/kubectl-addons
LDFLAGS = -s -w -X example.com/kubectl-addons/cmd/internal/cli.version=$(VERSION)
EMBEDDED := manifests/embedded

.PHONY: build install test race lint apidiff demo e2e bench schema manifests manifests-check manifests-upstream

build:
	go build -ldflags '$(LDFLAGS)' -o $(BIN) ./cmd/kubectl-addons

install:
	go install -ldflags '$(LDFLAGS)' ./cmd/kubectl-addons
	@dir=$$(go env GOBIN); dir=$${dir:-$$(go env GOPATH | cut -d: -f1)/bin}; \
	case ":$$PATH:" in *":$$dir:"*) ;; *) echo "For kubectl to find it: export PATH=\"$$dir:\$$PATH\"";; esac

test:
	hack/with-apiserver go test -timeout 30m ./...

# The race detector needs a C compiler, and is slow: -short cuts the longest ones down.
race:
	CGO_ENABLED=1 hack/with-apiserver go test -race -short -timeout 30m ./plugin/... ./vendorer/...

apidiff:
	hack/apidiff

# A cache shared between checkouts replays findings under the other one's paths, where no exclusion matches.
lint:
	go vet -tags e2e ./...
	GOLANGCI_LINT_CACHE='$(CURDIR)/.tools/lint-cache' golangci-lint run

demo: build
	hack/with-apiserver go run ./hack/demo $(BIN)

e2e: build
	hack/e2e/run $(BIN) $(ARGS)

bench:
	hack/with-apiserver go run ./hack/bench $(UPSTREAMS)

schema:
	go run ./hack/genschema internal/setfile/addons.schema.json

manifests: build
	$(BIN) vendor --dir $(EMBEDDED) --force

manifests-check: build
	$(BIN) vendor --dir $(EMBEDDED) --check

# For releases: needs a network, and its result is never committed.
manifests-upstream:
	go run ./hack/embedcatalog $(EMBEDDED)

-include hack/release.mk
