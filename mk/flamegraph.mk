# SPDX-License-Identifier: GPL-2.0
# The assembler embeds the flame graph's page, so the compiler's dependency files miss its sources.

$(foreach kind,obj obj-unit obj-fuzz,build/$(kind)/user/formats/flamegraph.o): \
	$(wildcard user/formats/flamegraph/*)

test-programs: build/host/crowd

build/host/crowd: build/obj/tests/host/viewers/crowd.o $(READER_LIBRARY:%.c=build/obj/%.o)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(READER_LIBS)
