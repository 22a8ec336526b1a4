# The registry namespace. To publish under another, change it here.
NAMESPACE ?= tazuna
VERSION ?= 0.1.0

BINARY := terraform-provider-tazuna
PLATFORM := $(shell go env GOOS)_$(shell go env GOARCH)
ADDRESS := registry.terraform.io/$(NAMESPACE)/tazuna
PLUGIN_DIR ?= $(HOME)/.terraform.d/plugins

CACHE := $(if $(filter Darwin,$(shell uname)),$(HOME)/Library/Caches,$(or $(XDG_CACHE_HOME),$(HOME)/.cache))
export TAZUNA_TOOLS ?= $(CACHE)/$(BINARY)/tools
export PATH := $(TAZUNA_TOOLS)/bin:$(PATH)
export CGO_ENABLED := 0
# sops links Google's storage client. This tag leaves out its gRPC extras, which nothing here uses, and an eighth of the binary with them.
export GOFLAGS += -tags=disable_grpc_modules
export CHECKPOINT_DISABLE := 1

SANDBOX_TOOLS := terraform etcd kube-apiserver kube-controller-manager kube-scheduler kubectl kwok
REFERENCE_TOOLS := tofu helm helmfile kustomize oras cosign weed jq sops age-keygen terraform-provider-kubernetes

.PHONY: build install dist address tools charts bench-tools fmt vet lint generate check-generated quick test race soak matrix snapshot demo sandbox bench

build:
	go build -ldflags '-s -w -X main.version=$(VERSION) -X main.address=$(ADDRESS)' -o bin/$(BINARY) .

# Each tool looks in this directory, under its own registry's name.
install: build
	for registry in registry.terraform.io registry.opentofu.org; do \
	  dir="$(PLUGIN_DIR)/$$registry/$(NAMESPACE)/tazuna/$(VERSION)/$(PLATFORM)"; \
	  mkdir -p "$$dir" && install bin/$(BINARY) "$$dir/$(BINARY)_v$(VERSION)" || exit; \
	done

dist: build
	rm -rf dist
	go run ./internal/sandbox/cmd/dist -version $(VERSION) -platform $(PLATFORM) -binary bin/$(BINARY) -out dist

# The release workflow reads the address from here.
address:
	@echo $(ADDRESS)

tools:
	@.ci/tools $(SANDBOX_TOOLS) $(REFERENCE_TOOLS) golangci-lint actionlint

# Outside this module, so that go.mod and go.sum stay as they are.
charts:
	@modules=$$(awk '!/^#/ { print $$1 }' internal/render/chart/testdata/modules.txt) && cd / && go mod download $$modules

bench-tools:
	@.ci/tools $(SANDBOX_TOOLS) helm helmfile kustomize terraform-provider-helm terraform-provider-kubernetes

fmt:
	@.ci/tools golangci-lint terraform
	env golangci-lint fmt
	env terraform fmt -recursive examples

vet:
	go build ./...
	go vet ./...

lint:
	@.ci/tools golangci-lint terraform actionlint
	env golangci-lint run
	env actionlint .github/workflows/*.yml examples/pipeline/*.yml
	env terraform fmt -check -diff -recursive examples

generate: build
	@.ci/tools terraform tfplugindocs
	.ci/generate bin/$(BINARY) $(NAMESPACE) docs

check-generated: build
	@.ci/tools terraform tfplugindocs
	.ci/generate bin/$(BINARY) $(NAMESPACE) docs --check

# The tests that need no server and no corpus. Several of them mostly wait, so more run at once than there are cores.
# go runs again only the packages that a change can reach.
quick: charts
	@.ci/tools $(REFERENCE_TOOLS)
	GOGC=400 go test -short -vet=off -p 4 ./...

# These write thousands of objects, by the same code as the engine's other tests.
TOO_LARGE_FOR_RACE := TestEditsAgreeWithTheAPIServer|TestRequestsFollowTheChangeAndNotTheSize

# Most of the race detector's time goes on compiling every dependency again, which is quicker with no inlining.
RACE_TEST := CGO_ENABLED=1 go test -count=1 -vet=off -race -gcflags=all=-l

# Tests build the provider themselves, which go's test cache cannot see. go test's own vet would repeat `make vet`.
test: charts
	@.ci/tools $(SANDBOX_TOOLS) $(REFERENCE_TOOLS)
	go test -count=1 -vet=off -p 2 -timeout 60m ./...
	$(RACE_TEST) -run Concurrent ./internal/render/kustomize
	$(RACE_TEST) -timeout 30m -skip '$(TOO_LARGE_FOR_RACE)' ./internal/engine/...

# The provider that the tests build gets the detector too, and dies at its first race.
race: charts
	@.ci/tools $(SANDBOX_TOOLS) $(REFERENCE_TOOLS)
	CGO_ENABLED=1 GOFLAGS='$(GOFLAGS) -race' GORACE='halt_on_error=1 atexit_sleep_ms=0' go test -count=1 -p 1 -timeout 60m \
	  $$(go list ./internal/... | grep -v -e /bench -e /sandbox -e /install)

soak:
	@.ci/tools $(SANDBOX_TOOLS)
	TAZUNA_SOAK_HISTORIES=$${TAZUNA_SOAK_HISTORIES:-1000} go test ./internal/engine -run 'TestRandomHistories$$' -count=1 -timeout 0 -v
	TAZUNA_SOAK_HISTORIES=$${TAZUNA_SOAK_HISTORIES:-200} go test ./internal/engine -run TestRandomHistoriesOfRollbacks -count=1 -timeout 0 -v
	TAZUNA_SOAK_EDITS=$${TAZUNA_SOAK_EDITS:-5000} go test ./internal/engine -run TestEditsAgreeWithTheAPIServer -count=1 -timeout 0 -v
	TAZUNA_SOAK_RUNS=$${TAZUNA_SOAK_RUNS:-200} go test ./internal/acceptance/soak -count=1 -timeout 0 -parallel 3 -v

matrix:
	@.ci/tools $(SANDBOX_TOOLS) $(REFERENCE_TOOLS)
	.ci/matrix $(ROWS)

# The release, unsigned and unpublished, with one architecture of each system.
snapshot:
	@.ci/tools goreleaser
	sed -e /darwin_amd64/d -e /linux_arm/d .goreleaser.yml | \
	  PROVIDER_ADDRESS=$(ADDRESS) goreleaser release --config - --snapshot --clean --skip sign --parallelism 1 --timeout 2h
	go run ./internal/sandbox/cmd/checkrelease darwin_arm64 linux_amd64 windows_amd64

demo:
	@.ci/tools $(SANDBOX_TOOLS)
	@go run ./internal/sandbox/cmd/demo

sandbox:
	@.ci/tools $(SANDBOX_TOOLS)
	@go run ./internal/sandbox/cmd/up

# For one cell: make bench BENCH='-scenarios plan -peers kubectl -latencies 0 -repeat 1'
BENCH ?= -out templates/guides/performance
bench: bench-tools
	go run ./internal/bench $(BENCH)
	$(MAKE) generate
