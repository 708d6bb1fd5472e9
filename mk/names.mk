# SPDX-License-Identifier: GPL-2.0
# Names: the long tests, and seeds for the fuzzers.

.PHONY: test-names
test-names: TEST_SETUP = guest-6.12
test-names: test-setup ## perf maps of real runtimes, and more linkers and compilers; needs micromamba
	@scripts/install-packages tests/packages/long/names.txt
	/usr/bin/python3 -m pytest --kernels 6.12 -m long tests/host/test_names_*.py \
		tests/guest/test_unusual_files.py tests/guest/test_perf_maps.py

NAMES_CORPUS = build/fuzz/fuzz_names.corpus
NAMES_SEED = -O2 -shared -fPIC -nostdlib -Wl,-z,noseparate-code,-z,norelro,--build-id $<

run-fuzz_names: $(NAMES_CORPUS)/seed-gcc5 $(NAMES_CORPUS)/seed-go
run-fuzz_golang: build/workloads/lang_go-bare build/fuzz/fuzz_golang.corpus/seed

# One change to the first function's description; the rest of the program is sound.
build/fuzz/fuzz_golang.corpus/seed:
	@mkdir -p $(@D)
	printf '\6\10\0\1' >$@

$(NAMES_CORPUS)/seed-go: build/fuzz/fuzz_unwind.corpus/seed-header
	@mkdir -p $(@D)
	cp $(<D)/seed-go $@

$(NAMES_CORPUS)/seed-gcc5: tests/host/names/sample.c
	@mkdir -p $(@D)
	gcc $(NAMES_SEED) -gdwarf-4 -m32 -o $(@D)/seed-gcc4
	gcc $(NAMES_SEED) -gdwarf-5 -gz -fcf-protection -o $(@D)/seed-zlib
	clang $(NAMES_SEED) -gdwarf-5 -ffunction-sections -o $(@D)/seed-clang
	clang -O2 -fPIC -gdwarf-5 -gsplit-dwarf -c $< -o $(@D)/seed-split.o
	gcc -shared -nostdlib -Wl,-z,noseparate-code $(@D)/seed-split.o -o $(@D)/seed-split
	llvm-dwp $(@D)/seed-split.dwo -o $(@D)/seed-split.dwp
	for part in info abbrev str str_offsets; do \
		llvm-objcopy --dump-section .debug_$$part.dwo=$(@D)/part $(@D)/seed-split.dwp /dev/null; \
		objcopy --add-section .debug_$$part.dwo=$(@D)/part $(@D)/seed-split; done
	llvm-objcopy --dump-section .debug_cu_index=$(@D)/part $(@D)/seed-split.dwp /dev/null
	objcopy --add-section .debug_cu_index=$(@D)/part $(@D)/seed-split $(@D)/seed-package
	gcc $(NAMES_SEED) -gdwarf-5 -o $@
	objcopy --compress-debug-sections=zstd $@ $(@D)/seed-zstd
	cp $@ $(@D)/seed-dwz
	cp $@ $(@D)/seed-twin
	dwz -m $(@D)/seed-supplement $(@D)/seed-dwz $(@D)/seed-twin
	xz -c $@ >$(@D)/seed-xz
	objcopy --strip-all --add-gnu-debuglink=$@ --add-section .gnu_debugdata=$(@D)/seed-xz \
		$@ $(@D)/seed-stripped

# Every segment starts on a huge page, so that all of the code can be moved.
build/workloads/moved_code: WORKLOAD_EXTRA = -Wl,-z,max-page-size=0x200000 -no-pie

build/unit/test_goroutines: | build/workloads/lang_go-bare
run-fuzz_goroutines: build/workloads/lang_go-bare
FUZZED_goroutines = user/runtimes/go/*.c user/runtimes/$(TARGET)/machine.c
