# SPDX-License-Identifier: GPL-2.0
# The programs that tests and benchmarks build from the reader's code.

SANITIZED_TOOLS = build/host/resolve build/host/play build/unwind/tracer build/java/sampler
PLAIN_TOOLS = build/host/crowd build/host/long_recording
BENCH_TOOLS = build/bench/bin/capture build/bench/bin/replay build/unwind/replay
PLAIN_SUPPORT = $(addprefix build/obj/tests/unit/support/,process.o machine.o)

test-programs: $(SANITIZED_TOOLS) $(PLAIN_TOOLS)

build/host/resolve: build/obj-unit/tests/host/names/resolve.o
build/host/play: build/obj-unit/tests/host/viewers/play.o
build/unwind/tracer: build/obj-unit/tests/host/unwind/tracer.o
build/java/sampler: build/obj-unit/tests/runtimes/java/sampler.o
# For a guest, where the sanitizers would take most of the time.
build/unwind/plain-tracer: build/obj/tests/host/unwind/tracer.o $(PLAIN_SUPPORT)
build/host/crowd: build/obj/tests/host/viewers/crowd.o
build/host/long_recording: build/obj/tests/host/long_recording.o
build/bench/bin/capture: build/obj/tests/bench/capture.o
build/bench/bin/replay: build/obj/tests/bench/replay.o
build/unwind/replay: build/obj/tests/bench/unwind_replay.o $(PLAIN_SUPPORT)

build/obj/tests/%.o: READER_FLAGS += -Itests/unit

$(SANITIZED_TOOLS): build/obj-unit/reader.a
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) -o $@ $(filter %.o,$^) $< $(READER_LIBS)

$(PLAIN_TOOLS) $(BENCH_TOOLS) build/unwind/plain-tracer: $(READER_LIBRARY:%.c=build/obj/%.o)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(READER_LIBS)

build/unit/plain-%: build/obj/tests/unit/test_%.o $(UNIT_SUPPORT:%.c=build/obj/%.o) \
		$(READER_LIBRARY:%.c=build/obj/%.o)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -lcmocka $(READER_LIBS)
