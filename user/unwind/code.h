/* SPDX-License-Identifier: GPL-2.0 */
/* Machine code to look at: a file's, or what a process has in its memory. Neither is trusted. */
#ifndef UNWIND_CODE_H
#define UNWIND_CODE_H

#include "elf/object.h"
#include "unwind/snapshot.h"

#define SITE_REACH 32

struct code {
	const struct object *object;
	const struct live_memory *memory; /* if set, it is read in place of the object's file */
	uint64_t bias; /* an address in @memory, less this, is an address in the object */
};

/* A pc, with the bytes around it. */
struct code_site {
	struct code code;
	uint64_t pc;
	bool interrupted; /* else @pc is a return address */
	bool readable; /* the instruction at @pc, or the call before it, could be read */
	uint8_t bytes[2 * SITE_REACH]; /* @pc is at SITE_REACH */
};

/* Copies up to @size bytes of instructions, as far as they can be read. Returns how many. */
size_t code_read(const struct code *code, uint64_t address, void *buffer, size_t size);

/* Fills all of @buffer, with zeros where there is no code. Returns how many bytes were read. */
size_t code_read_window(const struct code *code, uint64_t address, void *buffer, size_t size);

void code_site_init(struct code_site *site, const struct code *code, uint64_t pc, bool interrupted);

/* The start of the exported function that holds @address, or 0. */
uint64_t code_exported_entry(const struct object *object, uint64_t address);

/*
 * Whether @address is in the first function of Python's greenlets. They share one stack, so what
 * lies above that frame is some other greenlet's.
 */
bool code_starts_greenlet(const struct object *object, uint64_t address);

#endif
