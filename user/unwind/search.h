/* SPDX-License-Identifier: GPL-2.0 */
/* A search through the branches of some code, which visits each instruction once. */
#ifndef UNWIND_SEARCH_H
#define UNWIND_SEARCH_H

#include "base/map.h"
#include "base/vec.h"
#include "unwind/path.h"

struct search {
	/* These may be narrowed before the first step. */
	uint64_t start, end; /* paths end where they leave this range */
	unsigned int max_calls; /* and at the call after this many */

	struct path path; /* the one being followed */
	struct code_reader reader;
	VEC(struct path) pending;
	size_t taken; /* of @pending */
	struct map visited;
	bool exhausted; /* it stopped at its limit, with paths left */
};

/* Declares a search that is freed when it leaves its scope. */
#define SEARCH(name, code, pc)                                      \
	__attribute__((cleanup(search_deinit))) struct search name; \
	search_init(&(name), code, pc)

void search_init(struct search *search, const struct code *code, uint64_t pc);
void search_deinit(struct search *search);

/* The next instruction of search->path, which may have become another path. False at the end. */
bool search_peek(struct search *search, struct insn *insn);

/* Moves on past @insn. */
void search_advance(struct search *search, const struct insn *insn);

/* Gives up the path that is being followed. */
void search_abandon(struct search *search);

/* Goes on until the path is at @pc; or, for a return address, at the call before it. */
bool search_reach(struct search *search, uint64_t pc, bool interrupted);

#define search_for_each(insn, search) \
	for (; search_peek(search, insn); search_advance(search, insn))

#endif
