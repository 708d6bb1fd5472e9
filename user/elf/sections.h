/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The sections of an untrusted ELF file, read piece by piece.
 *
 * libelf reads the table of sections. Their contents are read here, since a profile needs little of
 * them (docs/names.md has the comparison): a plain section in chunks, and a compressed one only as
 * far as it has been asked for. Nothing is mapped, so a file that shrinks gives failed reads.
 * One thread at a time may use a file.
 */
#ifndef ELF_SECTIONS_H
#define ELF_SECTIONS_H

#include "base/cursor.h"
#include "elf/object.h"

/* The most bytes that are kept in memory for one file. elf/cache.h limits the total. */
#define SECTIONS_FILE_LIMIT (512ULL << 20)

struct section_cache;

struct section {
	const char *name;
	uint32_t type;
	uint32_t link;
	uint64_t flags;
	uint64_t address;
	uint64_t entry_size;
	uint64_t file_offset;
	uint64_t file_size; /* 0 if the file lacks the contents */
	uint64_t memory_size;
	struct sections *file;
	struct section_cache *cache;
};

/* Copies up to @size bytes from a file offset, and returns how many. */
typedef size_t sections_read_fn(const void *context, uint64_t offset, void *buffer, size_t size);

/* Others read the first group; the rest is private. */
struct sections {
	bool is_64_bit;
	uint16_t machine;
	struct build_id build_id;
	bool hit_limit; /* a read was refused because of a limit */

	sections_read_fn *read;
	const void *context;
	void *image; /* owned, or NULL */
	uint64_t size;
	struct section *table;
	size_t count;
	uint64_t charged;
};

/* These give NULL unless the file is little-endian ELF. The second takes over @image. */
struct sections *sections_create(sections_read_fn *read, const void *context, uint64_t size);
struct sections *sections_from_image(void *image, size_t size);
void sections_destroy(struct sections *file);

/* Counts memory that was derived from the file, until it is destroyed. False past a limit. */
bool sections_charge(struct sections *file, uint64_t bytes);

/* Each gives NULL if there is none. The last two pass over sections without contents. */
struct section *sections_at(struct sections *file, size_t index);
struct section *sections_find(struct sections *file, const char *name);
struct section *sections_find_type(struct sections *file, uint32_t type);
/* The section of code that holds @address. */
struct section *sections_find_code(struct sections *file, uint64_t address);

/* In all that follows, a NULL section is an empty one, and offsets count inflated bytes. */
uint64_t section_size(struct section *section);

/*
 * At most @size bytes from @offset: fewer at the section's end, and a failed cursor past it or if
 * they cannot be read. They last until sections_destroy().
 */
struct cursor section_view(struct section *section, uint64_t offset, uint64_t size);
/* NULL if it cannot be read or does not end within 64 KiB. */
const char *section_string(struct section *section, uint64_t offset);
/* Like section_view(), into @buffer, without keeping the chunk around the bytes. */
struct cursor section_peek(struct section *section, uint64_t offset, void *buffer, size_t size);

#endif
