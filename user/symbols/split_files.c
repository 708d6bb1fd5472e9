// SPDX-License-Identifier: GPL-2.0
#include "symbols/split_files.h"

#include "base/memory.h"

static void drop_last(struct split_files *files)
{
	struct debugfile *file = files->objects.items[--files->objects.count];

	debugfile_deinit(file);
	free(file);
}

struct sections *split_files_next(void *context, const char *directory, const char *name,
				  unsigned int *attempt)
{
	struct split_files *files = context;
	struct debugfile *file;

	for (unsigned int i = 0; !files->tried_packages && i < DEBUGFILE_PACKAGE_PLACES; i++)
		debugfile_init_split(&files->packages[i], files->debug, directory, name, i);
	files->tried_packages = true;
	while (*attempt < DEBUGFILE_PACKAGE_PLACES)
		if (files->packages[(*attempt)++].sections)
			return files->packages[*attempt - 1].sections;

	/* The last call's file was of another build. */
	if (*attempt > DEBUGFILE_PACKAGE_PLACES)
		drop_last(files);
	file = xcalloc(1, sizeof(*file));
	vec_push(&files->objects, file);
	while (*attempt < DEBUGFILE_SPLIT_PLACES)
		if (debugfile_init_split(file, files->debug, directory, name, (*attempt)++))
			return file->sections;
	drop_last(files);
	files->any_missing = true;
	return NULL;
}

static bool close_one(struct debugfile *file)
{
	debugfile_close(file);
	return file->sections && file->sections->hit_limit;
}

bool split_files_close(struct split_files *files)
{
	bool hit_limit = false;

	for (size_t i = 0; i < ARRAY_SIZE(files->packages); i++)
		hit_limit |= close_one(&files->packages[i]);
	vec_for_each(file, &files->objects)
		hit_limit |= close_one(*file);
	return hit_limit;
}

void split_files_deinit(struct split_files *files)
{
	for (size_t i = 0; i < ARRAY_SIZE(files->packages); i++)
		debugfile_deinit(&files->packages[i]);
	while (files->objects.count)
		drop_last(files);
	vec_free(&files->objects);
}
