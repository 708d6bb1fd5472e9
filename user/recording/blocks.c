// SPDX-License-Identifier: GPL-2.0
#include "recording/blocks.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <unistd.h>
#include <zstd.h>

#include "base/deadline.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/vec.h"
#include "recording/layout.h"

/* How far past damage to look for a block that proves it is not just the tail. */
#define SEARCH_LIMIT (64u << 20)

#define READ_SIZE (64u << 10)

struct blocks {
	int fd; /* -1 if all is in .ahead */
	int read_error; /* an errno, which sticks; EINTR once wtread is asked to end */
	const char *name;
	ZSTD_DCtx *zstd;
	uint32_t version;
	uint32_t sequence; /* of the next block */
	uint64_t header_offset; /* of the last file header */
	uint64_t offset; /* of the current block */
	uint64_t position; /* of the next byte to use */
	VEC(uint8_t) ahead; /* read from .fd, since a pipe cannot go back */
	size_t used; /* of .ahead */
	bool gave_up; /* at SEARCH_LIMIT */
	VEC(uint8_t) raw;
};

int blocks_refuse(const struct blocks *blocks, const char *flaw, struct error *err)
{
	/* Worth keeping: an earlier recording, or the session and a block of events. */
	if (blocks->header_offset || blocks->sequence > 2)
		return error_set(
			err,
			"%s is corrupt at byte %" PRIu64
			" (%s); copy it again, or keep the part before that with: head -c %" PRIu64,
			blocks->name, blocks->offset, flaw, blocks->offset);
	return error_set(err, "%s is corrupt at byte %" PRIu64 " (%s); copy or record it again",
			 blocks->name, blocks->offset, flaw);
}

static int refuse_read(const struct blocks *blocks, struct error *err)
{
	if (blocks->read_error == EINTR)
		return error_set(err, "interrupted before any of %s was read", blocks->name);
	errno = blocks->read_error;
	return error_set(err, "cannot read %s: %m; give -i a file that wtread -o FILE.wt wrote",
			 blocks->name);
}

/* Adds some bytes to .ahead, with room for @wanted in all. False at the end, or on failure. */
static bool read_more(struct blocks *blocks, size_t wanted)
{
	size_t held = blocks->ahead.count - blocks->used;
	ssize_t got;

	if (blocks->fd < 0)
		return false;
	vec_reserve(&blocks->ahead, wanted + READ_SIZE);
	if (blocks->used)
		memmove(blocks->ahead.items, blocks->ahead.items + blocks->used, held);
	blocks->ahead.count = held;
	blocks->used = 0;
	if (deadline_left_ms() >= 0 || !deadline_wait(blocks->fd, POLLIN))
		blocks->read_error = EINTR;
	if (blocks->read_error)
		return false;
	got = read(blocks->fd, blocks->ahead.items + held, wanted + READ_SIZE - held);
	if (got < 0 && (errno == EAGAIN || errno == EINTR))
		return true;
	if (got < 0)
		blocks->read_error = errno;
	else
		blocks->ahead.count += got;
	return got > 0;
}

/* The next @size bytes, valid until the next call; NULL if the file ends or fails first. */
static const uint8_t *peek(struct blocks *blocks, size_t size)
{
	while (blocks->ahead.count - blocks->used < size)
		if (!read_more(blocks, size))
			return NULL;
	return blocks->ahead.items + blocks->used;
}

/* Why there are no more bytes: @at_end if the file has simply ended. */
static enum block_result end_of_input(const struct blocks *blocks, enum block_result at_end,
				      struct error *err)
{
	if (blocks->read_error == EINTR)
		return BLOCK_INTERRUPTED;
	return blocks->read_error ? refuse_read(blocks, err) : at_end;
}

/* Of bytes that peek() has given. */
static void skip(struct blocks *blocks, size_t size)
{
	blocks->used += size;
	blocks->position += size;
}

static bool peek_into(struct blocks *blocks, void *copy, size_t size)
{
	const uint8_t *bytes = peek(blocks, size);

	if (bytes)
		memcpy(copy, bytes, size);
	return bytes;
}

static bool at_file_header(struct blocks *blocks, struct recording_header *header)
{
	return peek_into(blocks, header, sizeof(*header)) && header->version &&
	       memcmp(header->magic, RECORDING_MAGIC, sizeof(header->magic)) == 0 &&
	       header->crc == recording_crc(header, offsetof(struct recording_header, crc));
}

static bool at_block_header(struct blocks *blocks, struct block_header *header)
{
	return peek_into(blocks, header, sizeof(*header)) && header->stored_size &&
	       header->raw_size &&
	       header->crc == recording_crc(header, offsetof(struct block_header, crc));
}

static bool is_within_limits(const struct block_header *header)
{
	return header->stored_size <= RECORDING_MAX_STORED_BLOCK &&
	       header->raw_size <= RECORDING_MAX_RAW_BLOCK;
}

/*
 * The bytes here are no whole block. What comes next tells why: another recording follows one that
 * was cut, a block follows damage, and nothing follows a tail, which gives @at_end.
 */
static enum block_result search_on(struct blocks *blocks, enum block_result at_end,
				   struct error *err)
{
	struct recording_header file;
	struct block_header block;

	for (size_t i = 0; i < SEARCH_LIMIT && peek(blocks, 1); i++) {
		skip(blocks, 1);
		if (at_file_header(blocks, &file))
			return BLOCK_TORN;
		if (at_block_header(blocks, &block) && is_within_limits(&block))
			return blocks_refuse(blocks, "a checksum is wrong", err);
	}
	blocks->gave_up = true;
	return end_of_input(blocks, at_end, err);
}

static int refuse_version(const struct blocks *blocks, uint32_t version, struct error *err)
{
	return error_set(
		err,
		"%s %s a recording of version %u, newer than this wtread reads (%d); upgrade wtread",
		blocks->name, blocks->position ? "includes" : "is", version, RECORDING_VERSION);
}

/* On success, the block's stored bytes are the last that were skipped. */
static enum block_result read_stored(struct blocks *blocks, struct block_header *header,
				     struct error *err)
{
	struct recording_header file;
	const uint8_t *bytes;
	uint32_t sequence;

	if (at_file_header(blocks, &file)) {
		if (file.version > RECORDING_VERSION)
			return refuse_version(blocks, file.version, err);
		blocks->version = file.version;
		blocks->header_offset = blocks->position;
		blocks->sequence = 0;
		skip(blocks, sizeof(file));
		/* That recording was cut just after its header. */
		if (!peek(blocks, 1) || at_file_header(blocks, &file))
			return end_of_input(blocks, BLOCK_TORN, err);
	}
	sequence = blocks->sequence++;
	blocks->offset = blocks->position;
	if (blocks->gave_up || !peek(blocks, 1))
		return end_of_input(blocks, BLOCK_NONE, err);
	if (!at_block_header(blocks, header))
		return search_on(blocks, BLOCK_TORN, err);
	if (!is_within_limits(header))
		return blocks_refuse(blocks, "a block is past the limit of 1 MiB", err);
	if (header->sequence != sequence)
		return blocks_refuse(blocks, "a block is missing or out of order", err);
	bytes = peek(blocks, sizeof(*header) + header->stored_size);
	if (!bytes)
		return search_on(blocks, sequence ? BLOCK_NONE : BLOCK_TORN, err);
	if (recording_crc(bytes + sizeof(*header), header->stored_size) != header->stored_crc)
		return search_on(blocks, BLOCK_TORN, err);
	skip(blocks, sizeof(*header) + header->stored_size);
	return sequence ? BLOCK_READ : BLOCK_FIRST;
}

enum block_result blocks_next(struct blocks *blocks, struct cursor *records, struct error *err)
{
	struct block_header header = {};
	enum block_result result = read_stored(blocks, &header, err);
	ZSTD_inBuffer in = { .size = header.stored_size };
	/* One byte more, to catch a block that holds more than it says. */
	ZSTD_outBuffer out = { .size = (size_t)header.raw_size + 1 };
	size_t code;

	if (result != BLOCK_READ && result != BLOCK_FIRST)
		return result;
	if (result == BLOCK_FIRST)
		ZSTD_DCtx_reset(blocks->zstd, ZSTD_reset_session_only);
	vec_reserve(&blocks->raw, out.size);
	in.src = blocks->ahead.items + blocks->used - in.size;
	out.dst = blocks->raw.items;
	code = ZSTD_decompressStream(blocks->zstd, &out, &in);
	if (ZSTD_isError(code))
		return blocks_refuse(blocks, ZSTD_getErrorName(code), err);
	if (in.pos != in.size || out.pos != header.raw_size)
		return blocks_refuse(blocks, "a block is not the size that it claims", err);
	*records = cursor_over(out.dst, out.pos);
	return result;
}

/* Refuses what is plainly no recording of ours. read_stored() judges the rest. */
static int check_start(struct blocks *blocks, struct error *err)
{
	struct recording_header header;
	const uint8_t *first = peek(blocks, 1);

	if (blocks->read_error)
		return refuse_read(blocks, err);
	if (!first)
		return error_set(err, "%s is empty; make a recording with wtread -o FILE.wt",
				 blocks->name);
	if (at_file_header(blocks, &header))
		return 0;
	/* A recording that was cut within its magic number may be followed by a whole recording. */
	for (size_t i = 0; i < blocks->ahead.count && i < sizeof(header.magic); i++) {
		char byte = (char)blocks->ahead.items[i];

		if (i && byte == RECORDING_MAGIC[0])
			break;
		if (byte != RECORDING_MAGIC[i])
			return error_set(
				err,
				"%s is not a wtread recording; -i reads what wtread -o FILE.wt wrote, and no other format",
				blocks->name);
	}
	return 0;
}

uint32_t blocks_version(const struct blocks *blocks)
{
	return blocks->version;
}

uint64_t blocks_header_offset(const struct blocks *blocks)
{
	return blocks->header_offset;
}

/* So that a corrupt file is refused before any work is done, or any file written. */
static int check_ahead(struct blocks *blocks, struct error *err)
{
	off_t start = lseek(blocks->fd, 0, SEEK_CUR) - (off_t)blocks->ahead.count;
	struct block_header header;
	enum block_result result;

	if (start < 0)
		return 0;
	do
		result = read_stored(blocks, &header, err);
	while (result == BLOCK_READ || result == BLOCK_FIRST || result == BLOCK_TORN);
	if (result == BLOCK_REFUSED)
		return -1;
	blocks->position = blocks->used = blocks->ahead.count = 0;
	blocks->gave_up = false;
	if (lseek(blocks->fd, start, SEEK_SET) < 0)
		blocks->read_error = errno;
	return blocks->read_error ? refuse_read(blocks, err) : 0;
}

static struct blocks *start_reading(struct blocks *blocks, const char *name, struct error *err)
{
	blocks->name = name;
	blocks->zstd = ZSTD_createDCtx();
	if (!blocks->zstd) {
		blocks->read_error = ENOMEM;
		refuse_read(blocks, err);
	} else if (check_start(blocks, err) == 0 && check_ahead(blocks, err) == 0) {
		ZSTD_DCtx_setParameter(blocks->zstd, ZSTD_d_windowLogMax, RECORDING_WINDOW_LOG);
		return blocks;
	}
	blocks_close(blocks);
	return NULL;
}

struct blocks *blocks_open(int fd, const char *name, struct error *err)
{
	struct blocks *blocks = xcalloc(1, sizeof(*blocks));

	blocks->fd = fd;
	return start_reading(blocks, name, err);
}

struct blocks *blocks_open_bytes(const void *bytes, size_t size, const char *name,
				 struct error *err)
{
	struct blocks *blocks = xcalloc(1, sizeof(*blocks));

	blocks->fd = -1;
	vec_append(&blocks->ahead, bytes, size);
	return start_reading(blocks, name, err);
}

void blocks_close(struct blocks *blocks)
{
	if (!blocks)
		return;
	ZSTD_freeDCtx(blocks->zstd);
	vec_free(&blocks->ahead);
	vec_free(&blocks->raw);
	free(blocks);
}
