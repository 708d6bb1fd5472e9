# SPDX-License-Identifier: GPL-2.0
# Running the fuzzers, which mk/reader.mk builds.

FUZZ_SECONDS ?= 20

# The code that each fuzzer is meant to reach. The default is all that it links.
FUZZED_cfi = user/unwind/cfi.c user/unwind/rule.c
FUZZED_code = $(addprefix user/unwind/,$(TARGET)/*.c flow.c path.c search.c)
FUZZED_demangle = user/symbols/demangle.c
FUZZED_expr = user/unwind/expr.c
FUZZED_golang = user/*/go*.c
FUZZED_moment = user/base/moment.c
FUZZED_names = $(addprefix user/symbols/,binary.c dwarf plt.c ranges.c symtab.c) user/elf/sections.c
FUZZED_perfmap = user/symbols/perfmap.c
FUZZED_record = user/ring/record.c user/ring/wait_object.c user/pipeline/drain.c \
	user/pipeline/patterns.c
FUZZED_recording = $(filter-out %/writer.c,$(wildcard user/recording/*.c))
FUZZED_unwind = user/unwind/*.c

.PHONY: fuzz
fuzz: ## run each fuzzer for FUZZ_SECONDS (20), and report its line coverage
	@scripts/install-packages tests/packages/*.txt tests/packages/long/fuzz.txt
	@$(MAKE) -s $(PARALLEL) $(FUZZERS:build/fuzz/%=run-%)

# The corpus grows from run to run. Seeds are in tests/fuzz/corpus/NAME, or are built into it.
# The second run only reads the corpus, to measure its coverage.
run-fuzz_%: CORPUS = $<.corpus $(wildcard tests/fuzz/corpus/$*)
run-fuzz_%: build/fuzz/fuzz_%
	@mkdir -p $<.corpus
	@LLVM_PROFILE_FILE=$<.profraw $< -max_total_time=$(FUZZ_SECONDS) -timeout=20 \
		-artifact_prefix=$<- $(CORPUS) >$<.log 2>&1 || { tail -n 60 $<.log; exit 1; }
	@LLVM_PROFILE_FILE=$<.profraw $< -runs=0 $(CORPUS) >/dev/null 2>&1
	@llvm-profdata merge -o $<.profdata $<.profraw
	@llvm-cov report -instr-profile $<.profdata $< $(or $(wildcard $(FUZZED_$*)),user) >$<.coverage
	@echo "fuzz_$*: $$(grep '^Done' $<.log);" \
		"$$(awk '/^TOTAL/ { print $$10, "of", $$8, "lines" }' $<.coverage)"

run-fuzz_record: build/fuzz/fuzz_record.corpus/seed

build/fuzz/fuzz_record.corpus/seed: tests/fuzz/record_seed.c include/wtsample.h
	@mkdir -p $(@D)
	$(CC) $(READER_FLAGS) -o build/fuzz/record_seed $<
	build/fuzz/record_seed >$@
