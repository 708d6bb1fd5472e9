/* SPDX-License-Identifier: GPL-2.0 */
/* What naming a PLT stub needs from an architecture. */
#ifndef WT_SYMBOLS_STUB_H
#define WT_SYMBOLS_STUB_H

#include "elf/sections.h"

enum stub_kind {
	STUB_UNKNOWN,
	STUB_SLOT, /* it jumps through the pointer at address *@where */
	STUB_LAZY, /* it asks the loader for the PLT relocation at offset *@where */
};

/* Decodes the stub that holds @address, since the order of stubs differs among linkers. */
enum stub_kind stub_decode(struct section *stubs, uint64_t address, uint64_t *where);

/*
 * Whether a relocation of @type fills a slot with a symbol's address, or with a resolver's choice.
 */
bool stub_binds_symbol(uint32_t type);
bool stub_calls_resolver(uint32_t type);

#endif
