/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The sorted table of functions that both .eh_frame_hdr and Go have. A large one is searched in the
 * file, so that memory does not follow what a header claims.
 */
#ifndef UNWIND_FUNCTION_INDEX_H
#define UNWIND_FUNCTION_INDEX_H

#include "elf/object.h"

struct function_entry {
	int32_t start; /* from the index's base */
	int32_t value;
};

struct function_index {
	uint64_t base;
	size_t count;
	struct function_entry *entries; /* owned; NULL if they are read from @address */
	uint64_t address;
};

void function_index_init(struct function_index *index, const struct object *object,
			 uint64_t address, size_t count, uint64_t base);
void function_index_deinit(struct function_index *index);

/*
 * The last entry that starts at or before @address. @end, unless NULL, gets the address at which
 * the next one starts, or 0 if there is none.
 */
bool function_index_find(const struct function_index *index, const struct object *object,
			 uint64_t address, struct function_entry *found, uint64_t *end);

#endif
