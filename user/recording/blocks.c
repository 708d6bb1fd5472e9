// SPDX-License-Identifier: GPL-2.0
#include "recording/blocks.h"

#include <errno.h>
#include <inttypes.h>
#include <zstd.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/vec.h"
#include "recording/layout.h"

/* How far past damage to look for a block that proves it is not just the tail. */
#define SEARCH_LIMIT (64u << 20)

struct blocks {
	FILE *in;
	const char *name;
	ZSTD_DCtx *zstd;
	struct block_header header;
	uint32_t version;
	uint32_t sequence; /* of the next block */
	uint64_t offset, next_offset;
	VEC(uint8_t) stored, raw;
};

int blocks_refuse(const struct blocks *blocks, const char *flaw, struct error *err)
{
	/* The session, and at least one block of events. */
	if (blocks->sequence > 2)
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
	return error_set(err, "cannot read %s: %m; give -i a file that wtread -o FILE.wt wrote",
			 blocks->name);
}

static bool header_is_intact(const struct block_header *header)
{
	return header->stored_size && header->raw_size &&
	       header->crc == recording_crc(header, offsetof(struct block_header, crc));
}

static bool header_is_within_limits(const struct block_header *header)
{
	return header->stored_size <= RECORDING_MAX_STORED_BLOCK &&
	       header->raw_size <= RECORDING_MAX_RAW_BLOCK;
}

/* Slides @window over the rest of the file. */
static enum block_result judge_damage(struct blocks *blocks, struct block_header window,
				      struct error *err)
{
	uint8_t *bytes = (uint8_t *)&window;
	int next;

	for (size_t i = 0; i < SEARCH_LIMIT && (next = getc_unlocked(blocks->in)) != EOF; i++) {
		memmove(bytes, bytes + 1, sizeof(window) - 1);
		bytes[sizeof(window) - 1] = next;
		if (header_is_within_limits(&window) && header_is_intact(&window))
			return blocks_refuse(blocks, "a checksum is wrong", err);
	}
	return ferror(blocks->in) ? refuse_read(blocks, err) : BLOCK_TORN;
}

static enum block_result read_stored(struct blocks *blocks, struct error *err)
{
	struct block_header *header = &blocks->header;
	uint32_t sequence = blocks->sequence++;
	size_t size;

	blocks->offset = blocks->next_offset;
	size = fread(header, 1, sizeof(*header), blocks->in);
	if (ferror(blocks->in))
		return refuse_read(blocks, err);
	if (size < sizeof(*header))
		return size ? BLOCK_TORN : BLOCK_NONE;
	if (!header_is_intact(header))
		return judge_damage(blocks, *header, err);
	if (!header_is_within_limits(header))
		return blocks_refuse(blocks, "a block is past the limit of 1 MiB", err);
	if (header->sequence != sequence)
		return blocks_refuse(blocks, "a block is missing or out of order", err);
	vec_reserve(&blocks->stored, header->stored_size);
	if (fread(blocks->stored.items, header->stored_size, 1, blocks->in) != 1)
		return ferror(blocks->in) ? refuse_read(blocks, err) : BLOCK_NONE;
	if (recording_crc(blocks->stored.items, header->stored_size) != header->stored_crc)
		return judge_damage(blocks, (struct block_header){}, err);
	blocks->next_offset += sizeof(*header) + header->stored_size;
	return BLOCK_READ;
}

enum block_result blocks_next(struct blocks *blocks, struct cursor *records, struct error *err)
{
	enum block_result result = read_stored(blocks, err);
	ZSTD_inBuffer in = { blocks->stored.items, blocks->header.stored_size, 0 };
	/* One byte more, to catch a block that holds more than it says. */
	ZSTD_outBuffer out = { .size = (size_t)blocks->header.raw_size + 1 };
	size_t code;

	if (result != BLOCK_READ)
		return result;
	vec_reserve(&blocks->raw, out.size);
	out.dst = blocks->raw.items;
	code = ZSTD_decompressStream(blocks->zstd, &out, &in);
	if (ZSTD_isError(code))
		return blocks_refuse(blocks, ZSTD_getErrorName(code), err);
	if (in.pos != in.size || out.pos != blocks->header.raw_size)
		return blocks_refuse(blocks, "a block is not the size that it claims", err);
	*records = cursor_over(out.dst, out.pos);
	return BLOCK_READ;
}

static int read_header(struct blocks *blocks, struct error *err)
{
	struct recording_header header = {};
	size_t size = fread(&header, 1, sizeof(header), blocks->in);
	size_t magic = size < sizeof(header.magic) ? size : sizeof(header.magic);

	if (ferror(blocks->in))
		return refuse_read(blocks, err);
	if (!size)
		return error_set(err, "%s is empty; make a recording with wtread -o FILE.wt",
				 blocks->name);
	if (memcmp(header.magic, RECORDING_MAGIC, magic) != 0)
		return error_set(
			err,
			"%s is not a wtread recording; -i reads what wtread -o FILE.wt wrote, and no other format",
			blocks->name);
	if (size < sizeof(header))
		return blocks_refuse(blocks, "the header is cut short", err);
	if (header.version > RECORDING_VERSION)
		return error_set(
			err,
			"%s is a recording of version %u, newer than this wtread reads (%d); upgrade wtread",
			blocks->name, header.version, RECORDING_VERSION);
	if (!header.version ||
	    header.crc != recording_crc(&header, offsetof(struct recording_header, crc)))
		return blocks_refuse(blocks, "the header's checksum is wrong", err);
	blocks->version = header.version;
	blocks->next_offset = sizeof(header);
	return 0;
}

uint32_t blocks_version(const struct blocks *blocks)
{
	return blocks->version;
}

/* So that a corrupt file is refused before any work is done, or any file written. */
static int check_ahead(struct blocks *blocks, struct error *err)
{
	off_t start = ftello(blocks->in);
	enum block_result result;

	if (start < 0)
		return 0;
	do
		result = read_stored(blocks, err);
	while (result == BLOCK_READ);
	if (result == BLOCK_REFUSED)
		return -1;
	blocks->sequence = 0;
	blocks->next_offset = sizeof(struct recording_header);
	return fseeko(blocks->in, start, SEEK_SET) < 0 ? refuse_read(blocks, err) : 0;
}

struct blocks *blocks_open(FILE *in, const char *name, struct error *err)
{
	struct blocks *blocks = xcalloc(1, sizeof(*blocks));

	blocks->in = in;
	blocks->name = name;
	blocks->zstd = ZSTD_createDCtx();
	if (!blocks->zstd) {
		errno = ENOMEM;
		refuse_read(blocks, err);
	} else if (read_header(blocks, err) == 0 && check_ahead(blocks, err) == 0) {
		ZSTD_DCtx_setParameter(blocks->zstd, ZSTD_d_windowLogMax, RECORDING_WINDOW_LOG);
		return blocks;
	}
	blocks_close(blocks);
	return NULL;
}

void blocks_close(struct blocks *blocks)
{
	if (!blocks)
		return;
	ZSTD_freeDCtx(blocks->zstd);
	vec_free(&blocks->stored);
	vec_free(&blocks->raw);
	free(blocks);
}
