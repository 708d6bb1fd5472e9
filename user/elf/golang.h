/* SPDX-License-Identifier: GPL-2.0 */
/*
 * .gopclntab, the table with which Go's runtime walks and names its own stacks, from Go 1.18 on.
 * The strings last as long as the file. One thread at a time may use a table.
 */
#ifndef ELF_GOLANG_H
#define ELF_GOLANG_H

#include "elf/sections.h"

#define GO_TOP_FRAME 1 /* the function has no caller */
#define GO_WRITES_SP 2 /* it loads sp, so its frame sizes do not hold */
#define GO_ASSEMBLY 4

struct golang;

struct go_function {
	uint64_t entry;
	uint64_t end; /* where the next one starts */
	const char *name; /* or NULL */
	uint8_t flags;

	/* For the calls below. */
	uint32_t size_table, file_table, line_table, unit, inline_table, inline_tree;
};

/* NULL if @file, which is borrowed, has no such table. Free it with free(). */
struct golang *golang_create(struct sections *file);

/* False if @address is outside Go's code. */
bool golang_function(const struct golang *go, uint64_t address, struct go_function *function);

/* The function of that name, by a search through all of them. */
bool golang_function_named(const struct golang *go, const char *name, struct go_function *function);

/* How far sp is below its value at the function's entry; negative if that is not known. */
int32_t golang_frame_size(const struct golang *go, const struct go_function *function,
			  uint64_t address);

/* Negative past the function's last instruction. */
int32_t golang_line(const struct golang *go, const struct go_function *function, uint64_t address);

/* The source file, or NULL. */
const char *golang_file(const struct golang *go, const struct go_function *function,
			uint64_t address);

/* If *@address is in inlined code, returns the callee's name and moves *@address to the call. */
const char *golang_leave_inlined(const struct golang *go, const struct go_function *function,
				 uint64_t *address);

#endif
