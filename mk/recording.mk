# SPDX-License-Identifier: GPL-2.0
# Seeds for the recording fuzzer, which explains their last byte: each sample's records without
# blocks and checksums, in every format; each sample whole; and the samples joined after a cut.

RECORDING_SEEDS = build/fuzz/fuzz_recording.corpus/seed

run-fuzz_recording: $(RECORDING_SEEDS)-version1 $(RECORDING_SEEDS)-version2 $(RECORDING_SEEDS)-joined

$(RECORDING_SEEDS)-version%: tests/samples/version%.wt tests/host/recording_spec.py
	@mkdir -p $(@D)
	@for format in 0 1 2 3 4 5 6 7; do \
		{ /usr/bin/python3 tests/host/recording_spec.py $<; \
		  printf "\\$$((2 * $* - 2))1$$format"; } >$@-records-$$format; done
	@{ cat $<; echo; } >$@

$(RECORDING_SEEDS)-joined: tests/samples/version1.wt tests/samples/version2.wt
	@mkdir -p $(@D)
	@{ head -c -100 $<; cat $^; echo; } >$@
