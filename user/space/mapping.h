/* SPDX-License-Identifier: GPL-2.0 */
/* A range of a process's code, and the object that it shows. */
#ifndef SPACE_MAPPING_H
#define SPACE_MAPPING_H

#include "elf/object.h"

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t bias; /* an address in the process, less this, is an address in the object */
	struct object *object;
	uint64_t handle; /* of the file, or 0 */
};

static inline bool mapping_holds(const struct mapping *mapping, uint64_t address)
{
	return address - mapping->start < mapping->end - mapping->start;
}

#endif
