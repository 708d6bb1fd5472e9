/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where a HotSpot JVM keeps things. It describes its own structures in tables that it exports for
 * debuggers (gHotSpotVMStructs and others), so only the names of their entries are known here.
 */
#ifndef RUNTIMES_HOTSPOT_LAYOUT_H
#define RUNTIMES_HOTSPOT_LAYOUT_H

#include "runtimes/hotspot/reader.h"

#define MAX_TYPE_SIZE 4096

/* A field's offset, a static field's address, a type's size or a constant; layout.c names each. */
enum item {
	NO_ITEM,
	VM_MAJOR_VERSION,
	FLAG_TABLE,
	FLAG_COUNT,
	FLAG_NAME,
	FLAG_ADDRESS,
	SIZEOF_FLAG,

	CODE_HEAPS,
	LIST_LENGTH,
	LIST_DATA,
	HEAP_MEMORY,
	HEAP_SEGMENT_MAP,
	HEAP_SEGMENT_SHIFT,
	RESERVATION_START,
	RESERVATION_END,
	BLOCK_LENGTH,
	BLOCK_USED,
	SIZEOF_BLOCK,
	BLOB_NAME,
	BLOB_SIZE,
	BLOB_FRAME_WORDS,
	SIZEOF_BLOB,
	NMETHOD_METHOD,
	NMETHOD_ID,
	NMETHOD_STUBS,
	NMETHOD_ORIGINAL_PC,
	NMETHOD_CODE,
	NMETHOD_DEOPT,
	NMETHOD_DEOPT_HANDLE,
	NMETHOD_PCS,
	NMETHOD_PCS_END,
	NMETHOD_SCOPES,
	NMETHOD_METADATA,
	NMETHOD_OOPS,
	NMETHOD_DEBUG_BASE,
	NMETHOD_METADATA_BASE,
	SIZEOF_NMETHOD,
	PC_OFFSET,
	PC_SCOPE,
	SIZEOF_PC,

	INTERPRETER_QUEUE,
	QUEUE_BUFFER,
	QUEUE_END,
	CODELET_SIZE,
	CODELET_DESCRIPTION,
	CALL_STUB_RETURN,

	METHOD_CONSTANT_PART,
	METHOD_POOL,
	METHOD_WORDS,
	METHOD_FLAGS,
	METHOD_HAS_LINES,
	METHOD_CODE_SIZE,
	METHOD_NAME,
	SIZEOF_CONSTANT_PART,
	POOL_CLASS,
	POOL_SOURCE_FILE,
	SIZEOF_POOL,
	CLASS_NAME,
	SYMBOL_LENGTH,
	SYMBOL_BODY,

	/* Stacks are whole without the rest, so a JVM that lacks some is still accepted. */
	FIRST_OPTIONAL_ITEM,
	ARCHIVE_INFO = FIRST_OPTIONAL_ITEM,
	ARCHIVE_HEADER,
	ARCHIVE_REGIONS,
	REGION_USED,
	REGION_ADDRESS,
	SIZEOF_REGION,

	COUNTERS_START,
	COUNTERS_END,
	JAVA_HEAP,
	HEAP_COLLECTIONS,

	THREADS,
	THREADS_LENGTH,
	THREADS_DATA,
	THREAD_STACK_TOP,
	THREAD_STACK_SIZE,
	THREAD_ANCHOR,
	THREAD_PENDING_MONITOR,
	THREAD_OBJECT,
	THREAD_MOUNTED,
	THREAD_OWNER_ID,
	THREAD_LOCK_STACK,
	SIZEOF_THREAD,
	ANCHOR_SP,
	LOCK_STACK_TOP,
	LOCK_STACK_BASE,
	MONITOR_OBJECT,
	MONITOR_OWNER,
	MONITOR_STACK_LOCKER,
	MONITOR_ANONYMOUS,
	OOP_BASE,
	OOP_SHIFT,
	THREAD_CLASS,
	CLASS_SUPER,
	CLASS_POOL,
	CLASS_FIELDS,
	ARRAY_LENGTH,
	ARRAY_BYTES,
	ITEM_COUNT,
};

/* What the tables do not tell. */
struct version {
	unsigned int major;
	uint8_t number_bias; /* added to each byte of a compressed number, so that none is zero */
	bool packs_fields; /* a class's fields are a stream of such numbers, not an array */
};

struct item_value {
	uint64_t value;
	uint8_t size; /* of a field; 0 if the item is missing */
	bool is_address; /* the field's type is HotSpot's "address" */
};

struct layout {
	unsigned int major; /* 0 if it is not known */
	const struct version *version; /* NULL if that one is not supported */
	const char *lacks; /* the first entry that is needed and missing, or NULL */
	struct item_value items[ITEM_COUNT];
};

/* False if the tables cannot be read, perhaps only for now. */
bool layout_read(struct layout *layout, struct reader *reader);

static inline bool layout_has(const struct layout *layout, enum item item)
{
	return layout->items[item].size;
}

/* A field, from a copy of its structure; 0 if it is missing or lies beyond @size. */
uint64_t layout_pick(const struct layout *layout, const void *copy, size_t size, enum item field);

/*
 * A field of the structure at @base, or with 0 a static field. 0 sets reader->failed if it fails.
 */
uint64_t layout_fetch(const struct layout *layout, struct reader *reader, uint64_t base,
		      enum item field);

/* The value of the -XX flag @name, which has @size bytes; 0 if it cannot be found. */
uint64_t layout_flag(const struct layout *layout, struct reader *reader, const char *name,
		     size_t size);

/* One of the JVM's compressed numbers. */
uint32_t layout_number(const struct layout *layout, struct cursor *cursor);

#endif
