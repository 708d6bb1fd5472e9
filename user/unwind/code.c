// SPDX-License-Identifier: GPL-2.0
#include "unwind/code.h"

#include <string.h>
#include <sys/param.h>

size_t code_read(const struct code *code, uint64_t address, void *buffer, size_t size)
{
	const struct object_segment *segment;

	if (code->memory)
		return code->memory->read(code->memory, address + code->bias, buffer, size);
	segment = object_segment_at(code->object, address);
	return segment && segment->executable ? object_read(code->object, address, buffer, size) :
						0;
}

/* How far it is from an address that cannot be read to the next one that might be. */
static uint64_t gap_at(const struct code *code, uint64_t address)
{
	uint64_t gap = UINT64_MAX;

	if (code->memory)
		return SNAPSHOT_PAGE_SIZE - (address + code->bias) % SNAPSHOT_PAGE_SIZE;
	for (size_t i = 0; i < code->object->segment_count; i++)
		if (code->object->segments[i].address != address)
			gap = MIN(gap, code->object->segments[i].address - address);
	return gap;
}

size_t code_read_window(const struct code *code, uint64_t address, void *buffer, size_t size)
{
	size_t total = 0;

	memset(buffer, 0, size);
	for (size_t at = 0; at < size;) {
		size_t got = code_read(code, address + at, (char *)buffer + at, size - at);

		total += got;
		at += got ?: MIN(gap_at(code, address + at), size);
	}
	return total;
}

void code_site_init(struct code_site *site, const struct code *code, uint64_t pc, bool interrupted)
{
	uint8_t byte;

	*site = (struct code_site){ .code = *code, .pc = pc, .interrupted = interrupted };
	site->readable = code_read_window(code, pc - SITE_REACH, site->bytes,
					  sizeof(site->bytes)) == sizeof(site->bytes) ||
			 code_read(code, pc - !interrupted, &byte, 1);
}
