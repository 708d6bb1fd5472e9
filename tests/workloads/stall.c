// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: stall FILE. Freeze FILE's file system and give the cue: four threads then hang, one of
 * them holding mmap_lock, until the thaw.
 *
 * "faulter" blocks in a write fault. Before Linux 6.4 it holds mmap_lock for reading. Later it
 * holds only the mapping's own lock, and "adviser" waits for that with mmap_lock held for writing.
 */
#include <fcntl.h>
#include <sys/mman.h>

#include "workload.h"

#define SIZE 4096

FRAME void *faulter(void *page)
{
	name_thread("faulter");
	await_cue();
	*(volatile char *)page = 1;
	park();
	return NULL;
}

FRAME void *adviser(void *page)
{
	name_thread("adviser");
	for (int turn = 0;; turn = !turn) {
		CHECK(!madvise(page, SIZE, turn ? MADV_NORMAL : MADV_RANDOM));
		sleep_ns(10 * MS);
	}
	return NULL;
}

FRAME void *mapper(void *unused)
{
	name_thread("mapper");
	for (;;) {
		munmap(mmap(NULL, SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), SIZE);
		sleep_ns(10 * MS);
	}
	return unused;
}

int main(int argc, char **argv)
{
	void *page;
	int file;

	CHECK(argc == 2);
	file = open(argv[1], O_RDWR | O_CREAT, 0600);
	CHECK(file >= 0 && !ftruncate(file, SIZE));
	page = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	CHECK(page != MAP_FAILED);
	expect_cue();
	start_thread(faulter, page);
	start_thread(adviser, page);
	start_thread(mapper, NULL);
	start_thread(mapper, NULL);
	ready();
	park();
}
