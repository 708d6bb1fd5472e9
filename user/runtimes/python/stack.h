/* SPDX-License-Identifier: GPL-2.0 */
/* Puts a thread's Python frames in their places among its native ones. */
#ifndef RUNTIMES_PYTHON_STACK_H
#define RUNTIMES_PYTHON_STACK_H

#include "runtimes/python/code.h"

/* Addresses in the interpreter's file. */
struct python_range {
	uint64_t start, size;
};

/* One process's interpreter. */
struct python {
	struct python_codes codes; /* its layout is NULL for a build that cannot be read */
	uint64_t runtime; /* _PyRuntime */
	struct python_range loop, cold_loop; /* the code of _PyEval_EvalFrameDefault */
	int64_t key; /* that its recipe goes by */
	uint64_t gil; /* the one last seen, or 0 */
	struct python_thread thread; /* of the sample in hand */
};

void python_describe(struct python *python, const struct runtime_sample *sample,
		     const struct walk *walk, struct runtime_stack *stack);

#endif
