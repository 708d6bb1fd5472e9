// SPDX-License-Identifier: GPL-2.0
/*
 * The little that every mapped file is asked: its segments and build id. This runs for each new
 * file whether or not a sample ever lands in it, so it makes three small reads and leaves libelf,
 * which sets up every section, for later.
 */
#include <elf.h>
#include <string.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/memory.h"
#include "elf/object_private.h"

#define MAX_PROGRAM_HEADERS 256
#define MAX_NOTE_BYTES 2048

/* Extended numbering is for relocatable files: no linked one comes near this. */
#define MAX_SECTIONS 16384

union elf_header {
	unsigned char ident[EI_NIDENT];
	Elf32_Ehdr narrow;
	Elf64_Ehdr wide;
};

/* Converts to the 64-bit layout. False unless it is the header of a little-endian ELF file. */
static bool widen_header(const union elf_header *raw, Elf64_Ehdr *header)
{
	if (memcmp(raw->ident, ELFMAG, SELFMAG) != 0 || raw->ident[EI_DATA] != ELFDATA2LSB)
		return false;
	*header = raw->wide;
	if (raw->ident[EI_CLASS] != ELFCLASS32)
		return raw->ident[EI_CLASS] == ELFCLASS64;
	header->e_entry = raw->narrow.e_entry;
	header->e_phoff = raw->narrow.e_phoff;
	header->e_shoff = raw->narrow.e_shoff;
	header->e_phnum = raw->narrow.e_phnum;
	header->e_shnum = raw->narrow.e_shnum;
	return true;
}

static Elf64_Phdr widen_program_header(const void *table, size_t index, bool is_32bit)
{
	const Elf32_Phdr *narrow = (const Elf32_Phdr *)table + index;

	if (!is_32bit)
		return ((const Elf64_Phdr *)table)[index];
	return (Elf64_Phdr){ .p_type = narrow->p_type,
			     .p_flags = narrow->p_flags,
			     .p_offset = narrow->p_offset,
			     .p_vaddr = narrow->p_vaddr,
			     .p_filesz = narrow->p_filesz,
			     .p_align = narrow->p_align };
}

static void read_build_id(struct object *object, const Elf64_Phdr *notes)
{
	uint8_t bytes[MAX_NOTE_BYTES];
	size_t wanted = notes->p_filesz < sizeof(bytes) ? notes->p_filesz : sizeof(bytes);
	size_t size = object_pread(object, notes->p_offset, bytes, wanted);
	struct cursor cursor = cursor_over(bytes, size);
	size_t mask = notes->p_align == 8 ? 7 : 3;

	while (cursor.left) {
		uint32_t name_size = cursor_u32(&cursor);
		uint32_t id_size = cursor_u32(&cursor);
		uint32_t type = cursor_u32(&cursor);
		const void *name = cursor_take(&cursor, name_size);
		const void *id;

		cursor_take(&cursor, (cursor.left - size) & mask);
		id = cursor_take(&cursor, id_size);
		if (name && id && type == NT_GNU_BUILD_ID && name_size == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(name, ELF_NOTE_GNU, name_size) && id_size <= OBJECT_BUILD_ID_MAX) {
			memcpy(object->build_id, id, id_size);
			object->build_id_size = id_size;
			return;
		}
		cursor_take(&cursor, (cursor.left - size) & mask);
	}
}

bool elf_headers_read(struct object *object)
{
	AUTO_FREE void *table = NULL;
	struct object_segment *segments;
	union elf_header raw;
	Elf64_Ehdr header;
	bool is_32bit;
	size_t size;

	if (object_pread(object, 0, &raw, sizeof(raw)) != sizeof(raw) ||
	    !widen_header(&raw, &header) || !header.e_phnum || header.e_phnum > MAX_PROGRAM_HEADERS)
		return false;
	is_32bit = raw.ident[EI_CLASS] == ELFCLASS32;
	size = header.e_phnum * (is_32bit ? sizeof(Elf32_Phdr) : sizeof(Elf64_Phdr));
	table = xmalloc(size);
	if (object_pread(object, header.e_phoff, table, size) != size)
		return false;

	segments = xcalloc(header.e_phnum, sizeof(*segments));
	object->segments = segments;
	object->is_32bit = is_32bit;
	object->entry = header.e_entry;
	for (size_t i = 0; i < header.e_phnum; i++) {
		Elf64_Phdr entry = widen_program_header(table, i, is_32bit);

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
			read_build_id(object, &entry);
		}
	}
	return true;
}

bool elf_headers_are_modest(int fd)
{
	union elf_header raw;
	Elf64_Ehdr header;

	if (pread(fd, &raw, sizeof(raw), 0) != sizeof(raw) || !widen_header(&raw, &header))
		return false;
	/* With no count here but a table, the count is in section 0 and can be billions. */
	return header.e_shnum <= MAX_SECTIONS && (header.e_shnum || !header.e_shoff) &&
	       header.e_phnum <= MAX_PROGRAM_HEADERS;
}
