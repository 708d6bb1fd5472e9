/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of this directory, and no others, know about objects. */
#ifndef ELF_OBJECT_PRIVATE_H
#define ELF_OBJECT_PRIVATE_H

#include <stdatomic.h>
#include <sys/queue.h>

#include "elf/object_table.h"

struct object_slot_data {
	void *data;
	void (*destroy)(void *data);
};

struct object_private {
	struct object public;
	atomic_size_t references;
	struct file *file;
	struct timespec modified; /* when it was first opened */
	const uint8_t *image; /* the vDSO's, in place of a file */
	struct file *root;
	struct object_slot_data slots[OBJECT_SLOT_COUNT];

	/* Set for files that other processes can find. The links are under the table's lock. */
	struct object_table *table;
	struct file_identity identity;
	struct object_private *same_hash;
	TAILQ_ENTRY(object_private) idle;
};

static inline struct object_private *object_private(const struct object *object)
{
	return (struct object_private *)object;
}

/* Takes over the reference to @file, and returns one to the object. */
struct object *object_create_file(struct file *file, const char *path, struct file *root);

void object_free(struct object_private *object);

/* Copies up to @size bytes from a file offset. Returns how many. */
size_t object_pread(const struct object *object, uint64_t offset, void *buffer, size_t size);

/* Fills in what the program headers say. False, with nothing to free, if they are unusable. */
bool elf_headers_read(struct object *object);

void object_table_put(struct object_private *object);

#endif
