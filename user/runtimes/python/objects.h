/* SPDX-License-Identifier: GPL-2.0 */
/* Reads Python's strings and bytes from the target. */
#ifndef RUNTIMES_PYTHON_OBJECTS_H
#define RUNTIMES_PYTHON_OBJECTS_H

#include "runtimes/python/layouts.h"
#include "runtimes/runtime.h"

#define PYTHON_MAX_OBJECTS 4 /* at once */

/* Set the first two. */
struct python_object {
	uint64_t address;
	bool is_bytes;

	/*
	 * Owned. UTF-8 with a NUL, or the bytes; NULL if they could not be read, or are too many.
	 */
	char *data;
	size_t size;
	uint64_t hash; /* of a string; WTS_ABSENT if Python has not worked it out */
};

void python_objects_read(struct runtime_process *process, const struct python_layout *layout,
			 struct python_object *objects, size_t count);

#endif
