// SPDX-License-Identifier: GPL-2.0
/*
 * Go's table. The smallest Go program is too large to mutate at random, so an input is a list of
 * changes to the parts of one that describe its first functions.
 */
#include <err.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "elf/golang.h"

#define PROGRAM "build/workloads/lang_go-bare"
#define PARTS 8

static const void *original;
static size_t original_size;
static uint64_t parts[PARTS], text;

static void load(void)
{
	int fd = open(PROGRAM, O_RDONLY);
	struct sections *file;
	struct section *table;
	struct cursor header;
	struct stat status;

	if (fstat(fd, &status))
		err(1, PROGRAM);
	original_size = status.st_size;
	original = mmap(NULL, original_size, PROT_READ, MAP_PRIVATE, fd, 0);
	file = sections_from_image(xmemdup(original, original_size), original_size);
	table = sections_find(file, ".gopclntab");
	header = section_view(table, 32, 40);
	text = sections_find(file, ".text")->address;
	parts[0] = table->file_offset;
	for (int i = 1; i <= 5; i++)
		parts[i] = table->file_offset + cursor_u64(&header);
	header = section_view(table, parts[5] - table->file_offset + 4, 4);
	parts[6] = parts[5] + cursor_u32(&header);
	parts[7] = sections_find(file, ".noptrdata")->file_offset;
	sections_destroy(file);
}

static void check(const char *text)
{
	if (text && strlen(text) > 65536)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor in = cursor_over(data, size);
	struct sections *file;
	struct golang *go;
	uint8_t *image;

	if (!original)
		load();
	image = xmemdup(original, original_size);
	while (in.left) {
		uint64_t offset = parts[cursor_u8(&in) % PARTS];

		offset += cursor_u16(&in);
		image[offset % original_size] = cursor_u8(&in);
	}
	file = sections_from_image(image, original_size);
	go = golang_create(file);
	for (uint64_t address = text; go && address < text + 16384; address += 509) {
		struct go_function function;
		uint64_t call = address;

		if (!golang_function(go, address, &function))
			continue;
		golang_frame_size(go, &function, address);
		golang_line(go, &function, address);
		check(function.name);
		check(golang_file(go, &function, address));
		check(golang_leave_inlined(go, &function, &call));
	}
	free(go);
	sections_destroy(file);
	return 0;
}
