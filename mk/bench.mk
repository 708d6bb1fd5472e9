# SPDX-License-Identifier: GPL-2.0
# The benchmark. docs/performance.md has the method and the results.

BENCH_PROGRAMS = $(addprefix build/bench/bin/,job go-job java-job python-job)
ifeq ($(CROSS_ARCH),)
BENCH_PROGRAMS += $(addprefix build/bench/bin/,capture replay)
# Debian has no py-spy. Without conda-forge's, the Python row has no peer.
BENCH_PROGRAMS += $(if $(shell command -v micromamba),build/bench/bin/py-spy)
else
BENCH ?= turns idle-1k idle-10k redis go java python deep crowd mariadb --tools nothing,folded
endif

.PHONY: bench
bench: ## cost beside perf, offcputime and eu-stack (ARCH; BENCH='--help' for rows and options)
	@scripts/install-packages tests/packages/build.txt tests/packages/vm.txt \
		tests/packages/long/bench.txt
	@$(call guest_packages,tests/packages/long/real.txt)
	@$(GUEST_MAKE) wtread $(BENCH_PROGRAMS) build/real/root/versions \
		$(addprefix build/workloads/,waking loads crowd)
	@tests/bench/run $(BENCH)

build/bench/bin/job: tests/bench/job.c tests/workloads/workload.h
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -g -o $@ $<

build/bench/bin/go-job: tests/bench/job.go
	@mkdir -p $(@D)
	CGO_ENABLED=0 $(GO) build -o $@ $<

build/bench/bin/python-job: tests/bench/job.py
	install -D $< $@

build/bench/bin/py-spy:
	prefix=$$(PYTHONPATH=tests/vm:tests/runtimes /usr/bin/python3 -B -c \
		'import conda; print(conda.prefix("py-spy", alone=True))') && \
		install -D "$$prefix/bin/py-spy" $@
