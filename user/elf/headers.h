/* SPDX-License-Identifier: GPL-2.0 */
/* Objects made from ELF headers: segments and build id are read at once, sections on demand. */
#ifndef ELF_HEADERS_H
#define ELF_HEADERS_H

#include "elf/object.h"

/* Each returns one reference, to an OBJECT_OPAQUE if need be. The first takes over @file. */
struct object *object_create_file(struct file *file, uint64_t base, const char *path,
				  struct file *root);
struct object *object_create_vdso(void);

/* Whether a mapping of @size bytes from the file offset @offset shows code of @object. */
bool object_has_code_at(const struct object *object, uint64_t offset, uint64_t size);

/*
 * Where the ELF image starts whose code such a mapping shows, as in an archive whose members are
 * aligned to pages; 0 if none is found. The bytes read are taken off *@budget.
 */
uint64_t object_find_image(struct file *file, uint64_t offset, uint64_t size, uint64_t *budget);

#endif
