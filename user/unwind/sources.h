/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Chooses, address by address, among the sources of unwind information that an ELF object has.
 * Each is loaded when first needed, and kept in the cache (elf/cache.h).
 */
#ifndef UNWIND_SOURCES_H
#define UNWIND_SOURCES_H

#include "unwind/fde.h"
#include "unwind/rule.h"

/* The caller owns the rule. Unless @interrupted, @pc is a return address. */
struct rule rule_find(struct object *object, uint64_t pc, bool interrupted);

/* The same from the function's instructions alone, for when its CFI is in doubt. */
struct rule rule_find_against_cfi(struct object *object, uint64_t pc, bool interrupted);

/* The entry behind a RULE_FROM_CFI at @address. On success, call fde_deinit(). */
bool sources_find_fde(struct object *object, uint64_t address, struct fde *fde);

#endif
