# SPDX-License-Identifier: GPL-2.0
# Seeds for the fuzzers of names.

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
	gcc $(NAMES_SEED) -gdwarf-5 -o $@
	objcopy --compress-debug-sections=zstd $@ $(@D)/seed-zstd
	cp $@ $(@D)/seed-dwz
	cp $@ $(@D)/seed-twin
	dwz -m $(@D)/seed-supplement $(@D)/seed-dwz $(@D)/seed-twin
	xz -c $@ >$(@D)/seed-xz
	objcopy --strip-all --add-gnu-debuglink=$@ --add-section .gnu_debugdata=$(@D)/seed-xz \
		$@ $(@D)/seed-stripped
