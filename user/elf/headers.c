// SPDX-License-Identifier: GPL-2.0
/* What is read from every mapped file, sampled or not: its segments and its build id. */
#include "base/memory.h"
#include "elf/library.h"
#include "elf/object_private.h"

#define MAX_PROGRAM_HEADERS 256

static bool read_segments(struct object *object, Elf *elf, size_t count)
{
	struct object_segment *segments;
	GElf_Phdr entry;

	/* The first call reads the whole table. */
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
		} else if (entry.p_type == PT_NOTE && !object->build_id_size) {
			object->build_id_size =
				library_build_id(elf, entry.p_offset, entry.p_filesz, entry.p_align,
						 object->build_id, sizeof(object->build_id));
		}
	}
	return true;
}

bool elf_headers_read(struct object *object)
{
	const struct object_private *private = object_private(object);
	Elf *elf = library_open(private->fd, (void *)private->image, object->file_size);
	GElf_Ehdr header;
	bool usable = gelf_getehdr(elf, &header) && read_segments(object, elf, header.e_phnum);

	if (usable) {
		object->is_32bit = gelf_getclass(elf) == ELFCLASS32;
		object->entry = header.e_entry;
	}
	elf_end(elf);
	return usable;
}
