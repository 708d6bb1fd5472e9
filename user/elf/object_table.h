/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the objects of mapped files, so that each is parsed once. */
#ifndef ELF_OBJECT_TABLE_H
#define ELF_OBJECT_TABLE_H

#include "elf/object.h"

struct object_table *object_table_create(void);

/* The table itself goes once its last object has been put. */
void object_table_destroy(struct object_table *table);

/*
 * The object that a mapping of @size bytes from @offset shows. With an @offset of 0, the file is
 * not searched for an image inside it. Returns one reference, to an OBJECT_OPAQUE if the file is
 * unusable. For one thread only.
 */
struct object *object_table_open(struct object_table *table, const struct file_source *source,
				 uint64_t offset, uint64_t size);

#endif
