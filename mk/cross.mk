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

# $(call for_guests,TARGETS[,ARCH]) is a command that builds them for the guests, in GUEST_TREE.
GUEST_TREE = $(if $(CROSS_ARCH),build/$(CROSS_ARCH),.)
for_guests = $(if $(filter-out $(HOST_ARCH),$(or $(2),$(WTSAMPLE_ARCH))), \
	WTSAMPLE_ARCH=$(or $(2),$(WTSAMPLE_ARCH)) tests/vm/cross-make,$(MAKE)) -s $(PARALLEL) $(1)
