/* SPDX-License-Identifier: GPL-2.0 */
/* Objects made from ELF headers: segments and build id are read at once, sections on demand. */
#ifndef ELF_HEADERS_H
#define ELF_HEADERS_H

#include "elf/object.h"

/* Each returns one reference, to an OBJECT_OPAQUE if need be. The first takes over @file. */
struct object *object_create_file(struct file *file, const char *path, struct file *root);
struct object *object_create_vdso(void);

#endif
