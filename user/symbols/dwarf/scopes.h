/* SPDX-License-Identifier: GPL-2.0 */
/* A unit's functions and inlined calls, searchable by address. */
#ifndef WT_SYMBOLS_DWARF_SCOPES_H
#define WT_SYMBOLS_DWARF_SCOPES_H

#include "symbols/dwarf/unit.h"

struct scope {
	uint64_t entry; /* its offset in .debug_info */
	const char *name; /* once scope_name() has read it */
	uint32_t caller; /* an earlier scope's index; unused at depth 0 */
	uint32_t depth; /* 0 for a function, else how deeply it is inlined */
	uint32_t call_file;
	uint32_t call_line;
};

struct scopes {
	VEC(struct scope) all;
	struct ranges ranges;
};

struct scopes *scopes_create(struct unit *unit);
void scopes_destroy(struct scopes *scopes);

/* The innermost one that holds @address, or NULL. */
struct scope *scopes_find(struct unit *unit, uint64_t address);
/* The mangled name if there is one, else the plain one, else NULL. */
const char *scope_name(struct unit *unit, struct scope *scope);

#endif
