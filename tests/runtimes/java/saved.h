/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What sampler.c saves for the fuzzer: the module's records, and among them each page of the JVM
 * that was read. Both serve WTS_IOC_READ a page at a time.
 */
#ifndef TESTS_JAVA_SAVED_H
#define TESTS_JAVA_SAVED_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

#include "wtsample.h"

#define SAVED_PAGE 0x7fff

struct saved_page {
	struct wts_record head;
	uint64_t address;
	uint8_t bytes[WTS_PAGE_SIZE];
};

/* @read_piece copies bytes from within one page, or says that it is absent. */
static inline int serve_read(const struct wts_read *request,
			     bool (*read_piece)(uint64_t address, uint8_t *bytes, size_t size))
{
	struct wts_range *range = (struct wts_range *)request->ranges;
	uint8_t *to = (uint8_t *)request->buffer;

	for (size_t i = 0; i < request->nr_ranges; i++, range++) {
		range->holes = 0;
		for (size_t done = 0, page = 0, size; done < range->size; done += size, page++) {
			uint64_t address = range->address + done;

			size = MIN(range->size - done, WTS_PAGE_SIZE - address % WTS_PAGE_SIZE);
			if (!read_piece(address, to + done, size)) {
				memset(to + done, 0, size);
				range->holes |= 1U << page;
			}
		}
		to += range->size;
	}
	return 0;
}

#endif
