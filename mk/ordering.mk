# SPDX-License-Identifier: GPL-2.0
# Emulation shows no fault of memory ordering, so the protocols are checked against a model.

.PHONY: test-ordering
test-ordering: ## the lock-free protocols under the kernel's memory model; fetches herd7
	@tests/ordering/run
