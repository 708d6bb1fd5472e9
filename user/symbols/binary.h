/* SPDX-License-Identifier: GPL-2.0 */
/* All the sources of names for one ELF object, each loaded when it is first needed. */
#ifndef WT_SYMBOLS_BINARY_H
#define WT_SYMBOLS_BINARY_H

#include "symbols/chain.h"
#include "symbols/debuginfod.h"

struct binary;

struct binary_result {
	bool is_stub;
	bool has_debug_file; /* a look-up has found it, so there is nothing left to install */
	bool may_be_twin; /* the name is exported, and a function without one may share its code */
	const char *problem; /* a constant line on why debug information is out of reach, or NULL */
};

/* Borrows @object, which needs a reference only during the calls below. */
struct binary *binary_create(const struct object *object);
void binary_destroy(void *data); /* fits cache_put() */

/*
 * Fills the empty @chain with at least one frame. The last one's name may be NULL, or carry a
 * version. The strings last until the next call.
 */
struct binary_result binary_find(struct binary *binary, uint64_t address,
				 const struct symbols_options *options,
				 struct downloader *downloader, struct chain *chain);

#endif
