/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of this directory, and no others, know about objects. */
#ifndef ELF_OBJECT_PRIVATE_H
#define ELF_OBJECT_PRIVATE_H

#include <stdatomic.h>
#include <sys/queue.h>

#include "space/space.h"

/* A root directory, shared by the spaces that have it and by the objects found through them. */
struct root {
	atomic_uint references;
	int fd;
};

struct object_slot_data {
	void *data;
	void (*destroy)(void *data);
};

struct object_private {
	struct object public;
	atomic_size_t references;
	int fd;
	struct timespec modified; /* when it was first opened */
	const uint8_t *image; /* the vDSO's, in place of a descriptor */
	struct root *root;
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

/* Takes @fd. */
struct root *root_create(int fd);
/* Both accept NULL. */
struct root *root_get(struct root *root);
void root_put(struct root *root);

/* These return one reference. object_create_file() takes @fd, which may be -1. */
struct object *object_create_file(int fd, const char *path, struct root *root);
struct object *object_create_vdso(void);
struct object *object_create_jit(uint32_t pid, uint32_t uid, struct root *root);

/* Drops the descriptors; object_free() does that and frees the rest. */
void object_close(struct object_private *object);
void object_free(struct object_private *object);

/* Copies up to @size bytes from a file offset. Returns how many. */
size_t object_pread(const struct object *object, uint64_t offset, void *buffer, size_t size);

/* Fills in what the program headers say. False, with nothing to free, if they are unusable. */
bool elf_headers_read(struct object *object);

/* Whether libelf can open the file without allocating much. */
bool elf_headers_are_modest(int fd);

/* Finds files by identity, so that each is parsed once. Safe on any thread. */
struct object_table *object_table_create(void);

/* The table itself goes once its last object has been put. */
void object_table_destroy(struct object_table *table);

/* A reference to the file's object if that is in use; else NULL. */
struct object *object_table_find(struct object_table *table, const struct file_identity *identity);

/*
 * After object_table_find() has failed: takes @fd, and returns a reference to the idle object of
 * that file or to a new one. Only one thread adds objects.
 */
struct object *object_table_add(struct object_table *table, const struct map_info *info, int fd,
				struct root *root);

void object_table_put(struct object_private *object);

#endif
