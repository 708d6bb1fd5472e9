// SPDX-License-Identifier: GPL-2.0
#include "elf/object.h"

#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"

struct object_private *object_create(enum object_kind kind, const char *path)
{
	static atomic_uint_fast64_t last_id;
	static const char deleted[] = " (deleted)";
	struct object_private *object = xcalloc(1, sizeof(*object));
	size_t length = strlen(path);
	const char *slash;

	if (length > strlen(deleted) && !strcmp(path + length - strlen(deleted), deleted))
		length -= strlen(deleted);
	object->public.id = atomic_fetch_add(&last_id, 1) + 1;
	object->public.kind = kind;
	object->public.path = xstrndup(path, length);
	slash = strrchr(object->public.path, '/');
	object->public.name = slash ? slash + 1 : object->public.path;
	atomic_init(&object->references, 1);
	return object;
}

struct object *object_create_opaque(const char *path)
{
	return &object_create(OBJECT_OPAQUE, path)->public;
}

struct object *object_create_jit(uint32_t pid, uint32_t uid, struct file *root)
{
	struct object_private *object = object_create(OBJECT_JIT, "[jit]");

	object->public.pid = pid;
	object->public.uid = uid;
	object->root = file_get(root);
	return &object->public;
}

void object_free(struct object_private *object)
{
	for (size_t i = 0; i < OBJECT_SLOT_COUNT; i++)
		if (object->slots[i].destroy)
			object->slots[i].destroy(object->slots[i].data);
	file_put(object->file);
	file_put(object->root);
	free((void *)object->image);
	free((void *)object->public.segments);
	free((void *)object->public.path);
	free(object);
}

struct object *object_get(struct object *object)
{
	atomic_fetch_add(&object_private(object)->references, 1);
	return object;
}

void object_put(struct object *object)
{
	struct object_private *private = object_private(object);

	if (!object)
		return;
	if (private->put)
	private->put(private);
	else if (atomic_fetch_sub(&private->references, 1) == 1) object_free(private);
}

struct object *object_map(struct object *object, uint64_t handle)
{
	file_add_handle(object_private(object)->file, handle);
	return object_get(object);
}

void object_unmap(struct object *object, uint64_t handle)
{
	struct object_private *private = object_private(object);

	file_drop_handle(private->file, handle, atomic_load(&private->references) > 1);
	object_put(object);
}

bool object_has_changed(const struct object *object)
{
	const struct object_private *private = object_private(object);
	struct stat now;

	return private->file && !file_stat(private->file, &now) &&
	       ((uint64_t)now.st_size != object->file_size ||
		now.st_mtim.tv_sec != private->modified.tv_sec ||
		now.st_mtim.tv_nsec != private->modified.tv_nsec);
}

struct file *object_get_file(const struct object *object)
{
	return object_has_changed(object) ? NULL : file_get(object_private(object)->file);
}

struct file *object_root(const struct object *object)
{
	return object_private(object)->root;
}

const struct object_segment *object_segment_at(const struct object *object, uint64_t address)
{
	for (size_t i = 0; i < object->segment_count; i++)
		if (address - object->segments[i].address < object->segments[i].size)
			return &object->segments[i];
	return NULL;
}

uint64_t object_file_offset(const struct object *object, uint64_t address)
{
	const struct object_segment *segment = object_segment_at(object, address);

	return segment ? address - segment->address + segment->offset : address;
}

size_t object_pread(const struct object *object, uint64_t offset, void *buffer, size_t size)
{
	const struct object_private *private = object_private(object);
	ssize_t got;

	if (offset >= object->file_size)
		return 0;
	if (size > object->file_size - offset)
		size = object->file_size - offset;
	if (private->image) {
		memcpy(buffer, private->image + offset, size);
		return size;
	}
	got = private->file ? file_read(private->file, buffer, size, offset) : -1;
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

void *object_attachment(const struct object *object, enum object_slot slot)
{
	return object_private(object)->slots[slot].data;
}

void object_attach(struct object *object, enum object_slot slot, void *data,
		   void (*destroy)(void *data))
{
	object_private(object)->slots[slot] = (struct object_slot_data){ data, destroy };
}
