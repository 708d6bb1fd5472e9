/* SPDX-License-Identifier: GPL-2.0 */
/* The numbers of the recording format, which docs/recording.md specifies. */
#ifndef RECORDING_LAYOUT_H
#define RECORDING_LAYOUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <zlib.h>

#define RECORDING_MAGIC "\x89WTS\r\n\x1a\n"
#define RECORDING_VERSION 2

/* Both headers are little-endian, and end in the CRC-32 of their other bytes. */
struct recording_header {
	char magic[8];
	uint32_t version;
	uint32_t crc;
};

struct block_header {
	uint32_t sequence;
	uint32_t stored_size;
	uint32_t raw_size;
	uint32_t stored_crc;
	uint32_t crc;
};

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "headers are written as they lie");

#define RECORDING_MAX_RAW_BLOCK (1u << 20)
#define RECORDING_MAX_STORED_BLOCK (RECORDING_MAX_RAW_BLOCK + (1u << 16))
#define RECORDING_WINDOW_LOG 20
#define RECORDING_MAX_FREQUENCY 1000000
#define RECORDING_MAX_LABELS 256
#define RECORDING_MAX_TICK (1ULL << 40)
#define RECORDING_MAX_THREADS (1u << 20)
#define RECORDING_MAX_MEMORY (512u << 20)

enum record_type {
	RECORD_SESSION = 1,
	RECORD_STRING,
	RECORD_FRAME,
	RECORD_STACK,
	RECORD_FORGET,
	RECORD_TICK,
	RECORD_THREAD,
	RECORD_EXIT,
	RECORD_END,
	RECORD_HEALTH,
	RECORD_GAP,
	RECORD_HOLE,
	RECORD_LINK,
	RECORD_LIMITS,
	RECORD_LATE_NAME,
	RECORD_OUTSIDE,
	RECORD_PROCESS,
	RECORD_DOUBTS,
	RECORD_CHANGE = 0x80, /* with CHANGED_ bits */
};

/* Whether the size of the fields follows @type, so that a reader can skip what it does not know. */
static inline bool record_has_size(uint32_t version, uint8_t type)
{
	return version >= 2 && type != RECORD_TICK && type < RECORD_CHANGE;
}

#define SESSION_ONCE 0x1u
#define SESSION_BLAME 0x2u
#define SESSION_WAKERS 0x4u

#define PROCESS_OURS 0x1u

static inline uint32_t recording_crc(const void *data, size_t size)
{
	return crc32(0, data, size);
}

#endif
