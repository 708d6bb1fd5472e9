// SPDX-License-Identifier: GPL-2.0
#include "space/space.h"

#include <search.h>
#include <string.h>

#include "base/map.h"
#include "base/memory.h"
#include "elf/headers.h"
#include "elf/object_table.h"
#include "space/generator.h"
#include "space/moved.h"

#define RECENT_MAPPINGS 32
#define RECENT_SHIFT 16

/* A root handle means the same directory only for as long as some space has it. */
struct root_use {
	struct file *root;
	size_t spaces;
};

struct spaces {
	struct file_opener opener;
	struct map by_key;
	struct map roots; /* by handle */
	struct object_table *objects;
	struct object *vdso;
	uint64_t last_version;
};

struct space {
	struct spaces *spaces;
	struct space_info info;
	struct file *root;
	struct object *jit;
	const char *map_advice; /* for @jit */
	uint64_t version;
	void *tree; /* of mappings, which never overlap */
	const struct mapping *recent[RECENT_MAPPINGS];
};

/* Overlapping ranges are equal, so one search finds some mapping that touches a range. */
static int compare_ranges(const void *left, const void *right)
{
	const struct mapping *a = left, *b = right;

	if (a->end <= b->start)
		return -1;
	return a->start >= b->end;
}

static struct mapping *find_overlap(const struct space *space, uint64_t start, uint64_t end)
{
	struct mapping range = { .start = start, .end = end };
	struct mapping **node = tfind(&range, &space->tree, compare_ranges);

	return node ? *node : NULL;
}

static void insert_mapping(struct space *space, struct mapping mapping)
{
	struct mapping *copy = xmemdup(&mapping, sizeof(mapping));

	if (tsearch(copy, &space->tree, compare_ranges))
		object_map(copy->object, copy->handle);
	else
		free(copy);
}

static void free_mapping(void *data)
{
	struct mapping *mapping = data;

	object_unmap(mapping->object, mapping->handle);
	free(mapping);
}

static struct file *use_root(struct spaces *spaces, uint64_t handle)
{
	struct map_entry *entry = map_insert(&spaces->roots, handle);
	struct root_use *use = entry->pointer;

	if (!use)
		entry->pointer = use = xcalloc(1, sizeof(*use));
	use->spaces++;
	if (!use->root) {
		use->root = file_open_root(&spaces->opener, handle);
		file_add_handle(use->root, handle);
	}
	return use->root;
}

static void leave_root(struct spaces *spaces, uint64_t handle)
{
	struct root_use *use = map_pointer(&spaces->roots, handle);

	if (--use->spaces)
		return;
	map_remove(&spaces->roots, handle);
	file_drop_handle(use->root, handle, true);
	file_put(use->root);
	free(use);
}

static void free_space(struct space *space)
{
	tdestroy(space->tree, free_mapping);
	object_put(space->jit);
	leave_root(space->spaces, space->info.root_handle);
	free(space);
}

struct spaces *spaces_create(file_open_fn open_file, void *context)
{
	struct spaces *spaces = xcalloc(1, sizeof(*spaces));

	spaces->opener = (struct file_opener){ open_file, context };
	spaces->objects = object_table_create();
	return spaces;
}

void spaces_clear(struct spaces *spaces)
{
	map_for_each(entry, &spaces->by_key)
		free_space(entry->pointer);
	map_free(&spaces->by_key);
}

void spaces_destroy(struct spaces *spaces)
{
	if (!spaces)
		return;
	spaces_clear(spaces);
	map_free(&spaces->roots);
	object_put(spaces->vdso);
	object_table_destroy(spaces->objects);
	free(spaces);
}

struct space *spaces_add(struct spaces *spaces, uint64_t key, const struct space_info *info)
{
	struct space *space = xcalloc(1, sizeof(*space));

	spaces_remove(spaces, key);
	space->spaces = spaces;
	space->info = *info;
	space->root = use_root(spaces, info->root_handle);
	map_insert(&spaces->by_key, key)->pointer = space;
	return space;
}

struct space *spaces_find(const struct spaces *spaces, uint64_t key)
{
	return map_pointer(&spaces->by_key, key);
}

void spaces_remove(struct spaces *spaces, uint64_t key)
{
	struct space *space = spaces_find(spaces, key);

	if (!space)
		return;
	map_remove(&spaces->by_key, key);
	free_space(space);
}

static struct object *get_jit(struct space *space)
{
	if (!space->jit)
		space->jit = object_create_jit(space->info.pid, space->info.uid, space->root);
	return object_get(space->jit);
}

static struct object *get_vdso(struct space *space, uint64_t start)
{
	/* The 32-bit vDSO is another image, which this process cannot see. */
	if (start <= UINT32_MAX)
		return object_create_opaque("[vdso]");
	if (!space->spaces->vdso)
		space->spaces->vdso = object_create_vdso();
	return object_get(space->spaces->vdso);
}

/* Compilers that keep writable and executable views apart put their code in shared memory. */
static bool is_shared_memory(const char *path)
{
	static const char *const prefixes[] = { "/memfd:", "/dev/zero", "/dev/shm/",
						"/anon_hugepage", "/SYSV" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(path, prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}

static struct object *get_file(struct space *space, const struct map_info *info)
{
	struct spaces *spaces = space->spaces;
	struct file_source source = { &spaces->opener, info->handle, info->identity, info->path,
				      space->root };
	bool is_shared = is_shared_memory(info->path);
	struct object *object = object_table_open(
		spaces->objects, &source, is_shared ? 0 : info->offset, info->end - info->start);

	if (object->kind == OBJECT_OPAQUE && is_shared) {
		object_put(object);
		return get_jit(space);
	}
	return object;
}

static uint64_t find_bias(const struct object *object, const struct map_info *info)
{
	uint64_t offset = info->kind == MAP_KIND_FILE ? info->offset - object->file_base : 0;
	const struct object_segment *segment =
		object_mapped_segment(object, offset, info->end - info->start);

	if (object->kind == OBJECT_JIT)
		return 0;
	return info->start - offset + (segment ? segment->offset - segment->address : 0);
}

static void map_before_file(struct space *space, const struct map_info *info,
			    struct mapping *mapping)
{
	struct file_source source = { &space->spaces->opener, info->handle, info->identity,
				      info->path, space->root };

	mapping->object = object_table_open(space->spaces->objects, &source, 0, 0);
	if (moved_find_bias(mapping, info->offset))
		return;
	object_put(mapping->object);
	*mapping = (struct mapping){ .start = info->start, .end = info->end };
	mapping->object = get_jit(space);
}

/* Makes @copy a part of @original's file, if it lies where that file's code goes on. */
static bool adopt(struct mapping *copy, const struct mapping *original)
{
	if (!copy || !original || !moved_continues(copy, original))
		return false;
	object_map(original->object, original->handle);
	object_unmap(copy->object, copy->handle);
	*copy = (struct mapping){ copy->start, copy->end, original->bias, original->object,
				  original->handle };
	return true;
}

static struct mapping *next_to(struct space *space, const struct mapping *mapping, bool above)
{
	uint64_t address = above ? mapping->end : mapping->start - 1;

	return address == UINT64_MAX ? NULL : find_overlap(space, address, address + 1);
}

/* The copy and what is left of the file's mapping can come in either order, and in pieces. */
static void adopt_moved_code(struct space *space, struct mapping *added)
{
	if (!adopt(added, next_to(space, added, false)))
		adopt(added, next_to(space, added, true));
	for (int above = 0; above <= 1; above++) {
		struct mapping *known = added, *next;

		while (adopt(next = next_to(space, known, above), known))
			known = next;
	}
}

void space_map(struct space *space, const struct map_info *info)
{
	struct mapping mapping = { .start = info->start, .end = info->end, .handle = info->handle };
	struct mapping *added;

	if (info->start >= info->end)
		return;
	if (info->kind == MAP_KIND_BEFORE_FILE) {
		map_before_file(space, info, &mapping);
	} else {
		if (info->kind == MAP_KIND_FILE)
			mapping.object = get_file(space, info);
		else if (info->kind == MAP_KIND_VDSO)
			mapping.object = get_vdso(space, info->start);
		else
			mapping.object = get_jit(space);
		mapping.bias = find_bias(mapping.object, info);
	}
	if (!space->map_advice)
		space->map_advice = generator_advice(mapping.object->name);
	if (space->jit)
		space->jit->map_advice = space->map_advice;
	space_unmap(space, info->start, info->end);
	insert_mapping(space, mapping);
	object_put(mapping.object);
	added = find_overlap(space, info->start, info->end);
	if (added)
		adopt_moved_code(space, added);
}

static void keep_part(struct space *space, const struct mapping *old, uint64_t start, uint64_t end)
{
	if (start < end)
		insert_mapping(space,
			       (struct mapping){ start, end, old->bias, old->object, old->handle });
}

void space_unmap(struct space *space, uint64_t start, uint64_t end)
{
	struct mapping *old;

	space->version = ++space->spaces->last_version;
	while (start < end && (old = find_overlap(space, start, end))) {
		memset(space->recent, 0, sizeof(space->recent));
		tdelete(old, &space->tree, compare_ranges);
		keep_part(space, old, old->start, start);
		keep_part(space, old, end, old->end);
		free_mapping(old);
	}
}

const struct mapping *space_find(struct space *space, uint64_t address)
{
	uint64_t hash = (address >> RECENT_SHIFT) * 0x9e3779b97f4a7c15ULL;
	const struct mapping **recent = &space->recent[(hash >> 32) % RECENT_MAPPINGS];

	if (!*recent || !mapping_holds(*recent, address))
		*recent = address == UINT64_MAX ? NULL : find_overlap(space, address, address + 1);
	return *recent;
}

const struct space_info *space_info(const struct space *space)
{
	return &space->info;
}

bool space_has_jit(const struct space *space)
{
	return space->jit;
}

uint64_t space_version(const struct space *space)
{
	return space->version;
}
