// SPDX-License-Identifier: GPL-2.0
#include "runtimes/hotspot/archive.h"

#include <limits.h>

#include "base/memory.h"

#define READ_ONLY_REGION 1
#define MAX_HEADER 512

/* In a region, as cds.h has it: the checksum, flags, two offsets, and then the exported size. */
#define FILE_OFFSET_BEFORE_USED 16
#define CHECKSUM_SIZE 4

/* Which of these the JVM takes from beside libjvm.so depends on its heap's size and its flags. */
static const char *const default_names[] = {
	"classes.jsa",
	"classes_nocoops.jsa",
	"classes_coh.jsa",
	"classes_nocoops_coh.jsa",
};

static const char *const path_flags[] = { "SharedArchiveFile", "AOTCache" };

/* The JVM's copy of the read-only region's description. */
struct region {
	uint64_t offset; /* in the header */
	uint64_t used; /* the offset of that field */
	uint8_t bytes[MAX_HEADER];
};

static void try_file(struct reader *reader, const struct region *region, const char *path)
{
	uint64_t place = region->used - FILE_OFFSET_BEFORE_USED;
	uint8_t bytes[MAX_HEADER];
	struct file *file;

	if (reader->archive)
		return;
	file = file_open_in(reader->library->root, path, true);
	if (file && file_read(file, bytes, sizeof(bytes), region->offset) == sizeof(bytes) &&
	    !memcmp(bytes, region->bytes, CHECKSUM_SIZE) &&
	    !memcmp(bytes + place, region->bytes + place, FILE_OFFSET_BEFORE_USED + WORD_SIZE)) {
		memcpy(&reader->archive_offset, bytes + place, WORD_SIZE);
		reader->archive = file_get(file);
	}
	file_put(file);
}

void archive_open(struct reader *reader, const struct layout *layout)
{
	const struct object *library = reader->library;
	uint64_t size = layout->items[SIZEOF_REGION].value, info, header;
	struct region region = {
		.offset = layout->items[ARCHIVE_REGIONS].value + READ_ONLY_REGION * size,
		.used = layout->items[REGION_USED].value,
	};
	char path[PATH_MAX];

	reader->failed = size > MAX_HEADER || region.used < FILE_OFFSET_BEFORE_USED ||
			 region.used > MAX_HEADER - WORD_SIZE;
	info = layout_fetch(layout, reader, 0, ARCHIVE_INFO);
	header = layout_fetch(layout, reader, info, ARCHIVE_HEADER);
	if (reader->failed || !reader_copy(reader, header + region.offset, region.bytes, size))
		return;
	reader->archive_address = layout_pick(layout, region.bytes, size, REGION_ADDRESS);
	reader->archive_size = layout_pick(layout, region.bytes, size, REGION_USED);

	for (size_t i = 0; i < ARRAY_SIZE(default_names); i++) {
		AUTO_FREE char *beside = xasprintf("%.*s%s", (int)(library->name - library->path),
						   library->path, default_names[i]);

		try_file(reader, &region, beside);
	}
	for (size_t i = 0; i < ARRAY_SIZE(path_flags) && !reader->archive; i++) {
		uint64_t text = layout_flag(layout, reader, path_flags[i], WORD_SIZE);

		if (text && reader_string(reader, text, path, sizeof(path))) {
			path[strcspn(path, ":")] = '\0';
			try_file(reader, &region, path);
		}
	}
}
