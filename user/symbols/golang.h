/* SPDX-License-Identifier: GPL-2.0 */
/* Names, lines and inlined calls from the table that Go's runtime keeps, from Go 1.18 on. */
#ifndef WT_SYMBOLS_GOLANG_H
#define WT_SYMBOLS_GOLANG_H

#include "elf/sections.h"
#include "symbols/chain.h"

struct golang;

/* NULL if @file, which is borrowed, has no such table. */
struct golang *golang_create(struct sections *file);
void golang_destroy(struct golang *go);

/* The address that the table's functions count from. */
uint64_t golang_text(const struct golang *go);

/*
 * Pushes the inlined calls at @address and then the function that holds them; or nothing. The
 * strings last as long as the file.
 */
void golang_find(struct golang *go, uint64_t address, const struct symbols_options *options,
		 struct chain *chain);

#endif
