# SPDX-License-Identifier: GPL-2.0
# The programs that tests profile, built as distributions build theirs: optimised, with no frame
# pointers. tests/workloads/NAME.{c,cc,go,rs} becomes build/workloads/NAME, and libNAME.c becomes
# libNAME.so. Give one its own flags with "build/workloads/NAME: WORKLOAD_EXTRA = ...".

GO ?= go
# rustc warns when it is told of make's job slots and not given them.
RUSTC ?= env -u MAKEFLAGS -u MFLAGS rustc

# Newer distributions sign return addresses.
WORKLOAD_FLAGS_arm64 = -mbranch-protection=standard -fsigned-char
WORKLOAD_FLAGS = -O2 -fomit-frame-pointer -pthread -D_GNU_SOURCE -Wall -Wextra \
	$(WORKLOAD_FLAGS_$(TARGET)) $(if $(WERROR),-Werror) $(WORKLOAD_EXTRA)
WORKLOAD_HEADERS := $(wildcard tests/workloads/*.h)
WORKLOAD_LIBRARIES := $(wildcard tests/workloads/lib*.c)
WORKLOAD_PROGRAMS := $(filter-out $(WORKLOAD_LIBRARIES), \
	$(wildcard $(addprefix tests/workloads/*.,c cc go rs)))
WORKLOADS := $(patsubst tests/%,build/%,$(basename $(WORKLOAD_PROGRAMS)) \
	$(WORKLOAD_LIBRARIES:.c=.so))

build/workloads:
	mkdir -p $@

build/workloads/%: tests/workloads/%.c $(WORKLOAD_HEADERS) | build/workloads
	$(CC) $(WORKLOAD_FLAGS) -o $@ $<

build/workloads/%.so: tests/workloads/%.c $(WORKLOAD_HEADERS) | build/workloads
	$(CC) $(WORKLOAD_FLAGS) -shared -fPIC -o $@ $<

build/workloads/%: tests/workloads/%.cc $(WORKLOAD_HEADERS) | build/workloads
	$(CXX) $(WORKLOAD_FLAGS) -o $@ $<

build/workloads/%: tests/workloads/%.go | build/workloads
	CGO_ENABLED=0 $(GO) build -o $@ $<

build/workloads/%: tests/workloads/%.rs | build/workloads
	$(RUSTC) --edition 2021 -O -o $@ $<

# Other builds of the same sources. Those in linked/ are named LINKER-KIND.
LINK_pie = -fPIE -pie
LINK_nopie = -fno-PIE -no-pie
LINK_static = -static
WORKLOADS += $(foreach linker,bfd gold lld mold,$(foreach kind,pie nopie static, \
	build/workloads/linked/$(linker)-$(kind)))
WORKLOADS += $(addprefix build/workloads/,parked-32 musl-pie musl-static lang_go-bare)

build/workloads/linked/%: tests/workloads/parked.c $(WORKLOAD_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -fuse-ld=$(firstword $(subst -, ,$*)) \
		$(LINK_$(lastword $(subst -, ,$*))) -o $@ $<

# What musl-gcc does, for a musl that need not be this machine's.
build/musl.specs: $(SYSROOT)/usr/lib/$(subst -gnu,-musl,$(shell $(CC) -dumpmachine))/musl-gcc.specs
	@mkdir -p $(@D)
	sed 's|/usr/|$(SYSROOT)&|g' $< >$@

build/workloads/musl-%: tests/workloads/parked.c $(WORKLOAD_HEADERS) build/musl.specs \
		| build/workloads
	$(CC) -specs build/musl.specs $(WORKLOAD_FLAGS) $(LINK_$*) -o $@ $<

CC32_x86_64 = $(CC) -m32
CC32_arm64 = $$(tests/vm/toolchain arm-linux-gnueabihf)gcc -static
build/workloads/%-32: tests/workloads/%.c $(WORKLOAD_HEADERS) | build/workloads
	$(CC32_$(TARGET)) $(filter-out $(WORKLOAD_FLAGS_$(TARGET)),$(WORKLOAD_FLAGS)) -o $@ $<

build/workloads/%-bare: tests/workloads/%.go | build/workloads
	CGO_ENABLED=0 $(GO) build -ldflags '-s -w' -o $@ $<

build/workloads/crossing: tests/workloads/crossing.go | build/workloads
	CGO_ENABLED=1 $(GO) build -o $@ $<

build/workloads/stepped: WORKLOAD_EXTRA = -Wl,-z,lazy
# At the same addresses as the program that it becomes.
build/workloads/execs: WORKLOAD_EXTRA = $(LINK_nopie)
# One epilogue, not one for each call site, whose unwind rules would be most of the cost.
build/workloads/churn: WORKLOAD_EXTRA = -O1

.PHONY: workloads
workloads: $(WORKLOADS)
