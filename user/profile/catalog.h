/* SPDX-License-Identifier: GPL-2.0 */
/* The strings, frames and stacks that a feed has been given, each once, as they were given. */
#ifndef PROFILE_CATALOG_H
#define PROFILE_CATALOG_H

#include "base/intern.h"
#include "profile/session.h"

/* The id of "". */
#define CATALOG_NO_STRING 0

/* The stack with no frames. It is valid without a call to feed_stack(), and never forgotten. */
#define FEED_EMPTY_STACK 0

struct feed_frame {
	const char *name; /* still mangled; or "libfoo.so+0x1a2b"; kernel names without "_[k]" */
	const char *file; /* source file */
	const char *module; /* the object's path as the target saw it */
	const char *build_id; /* in hexadecimal */
	uint64_t address; /* in the object's own address space; ignored for kernel frames */
	uint32_t line;
	uint32_t flags; /* FRAME_ */
};

struct catalog {
	struct intern strings;
	struct intern frames;
	struct intern stacks;
};

struct catalog_frame {
	uint64_t address;
	uint32_t name, file, module, build_id; /* strings */
	uint32_t line;
	uint32_t flags;
};

struct catalog_stack {
	const uint32_t *frames;
	size_t depth;
};

void catalog_init(struct catalog *catalog);
void catalog_free(struct catalog *catalog);

uint32_t catalog_add_string(struct catalog *catalog, const char *text);
uint32_t catalog_add_frame(struct catalog *catalog, const struct feed_frame *frame);
uint32_t catalog_add_stack(struct catalog *catalog, const uint32_t *frames, size_t depth);

/* Adds a stack of another catalog, with its frames and their strings. */
uint32_t catalog_import_stack(struct catalog *catalog, const struct catalog *from, uint32_t id);

/* Roughly the bytes in use. */
size_t catalog_size(const struct catalog *catalog);

static inline const char *catalog_string(const struct catalog *catalog, uint32_t id)
{
	return intern_data(&catalog->strings, id);
}

static inline const struct catalog_frame *catalog_frame(const struct catalog *catalog, uint32_t id)
{
	return intern_data(&catalog->frames, id);
}

static inline struct catalog_stack catalog_stack(const struct catalog *catalog, uint32_t id)
{
	return (struct catalog_stack){ intern_data(&catalog->stacks, id),
				       intern_size(&catalog->stacks, id) / sizeof(uint32_t) };
}

#endif
