// SPDX-License-Identifier: GPL-2.0
#include "elf/debugfile.h"

#include <elf.h>
#include <limits.h>
#include <sys/param.h>
#include <zlib.h>

#include "base/memory.h"
#include "elf/file.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"
#define MAX_CHECKSUMMED (2LL << 30)

/* What a candidate must match: the id, or else the checksum. */
struct expectation {
	struct build_id id;
	bool has_checksum;
	uint32_t checksum;
};

static struct build_id take_id(struct cursor *in, uint64_t size)
{
	const void *bytes = cursor_take(in, size);
	struct build_id id = {};

	if (bytes && size <= sizeof(id.bytes)) {
		memcpy(id.bytes, bytes, size);
		id.size = size;
	}
	return id;
}

char *debugfile_id_text(const struct build_id *id)
{
	char *text = xcalloc(2 * id->size + 1, 1);

	for (size_t i = 0; i < 2 * id->size; i++)
		text[i] = "0123456789abcdef"[id->bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
	return text;
}

/* DWARF 5's link. Both ends hold the id; returns the path, which is empty in the supplement. */
static const char *parse_debug_sup(struct sections *file, bool is_supplement, struct build_id *id)
{
	struct cursor in = section_view(sections_find(file, ".debug_sup"), 0, 2ULL * PATH_MAX);
	const char *path;

	if (cursor_u16(&in) != 5 || cursor_u8(&in) != is_supplement)
		return NULL;
	path = cursor_string(&in);
	*id = take_id(&in, cursor_uleb(&in));
	return path;
}

static struct file *open_source(const struct debugfile *file)
{
	if (!file->path)
		return object_get_file(file->object);
	if (file->root == DEBUG_ROOT_OURS)
		return file_open_ours(file->path);
	if (file->root == DEBUG_ROOT_TARGET)
		return file_open_in(file->object->root, file->path, true);
	return file_open_outside(file->object->root, file->path,
				 file->root == DEBUG_ROOT_AROUND ? strlen(DEBUG_DIRECTORY) : 0);
}

static uint64_t base_of(const struct debugfile *file)
{
	return file->path ? 0 : file->object->file_base;
}

static size_t read_unchanged(const void *context, uint64_t offset, void *buffer, size_t size)
{
	struct debugfile *file = (struct debugfile *)context;
	const struct stat *was = &file->identity;
	struct stat now;

	if (!file->source)
		file->source = open_source(file);
	/* The status comes last, since a read brings it up to date. */
	if (!file->source ||
	    file_read(file->source, buffer, size, base_of(file) + offset) != (ssize_t)size ||
	    file_stat(file->source, &now) || now.st_dev != was->st_dev ||
	    now.st_ino != was->st_ino || now.st_size != was->st_size ||
	    memcmp(&now.st_mtim, &was->st_mtim, sizeof(now.st_mtim)) != 0)
		return 0;
	return size;
}

static bool open_sections(struct debugfile *file)
{
	file->source = open_source(file);
	if (file->source && !file_stat(file->source, &file->identity))
		file->sections = sections_create(read_unchanged, file,
						 file->identity.st_size - base_of(file));
	return file->sections;
}

static bool has_checksum(struct debugfile *file, uint32_t expected)
{
	uLong checksum = crc32(0, NULL, 0);
	off_t size = file->identity.st_size, offset = 0;
	uint8_t buffer[32768];
	size_t got;

	while (size <= MAX_CHECKSUMMED &&
	       (got = read_unchanged(file, offset, buffer,
				     MIN(size - offset, (off_t)sizeof(buffer))))) {
		checksum = crc32(checksum, buffer, got);
		offset += (off_t)got;
	}
	return offset == size && checksum == expected;
}

static bool is_expected(struct debugfile *file, const struct expectation *expected)
{
	struct build_id id;

	/* A stripped file has the right id as well, and some links lead back to it. */
	if (!sections_find_type(file->sections, SHT_SYMTAB) &&
	    !sections_find(file->sections, ".debug_info") &&
	    !sections_find(file->sections, ".debug_str") &&
	    !sections_find(file->sections, ".debug_frame"))
		return false;
	id = file->sections->build_id;
	if (!id.size)
		parse_debug_sup(file->sections, true, &id);
	if (id.size && expected->id.size)
		return id.size == expected->id.size &&
		       !memcmp(id.bytes, expected->id.bytes, id.size);
	return expected->has_checksum && has_checksum(file, expected->checksum);
}

/* What a process put into its chroot must not lead us to any path that it likes outside. */
static bool may_leave_chroot(const struct object *object, const char *path)
{
	struct file *outside;
	struct stat status;
	bool was_loaded_outside;

	if (!strncmp(path, DEBUG_DIRECTORY "/", strlen(DEBUG_DIRECTORY "/")) &&
	    !strstr(path, "/../"))
		return true;
	outside = file_open_outside(object->root, object->path, 0);
	was_loaded_outside = outside && !file_stat(outside, &status) &&
			     (uint64_t)status.st_size == object->file_base + object->file_size &&
			     !memcmp(&status.st_mtim, &object->modified, sizeof(status.st_mtim)) &&
			     status.st_ino == object->inode;
	file_put(outside);
	return was_loaded_outside;
}

/* Takes over @path. With no @expected, any ELF file will do. */
static bool try_path(struct debugfile *file, const struct object *object, enum debug_root root,
		     char *path, const struct expectation *expected)
{
	*file = (struct debugfile){ .object = object, .root = root };
	file->path = path;
	if ((root != DEBUG_ROOT_OUTSIDE || may_leave_chroot(object, path)) && open_sections(file) &&
	    (!expected || is_expected(file, expected)))
		return true;
	debugfile_deinit(file);
	return false;
}

static bool try_build_id(struct debugfile *file, const struct object *object, enum debug_root root,
			 const struct expectation *expected)
{
	AUTO_FREE char *hex = debugfile_id_text(&expected->id);

	if (expected->id.size < 2)
		return false;
	return try_path(file, object, root,
			xasprintf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", hex, hex + 2),
			expected);
}

static char *directory_of(const char *path)
{
	const char *slash = strrchr(path, '/');

	return xstrndup(path, slash ? slash - path : 0);
}

static bool try_debug_link(struct debugfile *file, const struct debugfile *own,
			   enum debug_root root, struct expectation expected)
{
	static const char *const places[][2] = { { "", "" },
						 { "", "/.debug" },
						 { DEBUG_DIRECTORY, "" } };
	struct cursor in =
		section_view(sections_find(own->sections, ".gnu_debuglink"), 0, PATH_MAX);
	AUTO_FREE char *directory = directory_of(own->object->path);
	const char *name = cursor_string(&in);

	if (!name || strchr(name, '/'))
		return false;
	cursor_take(&in, 3 - strlen(name) % 4);
	expected.checksum = cursor_u32(&in);
	expected.has_checksum = !in.failed;
	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		if (try_path(file, own->object, root,
			     xasprintf("%s%s%s/%s", places[i][0], directory, places[i][1], name),
			     &expected))
			return true;
	return root == DEBUG_ROOT_OUTSIDE &&
	       try_path(file, own->object, DEBUG_ROOT_AROUND,
			xasprintf(DEBUG_DIRECTORY "%s/%s", directory, name), &expected);
}

bool debugfile_init_own(struct debugfile *file, const struct object *object)
{
	*file = (struct debugfile){ .object = object };
	if (object->kind != OBJECT_VDSO)
		return open_sections(file);
	file->sections = object_open_sections(object);
	return file->sections;
}

bool debugfile_init_separate(struct debugfile *file, const struct debugfile *own)
{
	struct expectation expected = { .id = own->object->build_id };

	for (enum debug_root root = DEBUG_ROOT_TARGET; root <= DEBUG_ROOT_OUTSIDE; root++)
		if (try_build_id(file, own->object, root, &expected) ||
		    try_debug_link(file, own, root, expected))
			return true;
	return try_build_id(file, own->object, DEBUG_ROOT_OURS, &expected);
}

static const char *parse_supplement_link(struct sections *debug, struct build_id *id)
{
	struct cursor in =
		section_view(sections_find(debug, ".gnu_debugaltlink"), 0, 2ULL * PATH_MAX);
	const char *path = cursor_string(&in);

	*id = take_id(&in, in.left);
	return path ? path : parse_debug_sup(debug, false, id);
}

bool debugfile_init_supplement(struct debugfile *file, const struct debugfile *debug,
			       struct build_id *id)
{
	const char *link = parse_supplement_link(debug->sections, id);
	struct expectation expected = { .id = *id };
	AUTO_FREE char *directory = NULL;
	AUTO_FREE char *path = NULL;
	bool is_trusted;

	if (!link || !id->size)
		return false;
	/* Only a file that our own system installed may name a path in our root. */
	is_trusted = debug->root == DEBUG_ROOT_OURS &&
		     !strncmp(debug->path, DEBUG_DIRECTORY "/", strlen(DEBUG_DIRECTORY "/"));
	directory = directory_of(*link == '/' ? "" :
				 debug->path  ? debug->path :
						debug->object->path);
	path = xasprintf("%s/%s", directory, link);
	if (is_trusted && try_path(file, debug->object, DEBUG_ROOT_OURS, xstrdup(path), &expected))
		return true;
	for (enum debug_root root = DEBUG_ROOT_TARGET; root <= DEBUG_ROOT_OUTSIDE; root++)
		if (try_path(file, debug->object, root, xstrdup(path), &expected) ||
		    try_build_id(file, debug->object, root, &expected))
			return true;
	return try_build_id(file, debug->object, DEBUG_ROOT_OURS, &expected);
}

static char *split_path(const struct debugfile *debug, const char *directory, const char *name,
			unsigned int place)
{
	const char *program = debug->object->path;
	AUTO_FREE char *beside = directory_of(program);

	switch (place) {
	case 0:
		return xasprintf("%s.dwp", program);
	case 1:
		return debug->path ? xasprintf("%s.dwp", debug->path) :
				     xasprintf(DEBUG_DIRECTORY "%s.dwp", program);
	case 2:
		return xasprintf("%s/%s", *name == '/' || !directory ? "" : directory, name);
	case 3:
		return xasprintf("%s/%s", beside, name);
	default:
		return xasprintf("%s/%s", beside, basename(name));
	}
}

bool debugfile_init_split(struct debugfile *file, const struct debugfile *debug,
			  const char *directory, const char *name, unsigned int attempt)
{
	return try_path(file, debug->object, attempt % 2 ? DEBUG_ROOT_OUTSIDE : DEBUG_ROOT_TARGET,
			split_path(debug, directory, name, attempt / 2), NULL);
}

bool debugfile_init_at(struct debugfile *file, const char *path, const struct build_id *id)
{
	return try_path(file, NULL, DEBUG_ROOT_OURS, xstrdup(path),
			&(struct expectation){ .id = *id });
}

void debugfile_close(struct debugfile *file)
{
	file_put(file->source);
	file->source = NULL;
}

void debugfile_deinit(struct debugfile *file)
{
	debugfile_close(file);
	sections_destroy(file->sections);
	free(file->path);
	*file = (struct debugfile){};
}
