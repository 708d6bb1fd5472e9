/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The executable mappings of every address space being profiled. The caller applies changes and
 * unwinds samples in the order in which they happened, so each sample meets the mappings of its
 * own moment. One thread only; the objects may be handed to others.
 */
#ifndef SPACE_SPACE_H
#define SPACE_SPACE_H

#include <stdbool.h>
#include <stdint.h>

#include "elf/file.h"
#include "space/mapping.h"

struct spaces;
struct space;

struct space_info {
	uint32_t pid; /* in the process's own pid namespace */
	uint32_t uid;
	uint64_t root_handle;
	uint32_t our_pid; /* in ours */
};

enum map_kind {
	MAP_KIND_FILE,
	MAP_KIND_ANONYMOUS,
	MAP_KIND_VDSO,
	MAP_KIND_BEFORE_FILE, /* anonymous; the file is the next mapping's: WTS_MAP_BEFORE_FILE */
};

struct map_info {
	enum map_kind kind;
	uint64_t start;
	uint64_t end;

	/* MAP_KIND_FILE and MAP_KIND_BEFORE_FILE */
	uint64_t offset; /* in bytes */
	struct file_identity identity;
	const char *path; /* copied */
	uint64_t handle;
};

struct spaces *spaces_create(file_open_fn open_file, void *context);

/* Removes every space. */
void spaces_clear(struct spaces *spaces);

/* Objects that are still referenced elsewhere stay valid. Accepts NULL. */
void spaces_destroy(struct spaces *spaces);

/* Adds an empty space, in place of any that has the same @key. */
struct space *spaces_add(struct spaces *spaces, uint64_t key, const struct space_info *info);

/* NULL if @key is unknown. */
struct space *spaces_find(const struct spaces *spaces, uint64_t key);

/* Does nothing if @key is unknown. */
void spaces_remove(struct spaces *spaces, uint64_t key);

/*
 * Replaces whatever the range held. A file that cannot be used becomes an OBJECT_OPAQUE. Memory
 * that has taken the place of a file's code, as a copy on huge pages does, counts as that file.
 */
void space_map(struct space *space, const struct map_info *info);

/* Any range: mappings are cut or split as needed. */
void space_unmap(struct space *space, uint64_t start, uint64_t end);

/* The mapping that holds @address, valid until the space next changes; or NULL. */
const struct mapping *space_find(struct space *space, uint64_t address);

const struct space_info *space_info(const struct space *space);

/* Whether the process has ever mapped anonymous code. */
bool space_has_jit(const struct space *space);

/* Changes with the mappings. No two spaces of one set that have mappings share a version. */
uint64_t space_version(const struct space *space);

#endif
