// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <libelf.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "elf/object_private.h"
#include "elf/sections.h"

struct root *root_create(int fd)
{
	struct root *root = xmalloc(sizeof(*root));

	atomic_init(&root->references, 1);
	root->fd = fd;
	return root;
}

struct root *root_get(struct root *root)
{
	if (root)
		atomic_fetch_add(&root->references, 1);
	return root;
}

void root_put(struct root *root)
{
	if (!root || atomic_fetch_sub(&root->references, 1) > 1)
		return;
	close(root->fd);
	free(root);
}

static struct object_private *object_create(enum object_kind kind, const char *path)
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
	object->fd = -1;
	return object;
}

struct object *object_create_file(int fd, const char *path, struct root *root)
{
	struct object_private *object = object_create(OBJECT_OPAQUE, path);
	struct stat status;

	object->fd = fd;
	object->root = root_get(root);
	if (fd >= 0 && !fstat(fd, &status) && S_ISREG(status.st_mode)) {
		object->public.file_size = status.st_size;
		object->modified = status.st_mtim;
		if (elf_headers_read(&object->public))
			object->public.kind = OBJECT_ELF;
	}
	if (object->public.kind != OBJECT_ELF)
		object_close(object);
	return &object->public;
}

/* One kernel gives every 64-bit process the same vDSO, so ours stands for the target's. */
struct object *object_create_vdso(void)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr): the auxiliary vector holds addresses
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	struct object_private *object = object_create(OBJECT_OPAQUE, "[vdso]");

	if (!header)
		return &object->public;
	/* The section headers come last. A copy, since libelf may write to an image. */
	object->public.file_size = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
	object->image = xmemdup(header, object->public.file_size);
	if (elf_headers_read(&object->public))
		object->public.kind = OBJECT_VDSO;
	return &object->public;
}

struct object *object_create_jit(uint32_t pid, uint32_t uid, struct root *root)
{
	struct object_private *object = object_create(OBJECT_JIT, "[jit]");

	object->public.pid = pid;
	object->public.uid = uid;
	object->root = root_get(root);
	return &object->public;
}

void object_close(struct object_private *object)
{
	if (object->fd >= 0)
		close(object->fd);
	object->fd = -1;
	root_put(object->root);
	object->root = NULL;
}

void object_free(struct object_private *object)
{
	for (size_t i = 0; i < OBJECT_SLOT_COUNT; i++)
		if (object->slots[i].destroy)
			object->slots[i].destroy(object->slots[i].data);
	object_close(object);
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
	if (private->table)
		object_table_put(private);
	else if (atomic_fetch_sub(&private->references, 1) == 1)
		object_free(private);
}

static Elf *only_elf(Elf *elf)
{
	if (elf && elf_kind(elf) == ELF_K_ELF)
		return elf;
	elf_end(elf);
	return NULL;
}

struct Elf *object_open_elf(const struct object *object)
{
	const struct object_private *private = object_private(object);

	elf_version(EV_CURRENT);
	if (object->kind == OBJECT_VDSO)
		return only_elf(elf_memory((char *)private->image, object->file_size));
	if (object->kind == OBJECT_ELF && elf_headers_are_modest(private->fd))
		return only_elf(elf_begin(private->fd, ELF_C_READ, NULL));
	return NULL;
}

struct sections *object_open_sections(const struct object *object)
{
	const struct object_private *private = object_private(object);

	if (object->kind == OBJECT_VDSO)
		return sections_from_image(xmemdup(private->image, object->file_size),
					   object->file_size);
	if (object->kind == OBJECT_ELF)
		return sections_from_fd(fcntl(private->fd, F_DUPFD_CLOEXEC, 0));
	return NULL;
}

bool object_has_changed(const struct object *object)
{
	const struct object_private *private = object_private(object);
	struct stat now;

	return !fstat(private->fd, &now) && ((uint64_t)now.st_size != object->file_size ||
					     now.st_mtim.tv_sec != private->modified.tv_sec ||
					     now.st_mtim.tv_nsec != private->modified.tv_nsec);
}

int object_dup_fd(const struct object *object)
{
	if (object_has_changed(object))
		return -1;
	return fcntl(object_private(object)->fd, F_DUPFD_CLOEXEC, 0);
}

int object_root_fd(const struct object *object)
{
	const struct root *root = object_private(object)->root;

	return root ? root->fd : -1;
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
	size_t done = 0;

	if (offset >= object->file_size)
		return 0;
	if (size > object->file_size - offset)
		size = object->file_size - offset;
	if (private->image) {
		memcpy(buffer, private->image + offset, size);
		return size;
	}
	while (done < size) {
		ssize_t got = pread(private->fd, (char *)buffer + done, size - done,
				    (off_t)(offset + done));

		if (got > 0)
			done += got;
		else if (!got || errno != EINTR)
			break;
	}
	return done;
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
