# SPDX-License-Identifier: GPL-2.0
# wtread, and its unit tests and fuzzers. Each kind of build has its own folder of objects.

CFLAGS ?= -O2 -g
FUZZ_CC ?= clang

# A file in a folder that is named after an architecture is built only for that.
TARGET := $(if $(findstring aarch64,$(shell $(CC) -dumpmachine)),arm64,x86_64)
OTHER_ARCH := $(filter-out $(TARGET),x86_64 arm64)
for_target = $(foreach file,$(1),$(if $(findstring /$(OTHER_ARCH)/,$(file)),,$(file)))

READER_SOURCES := $(call for_target,$(sort $(wildcard user/*.c user/*/*.c user/*/*/*.c \
	user/*/*/*/*.c)))
READER_LIBRARY := $(filter-out user/main.c,$(READER_SOURCES))
READER_FLAGS = -std=gnu11 -pthread -D_GNU_SOURCE -DWTREAD_VERSION='"$(VERSION)"' -Iuser -Iinclude \
	-fsigned-char -Wall -Wextra $(if $(WERROR),-Werror)
READER_LIBS = -pthread -Wl,--as-needed -ldw -lelf -lunwind-generic -liberty -lzstd -llzma -lz \
	-lncursesw -ltinfo -ldl -lm
SANITIZE = -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZ_FLAGS = $(SANITIZE) -fprofile-instr-generate -fcoverage-mapping

UNIT_TESTS := $(patsubst tests/%.c,build/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(wildcard tests/unit/support/*.c)
FUZZERS := $(patsubst tests/%.c,build/%,$(wildcard tests/fuzz/fuzz_*.c))

wtread: $(READER_SOURCES:%.c=build/obj/%.o)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(READER_LIBS)

COMPILE_READER = $(CC) $(READER_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<
ECHO_UNLESS_SILENT = $(if $(findstring s,$(firstword -$(MAKEFLAGS))),,$(info $(1)))

# Warnings are shown, and kept for "make lint".
build/obj/%.o: %.c VERSION
	@mkdir -p $(@D) $(call ECHO_UNLESS_SILENT,$(COMPILE_READER))
	@$(COMPILE_READER) 2>$@.warnings; status=$$?; cat $@.warnings >&2; exit $$status

build/obj-unit/%.o: %.c VERSION
	@mkdir -p $(@D)
	$(CC) $(READER_FLAGS) -Itests/unit $(SANITIZE) -MMD -MP -c -o $@ $<

build/obj-fuzz/%.o: %.c VERSION
	@mkdir -p $(@D)
	$(FUZZ_CC) $(READER_FLAGS) $(FUZZ_FLAGS) -fsanitize=fuzzer-no-link -MMD -MP -c -o $@ $<

# The assembler embeds the flame graph's page, so the compiler's dependency files miss its sources.
$(foreach kind,obj obj-unit obj-fuzz obj-tsan,build/$(kind)/user/formats/flamegraph.o): \
	$(wildcard user/formats/flamegraph/*)

# Thin archives: two sources may share a base name.
build/obj-unit/reader.a: $(patsubst %.c,build/obj-unit/%.o,$(READER_LIBRARY) $(UNIT_SUPPORT))
build/obj-fuzz/reader.a: $(READER_LIBRARY:%.c=build/obj-fuzz/%.o)
build/obj-unit/reader.a build/obj-fuzz/reader.a:
	$(RM) $@
	$(AR) qcT $@ $^

build/unit/%: build/obj-unit/tests/unit/%.o build/obj-unit/reader.a
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) -o $@ $^ -lcmocka $(READER_LIBS)

build/fuzz/%: build/obj-fuzz/tests/fuzz/%.o build/obj-fuzz/reader.a
	@mkdir -p $(@D)
	$(FUZZ_CC) $(FUZZ_FLAGS) -fsanitize=fuzzer -o $@ $^ $(READER_LIBS)

.PHONY: unit
unit: $(UNIT_TESTS)
	@set -e; for test in $^; do $$test; done

.SECONDARY:
-include $(shell find build/obj build/obj-unit build/obj-fuzz -name '*.d' 2>/dev/null)
