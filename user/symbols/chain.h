/* SPDX-License-Identifier: GPL-2.0 */
/* The frames of one address while they are being collected, innermost first. */
#ifndef WT_SYMBOLS_CHAIN_H
#define WT_SYMBOLS_CHAIN_H

#include "symbols/symbols.h"

struct chain {
	struct symbol_frame frames[SYMBOLS_MAX_FRAMES];
	size_t count;
};

/* Adds the next frame outwards. A full chain gives up its innermost. */
void chain_push(struct chain *chain, const char *name, const char *file, uint32_t line);

/* Puts the outermost frame first, marks the others as inlined, and drops those without a name. */
void chain_finish(struct chain *chain);

#endif
