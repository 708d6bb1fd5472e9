/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the module is to copy of a Python thread with each sample, and the meaning of those words.
 */
#ifndef RUNTIMES_PYTHON_RECIPE_H
#define RUNTIMES_PYTHON_RECIPE_H

#include "base/vec.h"
#include "runtimes/python/layouts.h"
#include "wtsample.h"

/*
 * A code object can be freed, and another put at its address, before the sample is read. These few
 * of its fields tell the two apart. Any can be WTS_ABSENT.
 */
struct python_print {
	uint64_t name, name_hash, file, stamp;
	uint64_t lines; /* 0 where the stamp is unique */
};

struct python_frame {
	uint64_t code;
	uint64_t instruction; /* as the version keeps it */
	struct python_print print;
};

/* The frames that one call of the interpreter's loop is running: those before .end. */
struct python_call {
	uint32_t end;
	uint64_t anchor; /* an address in that call's C frame; 0 if there is none to go by */
};

enum python_chain {
	PYTHON_CHAIN_WHOLE,
	PYTHON_CHAIN_NO_STATE, /* the thread has none, or it was not found */
	PYTHON_CHAIN_ABSENT, /* it goes on in a page that could not be read */
	PYTHON_CHAIN_CUT, /* at the module's limit */
	PYTHON_CHAIN_TORN, /* it was being changed */
};

/* All zeros is ready for use. Frames and calls are innermost first. */
struct python_thread {
	enum python_chain chain;
	int64_t key; /* the process's pthread key; -1 if that is not known */
	uint64_t state, gil, gil_holder; /* addresses, or 0; the holder is a thread's state */
	VEC(struct python_frame) frames;
	VEC(struct python_call) calls;
};

/* False if threads keep this @key where a recipe cannot reach it. @runtime is _PyRuntime. */
bool python_recipe_make(struct wts_recipe *recipe, const struct python_layout *layout,
			uint64_t runtime, int64_t key);

/* The key in the word at the layout's runtime_key; -1 before Python has made it. */
int64_t python_recipe_key(uint64_t word);

void python_thread_parse(struct python_thread *thread, const struct python_layout *layout,
			 uint64_t runtime, const uint64_t *words, size_t count);
void python_thread_deinit(struct python_thread *thread);

#endif
