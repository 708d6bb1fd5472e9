/* SPDX-License-Identifier: GPL-2.0 */
/* The .dwp package and the .dwo files of one binary, each opened when a unit needs it. */
#ifndef WT_SYMBOLS_SPLIT_FILES_H
#define WT_SYMBOLS_SPLIT_FILES_H

#include "base/vec.h"
#include "elf/debugfile.h"

/* All zeros but for @debug is ready for use. */
struct split_files {
	const struct debugfile *debug; /* has the skeletons */
	bool any_missing;

	struct debugfile packages[DEBUGFILE_PACKAGE_PLACES];
	bool tried_packages;
	VEC(struct debugfile *) objects;
};

/* A split_file_fn, whose @context is a struct split_files. */
struct sections *split_files_next(void *context, const char *directory, const char *name,
				  unsigned int *attempt);

/* Closes them all, as debugfile_close() does. Says whether a limit has cut any of them short. */
bool split_files_close(struct split_files *files);
void split_files_deinit(struct split_files *files);

#endif
