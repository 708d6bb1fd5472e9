# SPDX-License-Identifier: GPL-2.0
# Programs for guests of another architecture. build/ARCH has links to the sources, and this same
# Makefile builds there with a cross compiler, against the libraries that the guests have.

CROSS_ARCH = $(filter-out $(HOST_ARCH),$(WTSAMPLE_ARCH))

ifdef SYSROOT
TRIPLET := $(shell $(CC) -dumpmachine)
GO = env GOARCH=$(TARGET:x86_64=amd64) CC='$(CC)' go
# Debian's standard library suits only Debian's compiler.
RUSTC = env -u MAKEFLAGS -u MFLAGS /usr/bin/rustc --target $(TRIPLET:-linux-gnu=-unknown-linux-gnu) \
	--sysroot $(SYSROOT)/usr -C linker=$(firstword $(CC)) -C link-arg=--sysroot=$(SYSROOT)
endif

GUEST_TREE = $(if $(CROSS_ARCH),build/$(CROSS_ARCH),.)
GUEST_MAKE = $(if $(CROSS_ARCH),tests/vm/cross-make -j$(shell nproc),$(MAKE) $(PARALLEL)) -s
# $(call guest_packages,LISTS) installs what they name, or unpacks it for such guests.
guest_packages = $(if $(CROSS_ARCH),tests/vm/root tests/packages/guest/*.txt $(1) >/dev/null, \
	scripts/install-packages $(1))

# What "make test" needs for its one guest of the other architecture.
OTHER_KERNEL = $(if $(filter arm64,$(OTHER_ARCH)),6.12-16k,6.12)
OTHER_MAKE = WTSAMPLE_ARCH=$(OTHER_ARCH) tests/vm/cross-make -s -j$(shell nproc)
FETCH_OTHER = export WTSAMPLE_ARCH=$(OTHER_ARCH); tests/vm/qemu; tests/vm/kernel $(OTHER_KERNEL); \
	tests/vm/root tests/packages/guest/base.txt; \
	tests/vm/toolchain $(OTHER_ARCH:arm64=aarch64)-linux-gnu;

.PHONY: other-architecture
other-architecture:
	@WTSAMPLE_ARCH=$(OTHER_ARCH) tests/vm/module $(OTHER_KERNEL) >/dev/null
	@$(OTHER_MAKE) wtread $(addprefix build/workloads/,tangle stepped)
