/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the checked, decompressed blocks of a recording, or of several joined with cat. */
#ifndef RECORDING_BLOCKS_H
#define RECORDING_BLOCKS_H

#include "base/cursor.h"

struct error;
struct blocks;

enum block_result {
	BLOCK_REFUSED = -1, /* with a message */
	BLOCK_READ,
	BLOCK_FIRST, /* read, and it follows a file header */
	BLOCK_NONE, /* the file ends, at or within this block */
	BLOCK_INTERRUPTED, /* a signal has asked wtread to end */
	BLOCK_TORN, /* bytes that are no block were skipped, up to a file header or the end */
};

/*
 * Checks the header, and every checksum if @fd can be read twice. Borrows @fd, and @name for its
 * messages. NULL on failure.
 */
struct blocks *blocks_open(int fd, const char *name, struct error *err);

/* The same for a copy of @size bytes in memory, which no signal interrupts. */
struct blocks *blocks_open_bytes(const void *bytes, size_t size, const char *name,
				 struct error *err);
void blocks_close(struct blocks *blocks);

/* @records lasts until the next call. */
enum block_result blocks_next(struct blocks *blocks, struct cursor *records, struct error *err);

/* Of the last file header. */
uint32_t blocks_version(const struct blocks *blocks);
uint64_t blocks_header_offset(const struct blocks *blocks);

/* Refuses the file for a @flaw in the current block. Returns -1. */
int blocks_refuse(const struct blocks *blocks, const char *flaw, struct error *err);

#endif
