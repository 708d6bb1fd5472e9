/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Names for addresses in user code.
 *
 * A look-up may read files, inflate debug information or wait for a debuginfod server, so all of
 * this belongs to the naming thread and never to the one that drains the ring. Nothing is read
 * before it is needed, and no descriptor stays open between two calls.
 */
#ifndef WT_SYMBOLS_SYMBOLS_H
#define WT_SYMBOLS_SYMBOLS_H

#include "symbols/chain.h"

struct object;
struct symbols;

struct symbols *symbols_create(const struct symbols_options *options);
void symbols_destroy(struct symbols *symbols);

/* When the addresses to come were sampled, by CLOCK_MONOTONIC. At first, that is the present. */
void symbols_set_time(struct symbols *symbols, uint64_t time_ns);

/*
 * Names @address, a virtual address of @object as the unwinder reports it. The caller holds a
 * reference to @object. Points *@frames at the chain, outermost first, and returns its length,
 * which is at least 1. The chain and its strings last until the next call.
 *
 * For a file, callers should remember the answer by (object id, address).
 * For anonymous code it follows the process's perf map, and must not be remembered.
 */
size_t symbols_resolve(struct symbols *symbols, struct object *object, uint64_t address,
		       const struct symbol_frame **frames);

/* Gives the name that an address of @object has got since symbols_resolve() called it @was. */
typedef void symbols_late_fn(void *context, const struct object *object, const char *was,
			     const char *name);

/*
 * A perf map can be written after the code has run. This looks again for the anonymous code that
 * had no name: once a second, and a last time when its process has gone or this call @is_last. Only
 * then does it count as a gap. Until then a reference to the object is held.
 */
void symbols_look_again(struct symbols *symbols, bool is_last, symbols_late_fn *found,
			void *context);

/* An object in which some address had no name, or whose names could not all be read. */
struct symbols_gap {
	const char *path; /* as the target saw it, or the perf map's; untrusted bytes */
	const char *advice; /* cause and remedy, such as "no symbols; install libc6-dbg" */
	uint64_t addresses; /* look-ups that found no name */
};

/*
 * For the closing summary: the gaps so far, at most 64: perf maps first, then by most unnamed
 * addresses. They last until the next call of any function here.
 */
size_t symbols_gaps(struct symbols *symbols, const struct symbols_gap **gaps);

/* The same for names that may be wrong, in the order in which they were met. */
size_t symbols_doubts(const struct symbols *symbols, const struct symbols_gap **doubts);
/* A bit for each enum doubt among those. */
uint64_t symbols_doubt_bits(const struct symbols *symbols);

#endif
