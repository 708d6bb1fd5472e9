/* SPDX-License-Identifier: GPL-2.0 */
/* Where objects come from. The table finds files by identity, so that each is parsed once. */
#ifndef ELF_OBJECT_TABLE_H
#define ELF_OBJECT_TABLE_H

#include "elf/file.h"
#include "elf/object.h"

struct object_table *object_table_create(void);

/* The table itself goes once its last object has been put. */
void object_table_destroy(struct object_table *table);

/*
 * Each of these returns one reference. A file that cannot be used gives an OBJECT_OPAQUE. Only one
 * thread may open objects through a table.
 */
struct object *object_table_open(struct object_table *table, const struct file_source *source);
struct object *object_create_opaque(const char *path);
struct object *object_create_vdso(void);
struct object *object_create_jit(uint32_t pid, uint32_t uid, struct file *root);

/* A mapping's reference, which also tells the object's file that @handle is valid meanwhile. */
struct object *object_map(struct object *object, uint64_t handle);
void object_unmap(struct object *object, uint64_t handle);

#endif
