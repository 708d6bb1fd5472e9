// SPDX-License-Identifier: GPL-2.0
#include "elf/library.h"

#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

#define MAX_NOTE_BYTES 4096

union header {
	unsigned char ident[EI_NIDENT];
	Elf32_Ehdr narrow;
	Elf64_Ehdr wide;
};

#define IS_NARROW(header) ((header)->ident[EI_CLASS] == ELFCLASS32)
#define GET(header, field) (IS_NARROW(header) ? (header)->narrow.field : (header)->wide.field)
#define SET(header, field, value) \
	(IS_NARROW(header) ? ((header)->narrow.field = (value)) : ((header)->wide.field = (value)))

/* Makes @header describe a file in which only @count entries of @table follow it. */
static void describe_copy(union header *header, enum library_table table, uint16_t count)
{
	uint16_t segments = table == LIBRARY_SEGMENTS ? count : 0, sections = count - segments;

	SET(header, e_phnum, segments);
	SET(header, e_phoff, segments ? sizeof(*header) : 0);
	SET(header, e_shnum, sections);
	SET(header, e_shoff, sections ? sizeof(*header) : 0);
}

Elf *library_open(struct library *library, enum library_table table)
{
	union header header;
	uint64_t offset;
	uint16_t count;
	size_t size;

	if (library->read(library->context, 0, &header, sizeof(header)) != sizeof(header) ||
	    memcmp(header.ident, ELFMAG, SELFMAG) != 0 || header.ident[EI_DATA] != ELFDATA2LSB)
		return NULL;
	if (table == LIBRARY_SEGMENTS) {
		offset = GET(&header, e_phoff);
		count = GET(&header, e_phnum);
		size = count * (IS_NARROW(&header) ? sizeof(Elf32_Phdr) : sizeof(Elf64_Phdr));
	} else {
		offset = GET(&header, e_shoff);
		count = GET(&header, e_shnum);
		size = count * (IS_NARROW(&header) ? sizeof(Elf32_Shdr) : sizeof(Elf64_Shdr));
	}
	library->copy = xmalloc(sizeof(header) + size);
	if (library->read(library->context, offset, (union header *)library->copy + 1, size) !=
	    size)
		count = 0;
	describe_copy(&header, table, count);
	memcpy(library->copy, &header, sizeof(header));

	elf_version(EV_CURRENT);
	library->elf = elf_memory(library->copy, sizeof(header) + size);
	return library->elf;
}

void library_close(struct library *library)
{
	elf_end(library->elf);
	free(library->copy);
}

static void find_build_id(Elf_Data *notes, struct build_id *id)
{
	size_t name, content;
	GElf_Nhdr note;

	for (size_t next = 0; (next = gelf_getnote(notes, next, &note, &name, &content));) {
		const char *bytes = notes->d_buf;

		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(bytes + name, ELF_NOTE_GNU, note.n_namesz) &&
		    note.n_descsz <= sizeof(id->bytes)) {
			memcpy(id->bytes, bytes + content, note.n_descsz);
			id->size = note.n_descsz;
			return;
		}
	}
}

/* dwelf_elf_gnu_build_id() would need the whole file, and read notes of any size. */
struct build_id library_build_id(const struct library *library, uint64_t offset, uint64_t size,
				 uint64_t alignment)
{
	struct {
		union header header;
		char notes[MAX_NOTE_BYTES];
	} copy;
	struct build_id id = {};
	Elf *elf;

	copy.header = *(const union header *)library->copy;
	describe_copy(&copy.header, LIBRARY_SEGMENTS, 0);
	size = library->read(library->context, offset, copy.notes, MIN(size, MAX_NOTE_BYTES));
	elf = elf_memory((char *)&copy, sizeof(copy));
	find_build_id(elf_getdata_rawchunk(elf, sizeof(copy.header), size,
					   alignment == 8 ? ELF_T_NHDR8 : ELF_T_NHDR),
		      &id);
	elf_end(elf);
	return id;
}
