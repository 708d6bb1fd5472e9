// SPDX-License-Identifier: GPL-2.0
/* An object's headers: its segments and build id at once, and its sections on demand. */
#include "base/memory.h"
#include "elf/library.h"
#include "elf/object_private.h"
#include "elf/sections.h"

#define MAX_PROGRAM_HEADERS 256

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

bool elf_headers_read(struct object *object)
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

struct sections *object_open_sections(const struct object *object)
{
	return sections_create(read_object, object, object->file_size);
}
