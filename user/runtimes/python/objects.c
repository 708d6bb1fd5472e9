// SPDX-License-Identifier: GPL-2.0
#include "runtimes/python/objects.h"

#include <sys/param.h>

#include "base/cursor.h"
#include "base/memory.h"

#define HEAD_SIZE (PYTHON_STRING_STATE + 1) /* the empty bytes object is no longer */

/* The code of frozen modules lies in the interpreter's file, in pages that may never be touched. */
static void fill_from_file(struct runtime_process *process, struct wts_range *range, void *buffer)
{
	const struct mapping *mapping = space_find(process->space, process->start);

	if (range->holes && mapping &&
	    object_read(mapping->object, range->address - mapping->bias, buffer, range->size) ==
		    range->size)
		range->holes = 0;
}

static void read_ranges(struct runtime_process *process, struct wts_range *ranges, size_t count,
			uint8_t *buffer)
{
	if (runtime_read_ranges(process, ranges, count, buffer))
		return;
	for (size_t i = 0; i < count; buffer += ranges[i++].size)
		fill_from_file(process, &ranges[i], buffer);
}

static uint64_t word_at(const uint8_t *head, size_t offset)
{
	uint64_t word;

	memcpy(&word, head + offset, sizeof(word));
	return word;
}

/* Says where the contents are. Returns the bytes in a character, or 0 if there are none to read. */
static unsigned int locate(const struct python_layout *layout, const struct python_object *object,
			   const uint8_t *head, struct wts_range *body)
{
	uint64_t length = word_at(head, PYTHON_OBJECT_SIZE);
	unsigned int state = head[PYTHON_STRING_STATE],
		     width = state >> PYTHON_STRING_KIND_SHIFT & 7;

	if (object->is_bytes && length <= WTS_MAX_RANGE_SIZE) {
		*body = (struct wts_range){ object->address + PYTHON_BYTES_DATA, length, 0 };
		return 1;
	}
	if (object->is_bytes || length > INT32_MAX || !(state & PYTHON_STRING_COMPACT) ||
	    (width != 1 && width != 2 && width != 4))
		return 0;
	body->address = object->address +
			(state & PYTHON_STRING_ASCII ? layout->ascii_text : layout->compact_text);
	body->size = MIN(length, RUNTIME_MAX_NAME) * width;
	return width;
}

static char *put_utf8(char *to, uint32_t letter)
{
	int more = (letter >= 0x80) + (letter >= 0x800) + (letter >= 0x10000);

	/* Python keeps a path's bytes that are not UTF-8 as lone surrogates. */
	if (!letter || letter > 0x10ffff || (letter >= 0xd800 && letter < 0xe000)) {
		*to++ = '?';
		return to;
	}
	*to++ = (char)((more ? 0xff80 >> more : 0) | letter >> 6 * more);
	while (more--)
		*to++ = (char)(0x80 | (letter >> 6 * more & 0x3f));
	return to;
}

static void convert(struct python_object *object, struct cursor body, unsigned int width)
{
	char *to = object->data = xmalloc(body.left * 2 + 1);

	while (body.left) {
		if (object->is_bytes)
			*to++ = (char)cursor_u8(&body);
		else
			to = put_utf8(to, cursor_unsigned(&body, width));
	}
	*to = '\0';
	object->size = to - object->data;
}

void python_objects_read(struct runtime_process *process, const struct python_layout *layout,
			 struct python_object *objects, size_t count)
{
	struct wts_range heads[PYTHON_MAX_OBJECTS] = {}, bodies[PYTHON_MAX_OBJECTS] = {};
	uint8_t head[PYTHON_MAX_OBJECTS][HEAD_SIZE];
	unsigned int widths[PYTHON_MAX_OBJECTS];
	AUTO_FREE uint8_t *bytes = NULL;
	size_t total = 0;

	for (size_t i = 0; i < count; i++)
		heads[i] = (struct wts_range){ objects[i].address, HEAD_SIZE, 0 };
	read_ranges(process, heads, count, head[0]);
	for (size_t i = 0; i < count; i++) {
		objects[i].hash = word_at(head[i], PYTHON_STRING_HASH);
		widths[i] = heads[i].holes ? 0 : locate(layout, &objects[i], head[i], &bodies[i]);
		total += bodies[i].size;
	}
	bytes = xmalloc(total + 1);
	read_ranges(process, bodies, count, bytes);
	for (size_t i = 0, at = 0; i < count; at += bodies[i++].size) {
		if (widths[i] && !bodies[i].holes)
			convert(&objects[i], cursor_over(bytes + at, bodies[i].size), widths[i]);
	}
}
