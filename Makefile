# SPDX-License-Identifier: GPL-2.0
# "make help" lists the targets: those whose rule has a "##" comment.

VERSION := $(shell cat VERSION)
KDIR ?= /lib/modules/$(shell uname -r)/build

# Of the guests that "make demo" and the tests boot. kbuild has it too, if it is given.
HOST_ARCH := $(patsubst aarch64,arm64,$(shell uname -m))
GIVEN_ARCH = $(patsubst aarch64,arm64,$(patsubst x86,x86_64,$(ARCH:amd64=x86)))
export WTSAMPLE_ARCH := $(or $(GIVEN_ARCH),$(WTSAMPLE_ARCH),$(HOST_ARCH))

# Targets that do a whole job from a fresh machine build with every core.
PARALLEL = --no-print-directory $(if $(findstring -j,$(MAKEFLAGS)),,-j$(shell nproc))

.PHONY: all module deps clean help
all: module wtread ## wtsample.ko and wtread (KDIR=the kernel's headers)

module: ## wtsample.ko alone
	@test -e '$(KDIR)/Makefile' || { \
		echo "No kernel headers in $(KDIR): install linux-headers-$$(uname -r)" \
			"(kernel-devel on RPM systems), or set KDIR. 'make wtread' needs none." >&2; \
		exit 1; }
	$(MAKE) -C '$(KDIR)' M='$(CURDIR)' modules

wtread: ## the reader alone; needs no kernel headers

deps: ## install the Debian packages that building needs
	@scripts/install-packages tests/packages/build.txt

# Not kbuild's own clean, which needs headers.
clean: ## remove everything built; cached guest kernels stay
	$(RM) -r build wtread Module.symvers modules.order \
		kmod/probes/found.h kmod/probes/*.probe
	find . -name .git -prune -o \( -name '*.ko' -o -name '*.o' -o -name '*.mod' -o \
		-name '*.mod.c' -o -name '.*.cmd' -o -name '.*.d' -o -name __pycache__ \) \
		-prune -exec $(RM) -r {} +

help: ## this list
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile mk/*.mk | expand -t 16

include mk/reader.mk mk/cross.mk $(filter-out mk/reader.mk mk/cross.mk,$(wildcard mk/*.mk))
