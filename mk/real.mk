# SPDX-License-Identifier: GPL-2.0
# Real programs under load. docs/coverage.md has the method and the results.

REAL_KERNELS ?= 6.12

.PHONY: test-real
test-real: ## profile Debian's servers, a build, Go and Rust; prints the coverage table
	@scripts/install-packages tests/packages/*.txt
	@$(call guest_packages,tests/packages/long/real.txt)
	@$(MAKE) -s $(PARALLEL) wtread
	@$(GUEST_MAKE) wtread build/vm/control $(addprefix build/real/root/usr/bin/,go-server rust-server)
	/usr/bin/python3 -m pytest --kernels $(REAL_KERNELS) \
		$(if $(CROSS_ARCH),tests/real/test_real.py -k 'not make',tests/real)

build/real/root/versions: tests/real/fetch-servers
	$< $(@D)

build/real/root/usr/bin/go-server: tests/real/server.go build/real/root/versions
	CGO_ENABLED=0 $(GO) build -o $@ $<

build/real/root/usr/bin/rust-server: tests/real/server.rs build/real/root/versions
	$(RUSTC) --edition 2021 -O -o $@ $<
