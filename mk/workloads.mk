# SPDX-License-Identifier: GPL-2.0
# The programs that tests profile, built as distributions build theirs: optimised, with no frame
# pointers. tests/workloads/NAME.{c,cc,go,rs} becomes build/workloads/NAME, and libNAME.c becomes
# libNAME.so. Give one its own flags with "build/workloads/NAME: WORKLOAD_EXTRA = ...".

GO ?= go
RUSTC ?= rustc

WORKLOAD_FLAGS = -O2 -fomit-frame-pointer -pthread -D_GNU_SOURCE -Wall -Wextra \
	$(if $(WERROR),-Werror) $(WORKLOAD_EXTRA)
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

.PHONY: workloads
workloads: $(WORKLOADS)
