/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Inlined calls and source lines from DWARF 2 to 5.
 *
 * This reader touches only the units that hold the addresses asked for, opens nothing, and has a
 * budget of work, so that no file can make it run for long. docs/names.md compares it with libdw.
 */
#ifndef WT_SYMBOLS_DWARF_DWARF_H
#define WT_SYMBOLS_DWARF_DWARF_H

#include "elf/sections.h"
#include "symbols/chain.h"

struct debuginfo;

/*
 * Each call gives another file that may hold the split unit that was written to @name in @directory
 * (which may be NULL), and at last NULL. *@attempt is 0 at first. A file that is given last must
 * outlive the debuginfo.
 */
typedef struct sections *split_file_fn(void *context, const char *directory, const char *name,
				       unsigned int *attempt);

/* NULL if @file has no DWARF. @supplement is its dwz file, or NULL. Both are borrowed. */
struct debuginfo *debuginfo_create(struct sections *file, struct sections *supplement,
				   split_file_fn *split_file, void *context);
void debuginfo_destroy(struct debuginfo *info);

/*
 * Pushes the inlined calls at @address and then the function that holds them, whose name may be
 * NULL; or nothing. The strings last as long as @info.
 */
void debuginfo_find(struct debuginfo *info, uint64_t address, bool lines, struct chain *chain);

/* Whether the budget has run out, after which there are no more answers. */
bool debuginfo_gave_up(const struct debuginfo *info);

#endif
