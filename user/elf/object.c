// SPDX-License-Identifier: GPL-2.0
#include "elf/object.h"

#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"

struct object *object_create(enum object_kind kind, const char *path)
{
	static atomic_uint_fast64_t last_id;
	static const char deleted[] = " (deleted)";
	struct object *object = xcalloc(1, sizeof(*object));
	size_t length = strlen(path);
	const char *slash;

	if (length > strlen(deleted) && !strcmp(path + length - strlen(deleted), deleted))
		length -= strlen(deleted);
	object->id = atomic_fetch_add(&last_id, 1) + 1;
	object->kind = kind;
	object->path = xstrndup(path, length);
	slash = strrchr(object->path, '/');
	object->name = slash ? slash + 1 : object->path;
	atomic_init(&object->references, 1);
	return object;
}

struct object *object_create_opaque(const char *path)
{
	return object_create(OBJECT_OPAQUE, path);
}

struct object *object_create_jit(uint32_t pid, uint32_t uid, struct file *root)
{
	struct object *object = object_create(OBJECT_JIT, "[jit]");

	object->pid = pid;
	object->uid = uid;
	object->root = file_get(root);
	return object;
}

void object_free(struct object *object)
{
	cache_empty(&object->unwind);
	cache_empty(&object->symbols);
	file_put(object->file);
	file_put(object->root);
	free((void *)object->image);
	free((void *)object->segments);
	free((void *)object->path);
	free(object);
}

struct object *object_get(struct object *object)
{
	atomic_fetch_add(&object->references, 1);
	return object;
}

void object_put(struct object *object)
{
	if (!object)
		return;
	if (object->put)
		object->put(object);
	else if (atomic_fetch_sub(&object->references, 1) == 1)
		object_free(object);
}

struct object *object_map(struct object *object, uint64_t handle)
{
	file_add_handle(object->file, handle);
	return object_get(object);
}

void object_unmap(struct object *object, uint64_t handle)
{
	file_drop_handle(object->file, handle, atomic_load(&object->references) > 1);
	object_put(object);
}

bool object_is_abandoned(const struct object *object)
{
	return atomic_load(&object->references) == 1;
}

bool object_is_glibc(const struct object *object)
{
	return !strcmp(object->name, "libc.so.6") || !strncmp(object->name, "ld-linux", 8);
}

bool object_has_changed(const struct object *object)
{
	struct stat now;

	return object->file && !file_stat(object->file, &now) &&
	       ((uint64_t)now.st_size != object->file_base + object->file_size ||
		now.st_mtim.tv_sec != object->modified.tv_sec ||
		now.st_mtim.tv_nsec != object->modified.tv_nsec);
}

struct file *object_get_file(const struct object *object)
{
	return object_has_changed(object) ? NULL : file_get(object->file);
}

const struct object_segment *object_segment_at(const struct object *object, uint64_t address)
{
	for (size_t i = 0; i < object->segment_count; i++)
		if (address - object->segments[i].address < object->segments[i].size)
			return &object->segments[i];
	return NULL;
}

const struct object_segment *object_mapped_segment(const struct object *object, uint64_t offset,
						   uint64_t size)
{
	const struct object_segment *best = NULL;

	for (size_t i = 0; i < object->segment_count; i++) {
		const struct object_segment *segment = &object->segments[i];

		if (segment->offset < offset + size && offset < segment->offset + segment->size &&
		    (!best || (segment->executable && !best->executable)))
			best = segment;
	}
	return best;
}

size_t object_pread(const struct object *object, uint64_t offset, void *buffer, size_t size)
{
	ssize_t got;

	if (offset >= object->file_size)
		return 0;
	if (size > object->file_size - offset)
		size = object->file_size - offset;
	if (object->image) {
		memcpy(buffer, object->image + offset, size);
		return size;
	}
	got = object->file ? file_read(object->file, buffer, size, object->file_base + offset) : -1;
	return got < 0 ? 0 : (size_t)got;
}

size_t object_read(const struct object *object, uint64_t address, void *buffer, size_t size)
{
	const struct object_segment *segment = object_segment_at(object, address);
	uint64_t into;

	if (!segment)
		return 0;
	into = address - segment->address;
	if (size > segment->size - into)
		size = segment->size - into;
	return object_pread(object, segment->offset + into, buffer, size);
}
