/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where CPython keeps what we read, in bytes from the start of each structure, for release builds
 * with the GIL. tests/runtimes/python/layout.c checks all of it against each version's headers.
 */
#ifndef RUNTIMES_PYTHON_LAYOUTS_H
#define RUNTIMES_PYTHON_LAYOUTS_H

#include <stdbool.h>
#include <stdint.h>

/* The same in every version. */
enum {
	PYTHON_OBJECT_TYPE = 8,
	PYTHON_OBJECT_SIZE = 16, /* also a string's length */
	PYTHON_STRING_HASH = 24,
	PYTHON_STRING_STATE = 32,
	PYTHON_STRING_KIND_SHIFT = 2, /* three bits of the state: bytes in a character */
	PYTHON_STRING_COMPACT = 0x20,
	PYTHON_STRING_ASCII = 0x40,
	PYTHON_BYTES_DATA = 32,
	PYTHON_GIL_HOLDER = 8,
	PYTHON_GIL_LOCKED = 16,
	PYTHON_GIL_SIZE = 208,
	PYTHON_OWNER_ENTRY = 3, /* from here up: no function's frame, but a marker on the C stack */
};

/* 0 for what a version lacks, except in frame_code and cframe_frame, which can come first. */
struct python_layout {
	uint16_t minor;
	uint16_t runtime_key; /* the pthread key under which each thread has its state */
	uint16_t runtime_gil; /* or each interpreter points to its own */
	uint16_t interpreter_gil;
	uint16_t thread_interpreter, thread_id;
	uint16_t thread_frame; /* or the thread points to a record on the C stack, a cframe */
	uint16_t thread_cframe, cframe_frame, cframe_previous;
	uint16_t frame_previous, frame_code, frame_instruction, frame_owner;
	uint16_t code_name, code_qualname, code_file, code_first_line, code_lines;
	uint16_t
		code_stamp; /* 32 bits that best tell one code object from another at its address */
	uint16_t code_bytecode, code_first_traceable;
	uint16_t ascii_text, compact_text;
};

/* For Python 3.@minor, or NULL. */
const struct python_layout *python_layout_find(unsigned int minor);

#endif
