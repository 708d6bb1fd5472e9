// SPDX-License-Identifier: GPL-2.0
#include "elf/headers.h"

#include <sys/auxv.h>
#include <sys/param.h>

#include "base/memory.h"
#include "elf/library.h"
#include "elf/sections.h"

#define MAX_PROGRAM_HEADERS 256
#define IMAGE_ALIGNMENT 4096

static size_t read_object(const void *object, uint64_t offset, void *buffer, size_t size)
{
	return object_pread(object, offset, buffer, size);
}

static bool read_segments(struct object *object, const struct library *library, size_t count)
{
	Elf *elf = library->elf;
	struct object_segment *segments;
	GElf_Phdr entry;

	if (count > MAX_PROGRAM_HEADERS || !gelf_getphdr(elf, 0, &entry))
		return false;
	segments = xcalloc(count, sizeof(*segments));
	object->segments = segments;
	for (size_t i = 0; i < count && gelf_getphdr(elf, (int)i, &entry); i++) {
		if (entry.p_type == PT_LOAD) {
			segments[object->segment_count++] = (struct object_segment){
				.address = entry.p_vaddr,
				.offset = entry.p_offset,
				.size = entry.p_filesz,
				.executable = entry.p_flags & PF_X,
			};
		} else if (entry.p_type == PT_GNU_EH_FRAME) {
			object->eh_frame_hdr = entry.p_vaddr;
			object->eh_frame_hdr_size = entry.p_filesz;
		} else if (entry.p_type == PT_NOTE && !object->build_id.size) {
			object->build_id = library_build_id(library, entry.p_offset, entry.p_filesz,
							    entry.p_align);
		}
	}
	return true;
}

/* False, with nothing to free, if the headers are unusable. */
static bool read_headers(struct object *object)
{
	struct library library = { .read = read_object, .context = object };
	Elf *elf = library_open(&library, LIBRARY_SEGMENTS);
	GElf_Ehdr header;
	bool usable = gelf_getehdr(elf, &header) && read_segments(object, &library, header.e_phnum);

	if (usable) {
		object->is_32bit = gelf_getclass(elf) == ELFCLASS32;
		object->entry = header.e_entry;
	}
	library_close(&library);
	return usable;
}

struct object *object_create_file(struct file *file, uint64_t base, const char *path,
				  struct file *root)
{
	struct object *object = object_create(OBJECT_OPAQUE, path);
	struct stat status;

	object->file = file;
	if (!file_stat(file, &status) && S_ISREG(status.st_mode) &&
	    base <= (uint64_t)status.st_size) {
		object->file_base = base;
		object->file_size = status.st_size - base;
		object->modified = status.st_mtim;
		object->inode = status.st_ino;
		if (read_headers(object)) {
			object->kind = OBJECT_ELF;
			object->root = file_get(root);
			return object;
		}
	}
	object->file = NULL;
	file_put(file);
	return object;
}

bool object_has_code_at(const struct object *object, uint64_t offset, uint64_t size)
{
	const struct object_segment *segment =
		object_mapped_segment(object, offset - object->file_base, size);

	return segment && segment->executable;
}

static bool is_image_of(struct file *file, uint64_t base, uint64_t offset, uint64_t size)
{
	struct object *image = object_create_file(file_get(file), base, "", NULL);
	bool has_code = object_has_code_at(image, offset, size);

	object_put(image);
	return has_code;
}

uint64_t object_find_image(struct file *file, uint64_t offset, uint64_t size, uint64_t *budget)
{
	AUTO_FREE uint8_t *chunk = xmalloc(FILE_MAX_READ);
	uint64_t end = (offset / IMAGE_ALIGNMENT + 1) * IMAGE_ALIGNMENT;

	while (end && *budget >= FILE_MAX_READ) {
		uint64_t start = end - MIN(end, FILE_MAX_READ);
		ssize_t got = file_read(file, chunk, end - start, start);

		*budget -= FILE_MAX_READ;
		if (got < 0)
			break;
		while (end > start) {
			end -= IMAGE_ALIGNMENT;
			if (end - start + SELFMAG > (size_t)got ||
			    memcmp(chunk + (end - start), ELFMAG, SELFMAG) != 0)
				continue;
			if (is_image_of(file, end, offset, size))
				return end;
			*budget -= MIN(*budget, FILE_MAX_READ);
		}
	}
	return 0;
}

/* One kernel gives every 64-bit process the same vDSO, so ours stands for the target's. */
struct object *object_create_vdso(void)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr): the auxiliary vector holds addresses
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	struct object *object = object_create(OBJECT_OPAQUE, "[vdso]");

	if (!header)
		return object;
	/* The section headers come last. A copy, since libelf may write to an image. */
	object->file_size = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
	object->image = xmemdup(header, object->file_size);
	if (read_headers(object))
		object->kind = OBJECT_VDSO;
	return object;
}

struct sections *object_open_sections(const struct object *object)
{
	return sections_create(read_object, object, object->file_size);
}
