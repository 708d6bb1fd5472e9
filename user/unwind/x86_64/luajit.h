/* SPDX-License-Identifier: GPL-2.0 */
#ifndef UNWIND_X86_64_LUAJIT_H
#define UNWIND_X86_64_LUAJIT_H

#include "unwind/arch.h"

/* False, with @rule untouched, unless the site is in a trace of LuaJIT 2.1. */
bool luajit_trace_rule(const struct code_site *site, struct rule *rule);

#endif
