# SPDX-License-Identifier: GPL-2.0
# The unwinder's long tests, its benchmark, and seeds for its fuzzers.

build/unit/test_unwind_go build/unit/test_cache: | build/workloads/lang_go-bare

workloads: build/workloads/generated
build/workloads/generated: tests/host/unwind/generated.c | build/workloads
	$(CC) $(WORKLOAD_FLAGS) -o $@ $<

.PHONY: test-unwind
test-unwind: TEST_SETUP = guest-6.12
test-unwind: test-setup ## the unwinder on real JITs, coroutines and newer Go; needs micromamba
	@scripts/install-packages tests/packages/long/unwind.txt
	/usr/bin/python3 -m pytest --kernels 6.12 -m long tests/host/test_unwind*.py \
		tests/guest/test_elsewhere.py

.PHONY: bench-unwind
bench-unwind: build/unwind/replay ## time per frame, beside libunwind and libdw's own unwinder
	@$<

UNWIND_SEED = gcc -nostdlib -Wl,-z,noseparate-code,-z,norelro,-z,noexecstack,-x $<

run-fuzz_unwind: build/fuzz/fuzz_unwind.corpus/seed-header
run-fuzz_code: build/fuzz/fuzz_code.corpus/seed
run-fuzz_cfi: build/fuzz/fuzz_cfi.corpus/seed
run-fuzz_expr: build/fuzz/fuzz_expr.corpus/seed

build/fuzz/fuzz_unwind.corpus/seed-header: tests/fuzz/unwind_seed.S
	@mkdir -p $(@D)
	$(UNWIND_SEED) -static -o $(@D)/seed-no-header
	$(UNWIND_SEED) -static -DSECTIONS=.debug_frame -o $(@D)/seed-debug
	$(UNWIND_SEED) -static -DSECTIONS=.debug_frame -gz -o $(@D)/seed-zlib
	$(UNWIND_SEED) -static -DSECTIONS=.debug_frame -DGO -s -o $(@D)/seed-go
	$(UNWIND_SEED) -shared -DSECTIONS=.debug_frame -s -e _start -o $(@D)/seed-bare
	$(UNWIND_SEED) -static -Wl,--eh-frame-hdr -s -o $@

build/fuzz/fuzz_code.corpus/seed: build/fuzz/fuzz_unwind.corpus/seed-header
	@mkdir -p $(@D)
	objcopy -O binary -j .text $< $@

# Expressions for the CFA, for where rbx is saved, and for the return address.
build/fuzz/fuzz_cfi.corpus/seed:
	@mkdir -p $(@D)
	printf '\0\17\3\167\20\6\102\20\3\2\166\0\102\26\20\6\167\0\6\61\26\42' >$@

# Three bytes of choices, then each operation with two operands: registers, loads, arithmetic,
# comparisons, moves on the stack, and a branch.
build/fuzz/fuzz_expr.corpus/seed:
	@mkdir -p $(@D)
	{ printf '\5\377\377'; printf '%b\0\0' '\0167' '\06' '\0234' '\042' '\063' '\033' '\022' '\062' \
		'\027' '\053' '\024' '\044' '\026' '\031' '\050'; } >$@
