// SPDX-License-Identifier: GPL-2.0
#include "pipeline/code_pages.h"

#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

#define PAGE_COUNT 256

struct code_page {
	uint64_t space, address, age;
	bool is_present;
	uint8_t bytes[WTS_PAGE_SIZE];
};

static const struct code_page *get_page(struct code_pages *pages, uint64_t address)
{
	struct wts_range range = { .address = address, .size = WTS_PAGE_SIZE };
	struct wts_read request = { .size = sizeof(request),
				    .nr_ranges = 1,
				    .space = pages->space,
				    .ranges = (uintptr_t)&range };
	struct code_page *page;
	bool is_same;

	if (!pages->pages)
		pages->pages = xcalloc(PAGE_COUNT, sizeof(*page));
	page = &pages->pages[(address / WTS_PAGE_SIZE + pages->space * 11) % PAGE_COUNT];
	is_same = page->space == pages->space && page->address == address;
	if (is_same && page->age == pages->memory.age)
		return page;
	request.buffer = (uintptr_t)page->bytes;
	/* A process's last samples are read after its end. Then the last copy is the best. */
	if (!pages->request(pages->context, WTS_IOC_READ, &request))
		page->is_present = !range.holes;
	else
		page->is_present &= is_same;
	page->space = pages->space;
	page->address = address;
	page->age = pages->memory.age;
	return page;
}

static size_t read_pages(const struct live_memory *memory, uint64_t address, void *buffer,
			 size_t size)
{
	struct code_pages *pages = (struct code_pages *)memory;
	size_t done = 0;

	_Static_assert(!offsetof(struct code_pages, memory), "the cast needs it first");
	while (done < size) {
		size_t offset = (address + done) % WTS_PAGE_SIZE;
		size_t part = MIN(size - done, WTS_PAGE_SIZE - offset);
		const struct code_page *page = get_page(pages, address + done - offset);

		if (!page->is_present)
			break;
		memcpy((char *)buffer + done, page->bytes + offset, part);
		done += part;
	}
	return done;
}

const struct live_memory *code_pages_of(struct code_pages *pages, uint64_t space)
{
	pages->memory.read = read_pages;
	pages->space = space;
	return pages->request ? &pages->memory : NULL;
}

void code_pages_deinit(struct code_pages *pages)
{
	free(pages->pages);
}
