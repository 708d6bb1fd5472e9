/* SPDX-License-Identifier: GPL-2.0 */
/* libelf on untrusted files: it reads their headers and notes, but not their sections' contents. */
#ifndef ELF_LIBRARY_H
#define ELF_LIBRARY_H

#include <gelf.h>
#include <stdbool.h>

/* Whether libelf can open the file without allocating much. */
bool elf_headers_are_modest(int fd);

/*
 * Opens @image, or else @fd, which is read and never mapped. Both are borrowed until elf_end().
 * NULL unless it is little-endian ELF.
 */
Elf *library_open(int fd, void *image, size_t size);

/* Copies the build id from the notes at @offset to @id. Returns its size, or 0 if none fits. */
size_t library_build_id(Elf *elf, uint64_t offset, uint64_t size, uint64_t alignment, uint8_t *id,
			size_t room);

#endif
