/* SPDX-License-Identifier: GPL-2.0 */
/* The tables of stacks, frames, functions and strings that each thread of a Firefox profile has. */
#ifndef FORMATS_FIREFOX_TABLES_H
#define FORMATS_FIREFOX_TABLES_H

#include "base/intern.h"
#include "formats/json.h"
#include "formats/prefix_tree.h"
#include "profile/view.h"

/* Categories colour the timeline. Each state is a category, and so is running in the kernel. */
#define FIREFOX_CATEGORY_KERNEL STATE_COUNT
#define FIREFOX_CATEGORY_COUNT (STATE_COUNT + 1)

/* Set the first two fields and zero the rest. */
struct firefox_tables {
	const struct view *view;
	struct intern *libraries; /* shared by all threads: a path, a NUL and a build id each */

	struct intern strings;
	struct prefix_tree stacks;
	struct map known_stacks, known_symbols, known_resources;
	struct intern known_frames, known_functions;
	struct {
		json_column function, category, line, inline_depth, symbol;
	} frames;
	struct {
		json_column name, resource, file;
	} functions;
	struct {
		json_column library, name;
	} resources;
	struct {
		json_column library, address, name;
	} symbols;
};

/* The row in the stack table for the view's stack @id. */
int32_t firefox_tables_stack(struct firefox_tables *tables, uint32_t id);

/* Writes the tables as members of an object, each after a comma, and frees them. */
void firefox_tables_write(struct firefox_tables *tables, FILE *out);

#endif
