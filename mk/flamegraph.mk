# SPDX-License-Identifier: GPL-2.0
# The assembler embeds the flame graph's page, so the compiler's dependency files miss its sources.

$(foreach kind,obj obj-unit obj-fuzz,build/$(kind)/user/formats/flamegraph.o): \
	$(wildcard user/formats/flamegraph/*)

test-programs: build/host/long_recording

build/host/long_recording: build/obj/tests/bench/long_recording.o $(READER_LIBRARY:%.c=build/obj/%.o)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(READER_LIBS)
