/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Functions with identical code that a linker or compiler has folded into one. Their symbols then
 * share an address, as aliases do, and only the names and the linker tell the two apart. In doubt
 * they count as folded, since "one of these" is true of aliases as well.
 */
#ifndef WT_SYMBOLS_FOLDED_H
#define WT_SYMBOLS_FOLDED_H

#include "symbols/symtab.h"

/* Whether @file comes from a linker that can fold functions: any but GNU ld. Accepts NULL. */
bool folded_is_possible(struct sections *file);

/* "first or second", for the caller to free; NULL if @address is in just one function. */
char *folded_name(const struct symtab *symtab, uint64_t address, bool linker_folds);

#endif
