# SPDX-License-Identifier: GPL-2.0
# Interpreters and virtual machines. "make test" has one version of each; the rest are marked long.

RUNTIME_KERNELS ?= 6.12

.PHONY: test-runtimes
test-runtimes: TEST_SETUP = $(addprefix guest-,$(shell echo $(RUNTIME_KERNELS) | tr , ' '))
test-runtimes: test-setup ## every supported Python, Java and Go; needs micromamba for conda-forge
	/usr/bin/python3 -m pytest $(PYTEST_PARALLEL) --kernels $(RUNTIME_KERNELS) tests/runtimes

# Beside the workloads, so that guests have them in memory.
PYTHON_HEADERS = $(SYSROOT)$(shell /usr/bin/python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')
workloads: $(addprefix build/workloads/,native.abi3.so embed python-future)

build/workloads/native.abi3.so: tests/runtimes/python/native.c | build/workloads
	$(CC) $(WORKLOAD_FLAGS) -Wno-unused-parameter -I$(PYTHON_HEADERS) -shared -fPIC -o $@ $<

build/workloads/embed: tests/runtimes/python/embed.c $(WORKLOAD_HEADERS) | build/workloads
	$(CC) $(WORKLOAD_FLAGS) -o $@ $<

build/workloads/python-future: tests/runtimes/python/future.c $(WORKLOAD_HEADERS) | build/workloads
	$(CC) $(WORKLOAD_FLAGS) -rdynamic -Wl,--hash-style=sysv -o $@ $<

build/lint/tests/runtimes/python/%.tidy: READER_FLAGS += -isystem $(PYTHON_HEADERS)

FUZZED_python = user/runtimes/python user/runtimes/exports.c
run-fuzz_python: build/fuzz/python-gnu.seed build/fuzz/python-sysv.seed

# One for each kind of hash table. The fuzzer's made-up process maps the first.
build/fuzz/python-%.seed: tests/runtimes/python/future.c $(WORKLOAD_HEADERS)
	@mkdir -p $(@D)/fuzz_python.corpus
	$(CC) $(WORKLOAD_FLAGS) -DHEX_VERSION=0x030b00f0 -shared -fPIC -s -nostdlib \
		-Wl,--hash-style=$*,-z,noseparate-code,-z,norelro -o $@ $<
	cp $@ $(@D)/fuzz_python.corpus/
