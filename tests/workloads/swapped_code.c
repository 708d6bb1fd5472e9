// SPDX-License-Identifier: GPL-2.0
/*
 * Maps one page of its own file and sleeps in it for half a second, then puts another page of the
 * same open file in its place and sleeps in that. No size or reference count changes.
 */
#include <fcntl.h>
#include <sys/mman.h>

#include "workload.h"

#define OWN_PAGE __attribute__((aligned(MAX_PAGE)))

typedef void page_function(void (*then)(void));

extern const char __executable_start[]; // NOLINT(bugprone-reserved-identifier,cert-dcl*)

FRAME void nap(void)
{
	sleep_ns(500 * MS);
}

FRAME OWN_PAGE void first_page(void (*then)(void))
{
	then();
	NO_TAIL_CALL();
}

FRAME OWN_PAGE void second_page(void (*then)(void))
{
	then();
	NO_TAIL_CALL();
}

static void *map_page(void *where, int self, page_function *function)
{
	where = mmap(where, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE | (where ? MAP_FIXED : 0),
		     self, (const char *)function - __executable_start);
	CHECK(where != MAP_FAILED);
	return where;
}

int main(void)
{
	int self = open("/proc/self/exe", O_RDONLY);
	void *page;

	/* Enough that a look at every mapping is rare. */
	for (int i = 0; i < 1000; i++)
		CHECK(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, self, 0) != MAP_FAILED);
	page = map_page(NULL, self, first_page);
	expect_cue();
	ready();
	await_cue();
	((page_function *)page)(nap);
	((page_function *)map_page(page, self, second_page))(nap);
	return 0;
}
