# SPDX-License-Identifier: GPL-2.0
# What the tests of outputs that run out of memory need.

test-programs: build/host/long_recording

build/host/long_recording: $(patsubst %.c,build/obj/%.o,tests/host/long_recording.c $(READER_LIBRARY))
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(READER_LIBS)
