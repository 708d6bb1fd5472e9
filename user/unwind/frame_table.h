/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the FDE for an address. A table holds no descriptor, so it can outlive the open file. */
#ifndef UNWIND_FRAME_TABLE_H
#define UNWIND_FRAME_TABLE_H

#include "unwind/fde.h"

struct frame_table;

/* From .eh_frame, through its header if it has a usable one. NULL if there is nothing. */
struct frame_table *frame_table_load_eh(const struct object *object);

/* From .debug_frame, in the object or else in its separate debug file. NULL if there is none. */
struct frame_table *frame_table_load_debug(struct object *object);

/* Accepts NULL. */
void frame_table_destroy(struct frame_table *table);

/* Finds only what fde_is_safe(). On success, call fde_deinit(). A NULL table is empty. */
bool frame_table_find(const struct frame_table *table, const struct object *object,
		      uint64_t address, struct fde *fde);

#endif
