/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The JVM's code cache. A blob is one piece of generated code in it: a compiled method, which
 * HotSpot calls an nmethod, the interpreter, or stubs.
 */
#ifndef RUNTIMES_HOTSPOT_BLOBS_H
#define RUNTIMES_HOTSPOT_BLOBS_H

#include "base/map.h"
#include "runtimes/hotspot/vm.h"

enum blob_kind {
	BLOB_STUBS,
	BLOB_COMPILED,
	BLOB_NATIVE, /* the nmethod that calls a native method */
	BLOB_INTERPRETER,
	BLOB_ADAPTERS, /* between interpreted and compiled code; they make no frame */
	BLOB_CONTINUATION, /* stubs that move a virtual thread's frames */
	BLOB_UPCALL, /* the stub by which foreign code calls Java */
	BLOB_MONITOR, /* the stub that waits for a monitor */
};

/* A pc for which the compiler described the Java frames: a call, or a safepoint. */
struct described_pc {
	uint32_t offset; /* from blob.code */
	uint32_t scope; /* from blob.scopes */
};

struct blob {
	struct facts facts;
	enum blob_kind kind;
	uint64_t start, end;
	uint64_t frame_size; /* with the return address; 0 if it has no fixed one */
	const struct runtime_function *name; /* unless it is an nmethod */

	/* Of an nmethod. */
	uint64_t method;
	uint64_t code, stubs; /* where the method's own instructions begin and end */
	uint64_t deopt_handlers[2];
	uint64_t original_pc; /* from sp: where a frame that returns to one of those keeps its pc */
	uint64_t scopes, metadata, oops;
	VEC(struct described_pc) pcs; /* in order */

	/* Others' caches, whose values are freed with the blob. */
	struct map scopes_by_offset, sites;
};

struct code_heap {
	uint64_t start, end, segment_map;
	unsigned int segment_shift;
};

struct blob_place {
	uint64_t start;
	struct blob *blob;
};

/* All zeros is empty. */
struct blobs {
	VEC(struct code_heap) heaps;
	uint64_t heaps_pass; /* in which they were last read */
	VEC(struct blob_place) places; /* in order, and not overlapping */
	VEC(struct blob *) replaced;
	bool were_replaced; /* ever */
};

void blobs_clear(struct blobs *blobs);

/* Frees the blobs that have been replaced by others. Nothing may be waiting for reader_check(). */
void blobs_tidy(struct blobs *blobs);

/* Whether @pc is in the code cache at all. */
bool blobs_hold(struct blobs *blobs, struct vm *vm, uint64_t pc);

/* NULL if none can be read. One from the cache is doubted: see reader_check(). */
struct blob *blobs_find(struct blobs *blobs, struct vm *vm, uint64_t pc);

#endif
