/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Separate debug files. Paths that come from the target are resolved inside its root, or the one
 * that it had before a chroot. Only regular files are opened, and a file counts only if its build
 * id or checksum is the expected one.
 *
 * Nothing here uses the network. All of it is safe on any thread that holds a reference to the
 * object.
 */
#ifndef ELF_DEBUGFILE_H
#define ELF_DEBUGFILE_H

#include <sys/stat.h>

#include "elf/sections.h"

/* Where a path starts. */
enum debug_root {
	DEBUG_ROOT_TARGET,
	DEBUG_ROOT_OUTSIDE, /* the target's, before it entered a chroot */
	DEBUG_ROOT_AROUND, /* the same, in /usr/lib/debug, for an object inside the chroot */
	DEBUG_ROOT_OURS,
};

/* An ELF file and how to reopen it. All zeros is none. It must not move while it is read. */
struct debugfile {
	struct sections *sections;
	const struct object *object;
	char *path; /* NULL for the object's own file */
	enum debug_root root;
	struct file *source; /* NULL while it is closed */
	struct stat identity; /* once the file differs from this, reads fail */
};

/* Each of these fills in @file, which was empty, and says whether it found anything. */
bool debugfile_init_own(struct debugfile *file, const struct object *object);
/* Looks by build id and by debug link in the target's roots, then by build id in ours. */
bool debugfile_init_separate(struct debugfile *file, const struct debugfile *own);
/* The symbol table that is packed into @own's .gnu_debugdata. */
bool debugfile_init_mini(struct debugfile *file, const struct debugfile *own);
/* The file into which dwz moved parts of @debug. Sets @id, found or not, if @debug names one. */
bool debugfile_init_supplement(struct debugfile *file, const struct debugfile *debug,
			       struct build_id *id);
/*
 * The place number @attempt, from 0, of those where a split unit of @debug can be: packages first,
 * then the .dwo file that it calls @name in @directory. The caller checks the unit's id.
 */
#define DEBUGFILE_PACKAGE_PLACES 4
#define DEBUGFILE_SPLIT_PLACES 10
bool debugfile_init_split(struct debugfile *file, const struct debugfile *debug,
			  const char *directory, const char *name, unsigned int attempt);
/* The file at @path in our own root, if it has that @id. */
bool debugfile_init_at(struct debugfile *file, const char *path, const struct build_id *id);

/* Closes the file, which would keep a file system busy. A later read opens it again. */
void debugfile_close(struct debugfile *file);
void debugfile_deinit(struct debugfile *file);

/* In hexadecimal, for the caller to free. */
char *debugfile_id_text(const struct build_id *id);

#endif
