// SPDX-License-Identifier: GPL-2.0
/*
 * Replaces some of its code by a copy at the same address, as servers do to run from huge pages,
 * and waits in it. The argument says what is copied, and to where:
 *
 *	middle   one huge page of it, to anonymous memory
 *	all      the whole segment, to anonymous memory
 *	hugetlb  the whole segment, to reserved huge pages
 *	memfd    one huge page, to a file in memory
 */
#include <sys/mman.h>

#include "workload.h"

#define HUGE (2UL << 20)
#define HOT FRAME __attribute__((section("hot")))

__asm__(".pushsection hot, \"ax\"; .subsection 1; .balign 2 << 20; .popsection");
extern char __start_hot[], _init[], etext[];

static HOT void hot_inner(void)
{
	ready();
	pause();
	NO_TAIL_CALL();
}

static HOT void hot_outer(void)
{
	hot_inner();
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	const char *how = argv[argc - 1];
	int is_all = !strcmp(how, "all") || !strcmp(how, "hugetlb");
	int fd = strcmp(how, "memfd") ? -1 : memfd_create("text", 0);
	int flags = fd >= 0 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS;
	char *start = is_all ? _init - (uintptr_t)_init % HUGE : __start_hot, *copy;
	size_t used = is_all ? (size_t)(etext - start) : HUGE, page = PAGE, size;

	if (!strcmp(how, "hugetlb")) {
		flags |= MAP_HUGETLB | __builtin_ctzl(HUGE) << MAP_HUGE_SHIFT;
		page = HUGE;
	}
	size = (used + page - 1) & -page;
	CHECK(fd < 0 || !ftruncate(fd, size));
	copy = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0);
	CHECK(copy != MAP_FAILED);
	memcpy(copy, start, used);
	__builtin___clear_cache(copy, copy + used);
	CHECK(!mprotect(copy, size, PROT_READ | PROT_EXEC));
	CHECK(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) != MAP_FAILED);
	hot_outer();
	return 0;
}
