# SPDX-License-Identifier: GPL-2.0
# The unwinder's test tools and its benchmark.

build/unwind/tracer: build/obj-unit/tests/host/unwind/tracer.o build/obj-unit/reader.a
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) -o $@ $^ $(READER_LIBS)

test-programs: build/unwind/tracer
