# SPDX-License-Identifier: GPL-2.0
# The test suites. docs/testing.md describes them.

TEST_KERNELS = 6.12
ALL_KERNELS_x86_64 = 5.10,6.1,6.12,6.12-rt,backports
ALL_KERNELS_arm64 = 6.1,6.12,6.12-16k,backports
ALL_KERNELS = $(ALL_KERNELS_$(WTSAMPLE_ARCH))
# One worker for each core, up to four, and each with at most one guest.
PYTEST_PARALLEL = -n $(shell nproc) --maxprocesses 4 --dist loadgroup
OWN_TARGET_SUITES = tests/real tests/bench tests/packaging

.PHONY: test test-slow guest-programs test-programs test-kernels test-soak test-setup
guest-programs: wtread workloads build/vm/control
ifeq ($(CROSS_ARCH),)
test-programs: guest-programs
TESTS = $(OWN_TARGET_SUITES:%=--ignore=%) tests
else
test-programs: wtread
	@$(call guest_packages,)
	@$(GUEST_MAKE) guest-programs
# Those that run the product in a guest.
TESTS = tests/vm tests/guest tests/runtimes tests/host/test_unwind.py --guests-only
endif

# dpkg uses one core, so QEMU and the kernels are fetched meanwhile. Their first use reports a
# failed fetch.
test-setup:
	@scripts/install-packages tests/packages/vm.txt
	@{ tests/vm/qemu; for kernel in $(patsubst guest-%,%,$(filter guest-%,$(TEST_SETUP))); do \
		tests/vm/kernel $$kernel; done; \
		$(if $(filter other-%,$(TEST_SETUP)),$(FETCH_OTHER)) } >/dev/null & \
		scripts/install-packages tests/packages/*.txt; status=$$?; wait; exit $$status
	@$(MAKE) -s $(PARALLEL) $(TEST_SETUP) test-programs

test: TEST_SETUP = guest-6.1 guest-6.12 $(if $(CROSS_ARCH),,$(UNIT_TESTS) other-architecture)
test: test-setup ## lint, unit, host and guest tests (ARCH); installs what they need
	@$(if $(CROSS_ARCH),/usr/bin/python3 -m pytest,scripts/run-tests) $(PYTEST_PARALLEL) \
		--kernels $(TEST_KERNELS) --older 6.1 -m 'not long and not slow' $(TESTS)

test-slow: TEST_SETUP = build/tsan/wtread guest-6.1 guest-6.12
test-slow: test-setup ## the tests for which "make test" has no time, ThreadSanitizer among them
	/usr/bin/python3 -m pytest $(PYTEST_PARALLEL) --kernels $(TEST_KERNELS) -m 'slow and not long' \
		$(TESTS)

test-kernels: TEST_SETUP = $(addprefix guest-,$(shell echo $(ALL_KERNELS) | tr , ' '))
test-kernels: test-setup ## the guest tests on every supported kernel
	/usr/bin/python3 -m pytest $(PYTEST_PARALLEL) --kernels $(ALL_KERNELS) \
		-m 'not long and not slow' tests/vm tests/guest

test-soak: TEST_SETUP = guest-6.12
test-soak: test-setup ## rotating files over thousands of processes: memory and descriptors
	/usr/bin/python3 -m pytest --kernels 6.12 -m long -s tests/guest/test_rotation.py \
		tests/guest/test_waits.py
