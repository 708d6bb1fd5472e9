/* SPDX-License-Identifier: GPL-2.0 */
/* What the runtimes need from an architecture. */
#ifndef RUNTIMES_MACHINE_H
#define RUNTIMES_MACHINE_H

#include <stddef.h>
#include <stdint.h>

/* From WTS_BASE_THREAD, in glibc: to the value of the thread's first key, and to pthread_self(). */
extern const int64_t glibc_first_value, glibc_self;

enum reference_kind {
	REFERENCE_LOAD, /* of a word */
	REFERENCE_ADDRESS,
};

/*
 * For variables that no symbol names. Fills @targets with up to @room addresses that the @size
 * bytes of @code, which lie at @address, seem to refer to in that way. Returns how many. Some may
 * be false, so check what is there.
 */
size_t references_find(const uint8_t *code, size_t size, uint64_t address, enum reference_kind kind,
		       uint64_t *targets, size_t room);

#endif
