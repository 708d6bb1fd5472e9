/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Split DWARF, of version 5 and GNU's for version 4. The program keeps a skeleton of each unit,
 * with its addresses and lines. The functions are in a .dwo file, or in a .dwp package of such
 * files.
 */
#ifndef WT_SYMBOLS_DWARF_SPLIT_H
#define WT_SYMBOLS_DWARF_SPLIT_H

#include "symbols/dwarf/unit.h"

/* The rest of @skeleton, if @file has it under the same id; else NULL. Borrows both. */
struct unit *split_create(struct unit *skeleton, struct sections *file);
/* The caller has freed its scopes. Accepts NULL. */
void split_destroy(struct unit *split);

#endif
