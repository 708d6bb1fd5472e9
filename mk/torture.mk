# SPDX-License-Identifier: GPL-2.0
# Robustness tests of the module. docs/torture.md describes them.

TORTURE_KERNELS_x86_64 = debug,6.12-rt
TORTURE_KERNELS_arm64 = 6.12-rt
TORTURE_KERNELS ?= $(TORTURE_KERNELS_$(WTSAMPLE_ARCH))

# Beside the workloads, so that guests have it on their PATH.
workloads: build/workloads/wtcheck
build/workloads/wtcheck: $(wildcard tests/torture/wtcheck/*) tests/workloads/workload.h \
		include/wtsample.h | build/workloads
	$(CC) $(WORKLOAD_FLAGS) -Wno-unused-parameter -Iinclude -o $@ $(filter %.c,$^)

.PHONY: test-torture
test-torture: ## storms and misuse, on a KASAN and lockdep kernel and on PREEMPT_RT
	@scripts/install-packages tests/packages/*.txt tests/packages/long/debug-kernel.txt
	@$(call guest_packages,tests/packages/long/torture.txt)
	@$(MAKE) -s $(PARALLEL) test-programs
	/usr/bin/python3 -m pytest --kernels $(TORTURE_KERNELS) -m long tests/torture
