/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the dynamic symbols of a file by name. Stripping leaves these. */
#ifndef RUNTIMES_EXPORTS_H
#define RUNTIMES_EXPORTS_H

#include "elf/sections.h"

struct exported {
	const char *name;
	uint64_t address; /* in the process; 0 if the file does not define it */
	uint64_t size;
};

/* Fills in each of @symbols, for an @object that is mapped with @bias. Returns how many it has. */
size_t exports_find(const struct object *object, uint64_t bias, struct exported *symbols,
		    size_t count);

#endif
