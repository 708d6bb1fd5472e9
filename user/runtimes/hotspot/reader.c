// SPDX-License-Identifier: GPL-2.0
#include "runtimes/hotspot/reader.h"

#include <sys/param.h>

#include "base/memory.h"

void reader_deinit(struct reader *reader)
{
	object_put(reader->library);
	file_put(reader->archive);
	vec_free(&reader->doubted);
}

static bool spend(struct reader *reader)
{
	if (!reader->budget)
		return false;
	reader->budget--;
	return true;
}

/* A page of a mapped file that the JVM has never touched is absent, and is as the file has it. */
static bool copy_from_file(struct reader *reader, uint64_t address, void *buffer, size_t size)
{
	uint64_t into = address - reader->archive_address;

	if (reader->archive && into < reader->archive_size && size <= reader->archive_size - into)
		return file_read(reader->archive, buffer, size, reader->archive_offset + into) ==
		       (ssize_t)size;
	return object_read(reader->library, address - reader->bias, buffer, size) == size;
}

bool reader_copy(struct reader *reader, uint64_t address, void *buffer, size_t size)
{
	if (!reader->failed && size)
		reader->failed =
			!spend(reader) || !(runtime_read(reader->process, address, buffer, size) ||
					    copy_from_file(reader, address, buffer, size));
	if (reader->failed)
		memset(buffer, 0, size);
	return !reader->failed;
}

size_t reader_copy_start(struct reader *reader, uint64_t address, void *buffer, size_t size)
{
	reader->failed = false;
	if (reader_copy(reader, address, buffer, size))
		return size;
	reader->failed = size <= WTS_PAGE_SIZE - address % WTS_PAGE_SIZE;
	size = MIN(size, WTS_PAGE_SIZE - address % WTS_PAGE_SIZE);
	return reader_copy(reader, address, buffer, size) ? size : 0;
}

void reader_copy_some(struct reader *reader, uint64_t address, void *buffer, size_t size)
{
	if (spend(reader))
		runtime_read(reader->process, address, buffer, size);
	else
		memset(buffer, 0, size);
}

/* Nearly every string that is wanted is a constant in the library, whose file is cached. */
bool reader_string(struct reader *reader, uint64_t address, char *text, size_t size)
{
	size_t got = object_read(reader->library, address - reader->bias, text, size - 1);

	while (got < size - 1 && !memchr(text, '\0', got) && !reader->failed) {
		size_t piece = MIN(size - 1 - got, WTS_PAGE_SIZE - (address + got) % WTS_PAGE_SIZE);

		reader_copy(reader, address + got, text + got, piece);
		got += piece;
	}
	text[reader->failed ? 0 : got] = '\0';
	return !reader->failed;
}

uint64_t reader_number(struct reader *reader, uint64_t address, size_t size)
{
	uint64_t value = 0;

	reader_copy(reader, address, &value, size);
	return value;
}

void reader_note(struct reader *reader, struct facts *facts, uint64_t address, size_t size,
		 uint64_t value)
{
	facts->pass = reader->pass;
	facts->addresses[facts->count] = address;
	facts->sizes[facts->count] = size;
	facts->values[facts->count++] = value;
}

void reader_check(struct reader *reader)
{
	AUTO_FREE struct wts_range *ranges = NULL;
	AUTO_FREE uint8_t *bytes = NULL;
	const struct wts_range *range;
	struct cursor cursor;
	size_t count = 0;

	if (!reader->doubted.count)
		return;
	ranges = xcalloc(reader->doubted.count * MAX_FACTS, sizeof(*ranges));
	bytes = xcalloc(reader->doubted.count * MAX_FACTS, WORD_SIZE);
	vec_for_each(facts, &reader->doubted) {
		for (size_t i = 0; i < (*facts)->count; i++)
			ranges[count++] = (struct wts_range){ .address = (*facts)->addresses[i],
							      .size = (*facts)->sizes[i] };
	}
	runtime_read_ranges(reader->process, ranges, count, bytes);
	cursor = cursor_over(bytes, count * WORD_SIZE);
	range = ranges;
	vec_for_each(facts, &reader->doubted) {
		for (size_t i = 0; i < (*facts)->count; i++, range++) {
			if (cursor_unsigned(&cursor, range->size) != (*facts)->values[i] &&
			    !range->holes)
				(*facts)->stale = reader->met_stale = true;
		}
	}
	reader->doubted.count = 0;
}
