/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads a JVM's memory. A failure sticks, as in base/cursor.h: later reads give zeros, so a decoder
 * can follow a chain of pointers and then check once.
 */
#ifndef RUNTIMES_HOTSPOT_READER_H
#define RUNTIMES_HOTSPOT_READER_H

#include "base/cursor.h"
#include "base/vec.h"
#include "runtimes/runtime.h"

#define MAX_FACTS 6

/*
 * The values in the JVM's memory on which something that we cached depends. The JVM frees code and
 * classes, and uses their memory again.
 */
struct facts {
	uint64_t pass; /* over the ring: the last one in which they were checked */
	uint64_t first_tick; /* earlier samples may be of something else; see turnover.h */
	bool stale;
	uint8_t count;
	uint8_t sizes[MAX_FACTS];
	uint64_t addresses[MAX_FACTS];
	uint64_t values[MAX_FACTS];
};

struct reader {
	struct runtime_process *process;
	struct object *library; /* libjvm.so, held */
	uint64_t bias;
	bool failed;
	unsigned int budget; /* reads that are left; with none, they fail */
	uint64_t pass;
	bool met_stale; /* set by reader_check() */

	/* Read-only memory whose absent pages can be read from a file; see archive.h. */
	struct file *archive;
	uint64_t archive_address, archive_size, archive_offset;

	VEC(struct facts *) doubted;
};

void reader_deinit(struct reader *reader);

/* Each returns !reader->failed. */
bool reader_copy(struct reader *reader, uint64_t address, void *buffer, size_t size);
/* @size is at least 1. A longer string is cut. */
bool reader_string(struct reader *reader, uint64_t address, char *text, size_t size);

/* For what has no known end: stops early if the next page is absent. Returns how many bytes. */
size_t reader_copy_start(struct reader *reader, uint64_t address, void *buffer, size_t size);

/* Absent pages read as zeros, and are no failure. */
void reader_copy_some(struct reader *reader, uint64_t address, void *buffer, size_t size);

/* @size is at most 8. */
uint64_t reader_number(struct reader *reader, uint64_t address, size_t size);

/* Notes a value that has just been read. */
void reader_note(struct reader *reader, struct facts *facts, uint64_t address, size_t size,
		 uint64_t value);

/* Queues @facts for reader_check(), once in a pass. They must last until then. */
static inline void reader_doubt(struct reader *reader, struct facts *facts)
{
	if (facts->pass != reader->pass)
		vec_push(&reader->doubted, facts);
	facts->pass = reader->pass;
}

/* Reads the queued facts again, together. One that cannot be read, as after an exit, stands. */
void reader_check(struct reader *reader);

#endif
