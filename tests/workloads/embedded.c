// SPDX-License-Identifier: GPL-2.0
/*
 * Loads a library from inside a larger file, as Android's loader does from an archive, and waits in
 * it. The library has no relocations, and its entry point takes the function that waits.
 *
 *	embedded FILE OFFSET
 */
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "workload.h"

static FRAME void wait_here(void)
{
	ready();
	pause();
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	char *base = mmap(NULL, 1 << 24, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int fd = open(argv[1], O_RDONLY);
	off_t offset = atol(argv[argc - 1]);
	Elf64_Ehdr header;
	Elf64_Phdr segment;

	CHECK(pread(fd, &header, sizeof(header), offset) == sizeof(header));
	for (int i = 0; i < header.e_phnum; i++) {
		size_t skip;

		CHECK(pread(fd, &segment, sizeof(segment),
			    offset + header.e_phoff + i * sizeof(segment)) > 0);
		if (segment.p_type != PT_LOAD || !segment.p_filesz)
			continue;
		skip = segment.p_vaddr % PAGE;
		CHECK(mmap(base + segment.p_vaddr - skip, skip + segment.p_filesz,
			   PROT_READ | (segment.p_flags & PF_X ? PROT_EXEC : 0),
			   MAP_PRIVATE | MAP_FIXED, fd,
			   offset + segment.p_offset - skip) != MAP_FAILED);
	}
	((void (*)(void (*)(void)))(base + header.e_entry))(wait_here);
	NO_TAIL_CALL();
	return 0;
}
