# SPDX-License-Identifier: GPL-2.0
# wtread under ThreadSanitizer, for tests/guest/test_races.py.

TSAN = -O1 -g1 -fsanitize=thread

build/obj-tsan/%.o: %.c VERSION
	@mkdir -p $(@D)
	$(CC) $(READER_FLAGS) $(TSAN) -MMD -MP -c -o $@ $<

build/tsan/wtread: $(READER_SOURCES:%.c=build/obj-tsan/%.o)
	@mkdir -p $(@D)
	$(CC) $(TSAN) -static-libtsan -o $@ $^ $(READER_LIBS)

-include $(shell find build/obj-tsan -name '*.d' 2>/dev/null)
