# SPDX-License-Identifier: GPL-2.0
# What the guest harness in tests/vm needs built.

build/vm/control: tests/vm/control.c
	@mkdir -p $(@D)
	$(CC) -O2 -Wall -Wextra -static -s -o $@.$$$$ $< && mv $@.$$$$ $@
