# SPDX-License-Identifier: GPL-2.0
# The released version beside this one. It is built from git's history, which a source archive lacks.

RELEASED = ab0eadd

.PHONY: test-released
test-released: TEST_SETUP = guest-6.12 build/released/wtread
test-released: test-setup ## the released wtread with this module, and the reverse
	/usr/bin/python3 -m pytest tests/guest/test_released.py

build/released/wtread: mk/released.mk
	$(RM) -r $(@D)
	mkdir -p $(@D)
	git archive $(RELEASED) | tar -x -C $(@D)
	$(MAKE) -C $(@D) guest-6.12 wtread
