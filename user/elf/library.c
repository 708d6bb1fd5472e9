// SPDX-License-Identifier: GPL-2.0
#include "elf/library.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define MAX_NOTE_BYTES 4096

/* libelf allocates for every section. A count of 0 defers to section 0, which can say billions. */
bool elf_headers_are_modest(int fd)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;

	if (pread(fd, &header, sizeof(header), 0) != sizeof(header))
		return false;
	if (header.wide.e_ident[EI_CLASS] == ELFCLASS32)
		return header.narrow.e_shnum || !header.narrow.e_shoff;
	return header.wide.e_shnum || !header.wide.e_shoff;
}

Elf *library_open(int fd, void *image, size_t size)
{
	const char *ident;
	Elf *elf = NULL;

	elf_version(EV_CURRENT);
	if (image)
		elf = elf_memory(image, size);
	else if (elf_headers_are_modest(fd))
		elf = elf_begin(fd, ELF_C_READ, NULL);
	ident = elf_getident(elf, NULL);
	if (ident && ident[EI_DATA] == ELFDATA2LSB)
		return elf;
	elf_end(elf);
	return NULL;
}

/* dwelf_elf_gnu_build_id() would read notes of any size. */
size_t library_build_id(Elf *elf, uint64_t offset, uint64_t size, uint64_t alignment, uint8_t *id,
			size_t room)
{
	Elf_Data *notes = elf_getdata_rawchunk(elf, (int64_t)offset, MIN(size, MAX_NOTE_BYTES),
					       alignment == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
	size_t name, content;
	GElf_Nhdr note;

	for (size_t next = 0; (next = gelf_getnote(notes, next, &note, &name, &content));) {
		const char *bytes = notes->d_buf;

		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(bytes + name, ELF_NOTE_GNU, note.n_namesz) && note.n_descsz <= room) {
			memcpy(id, bytes + content, note.n_descsz);
			return note.n_descsz;
		}
	}
	return 0;
}
