/* SPDX-License-Identifier: GPL-2.0 */
/* The frames of one address: a function and the calls inlined there. Collected innermost first. */
#ifndef WT_SYMBOLS_CHAIN_H
#define WT_SYMBOLS_CHAIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The longest chain; deeper inlining loses its innermost frames. */
#define SYMBOLS_MAX_FRAMES 64

/* With neither set, DWARF is never touched, which saves most of the start-up cost. */
struct symbols_options {
	bool inlines; /* add a frame for each inlined call */
	bool lines; /* fill in file and line */
};

/* The strings come from untrusted files: they may hold any byte but NUL. */
struct symbol_frame {
	const char *name; /* still mangled, without a version; "file+0xoffset" if unnamed */
	const char *file; /* source file, or NULL */
	uint32_t line; /* or 0; in all but the innermost frame, the line of the call */
	bool inlined; /* into the frame before it */
	bool unnamed;
	bool is_one_of; /* "new or old" from a perf map: a later sample would get just the first */
};

struct chain {
	struct symbol_frame frames[SYMBOLS_MAX_FRAMES];
	size_t count;
};

/* Adds the next frame outwards. A full chain gives up its innermost. */
void chain_push(struct chain *chain, const char *name, const char *file, uint32_t line);

/* Puts the outermost frame first, marks the others as inlined, and drops those without a name. */
void chain_finish(struct chain *chain);

#endif
