/* SPDX-License-Identifier: GPL-2.0 */
/* A unit's line table. */
#ifndef WT_SYMBOLS_DWARF_LINES_H
#define WT_SYMBOLS_DWARF_LINES_H

#include "symbols/dwarf/unit.h"

struct line_row {
	uint64_t address;
	uint32_t file;
	uint32_t line;
};

/* A missing or corrupt table gives an empty one. */
struct lines *lines_create(struct unit *unit);
void lines_destroy(struct lines *lines);

/* The row in force at @address, or NULL. */
const struct line_row *lines_find(const struct lines *lines, uint64_t address);
/* The path of file number @file, which lasts as long as @lines; or NULL. */
const char *lines_path(struct lines *lines, uint32_t file);

#endif
