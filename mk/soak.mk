# SPDX-License-Identifier: GPL-2.0

.PHONY: test-soak
test-soak: TEST_SETUP = guest-6.12
test-soak: test-setup ## rotating files over thousands of processes: memory and descriptors
	/usr/bin/python3 -m pytest --kernels 6.12 -m long -s tests/guest/test_rotation.py

# One epilogue, not one for each call site, whose unwind rules would be most of the cost.
build/workloads/churn: WORKLOAD_EXTRA = -O1
