# run, test and bench need only Go and make. ARGS goes to the program: make run ARGS='-ksp_type cg'.
GO ?= go
GOLANGCI_LINT ?= golangci-lint
CLANG_FORMAT ?= clang-format
export CGO_ENABLED := 0

MODULE := github.com/tandem-linalg/tandem
BUNDLE := build/tandem-bundle
STRIPPED := -trimpath -ldflags='-s -w'

# The packages whose tests use a GPU when there is one: those that import internal/conform and need no Go to run.
DEVICE_PACKAGES = $(sort $(subst $(MODULE),.,$(shell $(GO) list -e -f \
	'{{$$p := .ImportPath}}{{range .TestImports}}{{$$p}}:{{.}} {{end}}{{range .XTestImports}}{{$$p}}:{{.}} {{end}}' ./... \
	| tr ' ' '\n' | sed -n '\|^$(MODULE)\(/examples\)*:|d; s|:$(MODULE)/internal/conform$$||p')))

.PHONY: run test test-device bench dist bundle lint generate clean

run: # solve a built-in problem, on the GPU if there is one
	$(GO) run ./cmd/tandem solve $(ARGS)

test:
	$(GO) test $(ARGS) ./...

test-device: # only the suites that run on a GPU, or on its emulation under TANDEM_EMULATE=1
	$(GO) test $(ARGS) $(DEVICE_PACKAGES)

bench: # print the tables; ARGS=-help lists them
	$(GO) run ./bench $(ARGS)

dist: # the committed source, with the command for this machine in bin/; needs git
	$(GO) build $(STRIPPED) -o build/dist/ ./cmd/tandem
	git archive --prefix=tandem/bin/ --add-file="$$(ls build/dist/tandem*)" --prefix=tandem/ -o build/tandem.tar.gz HEAD

bundle: # programs and GPU tests for a machine that has no Go; needs tar and xz
	rm -rf $(BUNDLE) $(BUNDLE).tar $(BUNDLE).tar.xz
	mkdir -p $(BUNDLE)/tests $(BUNDLE)/peers $(BUNDLE)/examples
	$(GO) build $(STRIPPED) -o $(BUNDLE)/ ./cmd/tandem ./bench
	for example in $(patsubst %/main.go,%,$(wildcard examples/*/main.go)); do \
		$(GO) build -C $$example $(STRIPPED) -o $(CURDIR)/$(BUNDLE)/$$example/ && cp $$example/*.toml $(BUNDLE)/$$example/ || exit; \
	done
	for package in $(DEVICE_PACKAGES:./%=%); do \
		$(GO) test -c $(STRIPPED) -o $(BUNDLE)/tests/$$(echo $$package | tr / -).test ./$$package || exit; \
	done
	cp bench/peers/*.py bench/peers/*.c $(BUNDLE)/peers/
	cp bench/run-tests.sh $(BUNDLE)/
	cp examples/README.md $(BUNDLE)/examples/
	tar -C build -cf $(BUNDLE).tar $(notdir $(BUNDLE))
	xz --threads=1 --lzma2=preset=1,dict=64MiB $(BUNDLE).tar
	@ls -lh $(BUNDLE).tar.xz

lint: # needs golangci-lint and clang-format
	$(GOLANGCI_LINT) run --allow-parallel-runners ./...
	$(GO) vet ./...
	for module in internal/simd/asm examples/extension; do \
		(cd $$module && $(GOLANGCI_LINT) run --allow-parallel-runners --config $(CURDIR)/.golangci.yml ./... && $(GO) vet ./...) || exit; \
	done
	find . -path ./build -prune -o \( -name '*.cu' -o -name '*.cuh' \) -exec $(CLANG_FORMAT) --dry-run --Werror {} +

generate: # the assembly and docs/options-reference.md
	$(GO) generate ./...

clean:
	rm -rf build
