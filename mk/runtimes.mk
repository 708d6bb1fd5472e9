# SPDX-License-Identifier: GPL-2.0
# Interpreters and virtual machines. "make test" has one version of each; the rest are marked long.

RUNTIME_KERNELS ?= 6.12

.PHONY: test-runtimes
test-runtimes: TEST_SETUP = $(addprefix guest-,$(shell echo $(RUNTIME_KERNELS) | tr , ' '))
test-runtimes: test-setup ## every supported Python, Java and Go; needs micromamba for conda-forge
	/usr/bin/python3 -m pytest $(PYTEST_PARALLEL) --kernels $(RUNTIME_KERNELS) tests/runtimes
