/* SPDX-License-Identifier: GPL-2.0 */
#ifndef UNWIND_CFI_H
#define UNWIND_CFI_H

#include "unwind/fde.h"
#include "unwind/rule.h"

/*
 * Has libdw interpret @fde up to @address. On failure @rule is a RULE_NONE. On success it holds
 * from there up to @end.
 */
bool cfi_rule(const struct fde *fde, uint64_t address, struct rule *rule, uint64_t *end);

#endif
