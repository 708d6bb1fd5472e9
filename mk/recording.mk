# SPDX-License-Identifier: GPL-2.0
# Seeds for the recording fuzzer: each sample whole, and its records without blocks and checksums.

run-fuzz_recording: build/fuzz/fuzz_recording.corpus/seed-whole

build/fuzz/fuzz_recording.corpus/seed-whole: tests/samples/version1.wt tests/host/recording_spec.py
	@mkdir -p $(@D)
	/usr/bin/python3 tests/host/recording_spec.py $< >$(@D)/seed-records
	{ cat $<; echo; } >$@
