// SPDX-License-Identifier: GPL-2.0
/* Seeded changes to address spaces, against a table of pages. */
#include <fcntl.h>
#include <sys/mman.h>

#include "support/process.h"
#include "support/unit.h"

#define PAGE 4096ULL
#define PAGES 64
#define SPACES 3
#define FILES 4
#define CHANGES 3000

struct page {
	const char *path; /* NULL if it is not mapped */
	uint64_t offset;
};

static void assert_space_is(struct space *space, const struct page *pages)
{
	for (uint64_t address = 0; address < PAGES * PAGE; address += PAGE / 2) {
		const struct mapping *mapping = space_find(space, address);
		const struct page *page = &pages[address / PAGE];

		assert_int_equal(!mapping, !page->path);
		if (!mapping)
			continue;
		assert_string_equal(mapping->object->path, page->path);
		assert_int_equal(address - mapping->bias, page->offset + address % PAGE);
	}
}

TEST(each_address_has_its_latest_mapping)
{
	static const char *const paths[FILES] = { "/a", "/b", "/c", "/d" };
	struct spaces *spaces = spaces_create(open_by_descriptor, NULL);
	struct page pages[SPACES][PAGES];
	unsigned int seed = 1;
	int files[FILES];

	for (size_t i = 0; i < FILES; i++)
		files[i] = memfd_create("file", 0);
	for (size_t change = 0; change < CHANGES; change++) {
		size_t key = rand_r(&seed) % SPACES, file = rand_r(&seed) % (FILES + 1);
		uint64_t start = rand_r(&seed) % PAGES, offset = rand_r(&seed) % 100 * PAGE;
		uint64_t end = start + rand_r(&seed) % (PAGES - start + 1);
		struct space *space = spaces_find(spaces, key);

		if (!space || rand_r(&seed) % 100 == 0) {
			space = spaces_add(spaces, key, &(struct space_info){});
			memset(pages[key], 0, sizeof(pages[key]));
		}
		if (file == FILES)
			space_unmap(space, start * PAGE, end * PAGE);
		else
			map_descriptor(space, files[file], paths[file], start * PAGE, end * PAGE,
				       offset);
		for (uint64_t i = start; i < end; i++)
			pages[key][i] = (struct page){ file < FILES ? paths[file] : NULL,
						       offset + (i - start) * PAGE };
		assert_space_is(space, pages[key]);
	}
	spaces_destroy(spaces);
	for (size_t i = 0; i < FILES; i++)
		close(files[i]);
}

static int lowest_free_descriptor(void)
{
	int fd = dup(STDERR_FILENO);

	close(fd);
	return fd;
}

TEST(a_file_is_one_object_and_is_closed_with_its_last_process)
{
	struct spaces *spaces = spaces_create(open_by_descriptor, NULL);
	int program = open("/proc/self/exe", O_RDONLY), first_free = lowest_free_descriptor();
	uint64_t id = 0;

	for (int generation = 0; generation < 2; generation++) {
		for (uint64_t key = 0; key < 100; key++) {
			struct space *space = spaces_add(spaces, key, &(struct space_info){});

			map_descriptor(space, program, "/program", key * PAGE, (key + 1) * PAGE, 0);
			if (!id)
				id = space_find(space, 0)->object->id;
			assert_int_equal(space_find(space, key * PAGE)->object->id, id);
		}
		/* The file and the root directory. */
		assert_int_equal(lowest_free_descriptor(), first_free + 2);
		for (uint64_t key = 0; key < 100; key++)
			spaces_remove(spaces, key);
		assert_int_equal(fcntl(first_free, F_GETFD), -1);
		assert_int_equal(fcntl(first_free + 1, F_GETFD), -1);
	}
	spaces_destroy(spaces);
	close(program);
}
