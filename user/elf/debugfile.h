/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Separate debug files. Paths that come from the target are resolved inside its root, only regular
 * files are opened, and a file counts only if its build id or checksum is the expected one.
 *
 * Nothing here uses the network. All of it is safe on any thread that holds a reference to the
 * object.
 */
#ifndef ELF_DEBUGFILE_H
#define ELF_DEBUGFILE_H

#include <sys/stat.h>

#include "elf/sections.h"

/* An ELF file and how to reopen it. All zeros is none. It must not move while it is read. */
struct debugfile {
	struct sections *sections;
	const struct object *object;
	char *path; /* NULL for the object's own file */
	bool is_ours; /* @path is in our root, not the target's */
	struct file *source; /* NULL while it is closed */
	struct stat identity; /* once the file differs from this, reads fail */
};

/* Each of these fills in @file, which was empty, and says whether it found anything. */
bool debugfile_init_own(struct debugfile *file, const struct object *object);
/* Looks by build id and by debug link in the target's root, then by build id in ours. */
bool debugfile_init_separate(struct debugfile *file, const struct debugfile *own);
/* The symbol table that is packed into @own's .gnu_debugdata. */
bool debugfile_init_mini(struct debugfile *file, const struct debugfile *own);
/* The file into which dwz moved parts of @debug. Sets @id, found or not, if @debug names one. */
bool debugfile_init_supplement(struct debugfile *file, const struct debugfile *debug,
			       struct build_id *id);
/* The file at @path in our own root, if it has that @id. */
bool debugfile_init_at(struct debugfile *file, const char *path, const struct build_id *id);

/* Closes the file, which would keep a file system busy. A later read opens it again. */
void debugfile_close(struct debugfile *file);
void debugfile_deinit(struct debugfile *file);

/* In hexadecimal, for the caller to free. */
char *debugfile_id_text(const struct build_id *id);

#endif
