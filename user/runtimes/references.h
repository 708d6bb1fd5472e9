/* SPDX-License-Identifier: GPL-2.0 */
/* The variables that a function uses, found from its instructions when no symbol names them. */
#ifndef RUNTIMES_REFERENCES_H
#define RUNTIMES_REFERENCES_H

#include <stddef.h>
#include <stdint.h>

enum reference_kind {
	REFERENCE_LOAD, /* of a word */
	REFERENCE_ADDRESS,
};

/*
 * Fills @targets with up to @room addresses that the @size bytes of @code, which lie at @address,
 * seem to refer to in that way. Returns how many. Some may be false, so check what is there.
 */
size_t references_find(const uint8_t *code, size_t size, uint64_t address, enum reference_kind kind,
		       uint64_t *targets, size_t room);

#endif
