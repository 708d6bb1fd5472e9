/* SPDX-License-Identifier: GPL-2.0 */
/*
 * libelf on untrusted files: it parses their headers and notes, but not their sections' contents.
 * We have no descriptor to give it (see elf/file.h), so it gets a copy of the part in question.
 */
#ifndef ELF_LIBRARY_H
#define ELF_LIBRARY_H

#include <gelf.h>

#include "elf/object.h"

enum library_table {
	LIBRARY_SEGMENTS,
	LIBRARY_SECTIONS,
};

struct library {
	size_t (*read)(const void *context, uint64_t offset, void *buffer, size_t size);
	const void *context; /* of @read */
	Elf *elf;
	void *copy;
};

/*
 * Gives @library->elf the file's header and one of its tables, which is empty if it cannot be read.
 * NULL unless the file is little-endian ELF. Call library_close() either way.
 */
Elf *library_open(struct library *library, enum library_table table);
void library_close(struct library *library);

/* The build id among the notes at @offset, if there is one. */
struct build_id library_build_id(const struct library *library, uint64_t offset, uint64_t size,
				 uint64_t alignment);

#endif
