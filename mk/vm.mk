# SPDX-License-Identifier: GPL-2.0
# What the guest harness in tests/vm needs built.

build/vm/control: tests/vm/control.c
	@mkdir -p $(@D)
	$(CC) -O2 -Wall -Wextra -static -s -o $@.$$$$ $< && mv $@.$$$$ $@

# guest-KERNEL: fetch that kernel and build the module for it.
guest-%:
	@tests/vm/module $* >/dev/null

build/demo/shop: examples/shop.c
	@mkdir -p $(@D)
	$(CC) -O2 -fomit-frame-pointer -pthread -Wall -Wextra -o $@ $<

.PHONY: demo
demo: ## profile a sample program in a QEMU guest (ARCH); installs what it needs
	@scripts/install-packages tests/packages/build.txt tests/packages/vm.txt
	@echo "Building wtread, and the module for a guest's kernel"
	@$(MAKE) -s $(PARALLEL) wtread guest-6.12
	@$(GUEST_MAKE) wtread build/demo/shop
	@mkdir -p build/demo && cp $(GUEST_TREE)/build/demo/shop build/demo/guest-shop
	@echo "Booting the guest to profile examples/shop.c for 5 seconds"
	@tests/vm/run --shift 3 --results build/demo --timeout 300 -- \
		'cp /results/guest-shop shop && { ./shop & } && sleep 1 && \
		wtread --pid $$! -d 5 -o shop.txt -o shop.html -o shop.wt && \
		cat shop.txt && cp shop.* /results'
	@echo "Open build/demo/shop.html for the flame graph, or try:" \
		"./wtread -i build/demo/shop.wt --format waits"
