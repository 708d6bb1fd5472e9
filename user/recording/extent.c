// SPDX-License-Identifier: GPL-2.0
#include "recording/extent.h"

#include <sys/param.h>
#include <unistd.h>
#include <zstd.h>

#include "base/memory.h"
#include "recording/events.h"
#include "recording/layout.h"
#include "recording/reader.h"

/* One read of this size nearly always has the whole session. */
#define HEAD_SIZE 1024
/* The END block has about 40 bytes, and may grow. */
#define TAIL_SIZE 256

#define HEADERS_SIZE (sizeof(struct recording_header) + sizeof(struct block_header))

static bool is_sound(const struct block_header *header)
{
	return header->stored_size && header->stored_size <= RECORDING_MAX_STORED_BLOCK &&
	       header->raw_size <= RECORDING_MAX_RAW_BLOCK &&
	       header->crc == recording_crc(header, offsetof(struct block_header, crc));
}

/* Of a block that starts a zstd frame. */
static bool unpack(struct extent_reader *reader, const struct block_header *header,
		   const uint8_t *stored, struct cursor *records)
{
	ZSTD_inBuffer in = { stored, header->stored_size, 0 };
	ZSTD_outBuffer out = { reader->raw, header->raw_size, 0 };

	if (recording_crc(stored, header->stored_size) != header->stored_crc)
		return false;
	ZSTD_DCtx_reset(reader->zstd, ZSTD_reset_session_only);
	if (ZSTD_isError(ZSTD_decompressStream(reader->zstd, &out, &in)))
		return false;
	*records = cursor_over(out.dst, out.pos);
	return out.pos == header->raw_size;
}

static enum extent_result read_start(struct extent_reader *reader, int fd, struct session *session)
{
	uint8_t *bytes = reader->stored;
	ssize_t got = pread(fd, bytes, HEAD_SIZE, 0);
	struct recording_header file;
	struct block_header block;
	struct cursor records;
	ssize_t size;

	if (got < (ssize_t)sizeof(file.magic) ||
	    memcmp(bytes, RECORDING_MAGIC, sizeof(file.magic)) != 0)
		return EXTENT_FOREIGN;
	if (got < (ssize_t)HEADERS_SIZE)
		return EXTENT_UNREADABLE;
	memcpy(&file, bytes, sizeof(file));
	memcpy(&block, bytes + sizeof(file), sizeof(block));
	if (file.version > RECORDING_VERSION || !is_sound(&block))
		return EXTENT_UNREADABLE;
	size = (ssize_t)(HEADERS_SIZE + block.stored_size);
	if ((got < size && pread(fd, bytes, size, 0) != size) ||
	    !unpack(reader, &block, bytes + HEADERS_SIZE, &records) ||
	    !recording_take_session(file.version, &records, session))
		return EXTENT_UNREADABLE;
	return EXTENT_OPEN;
}

static bool read_end(struct extent_reader *reader, int fd, off_t size, uint64_t *end_tick)
{
	size_t length = MIN(size, TAIL_SIZE);
	uint8_t *bytes = reader->stored;

	if (pread(fd, bytes, length, size - (off_t)length) != (ssize_t)length)
		return false;
	for (size_t back = sizeof(struct block_header) + 1; back <= length; back++) {
		const uint8_t *at = bytes + length - back;
		struct cursor records, sized, *fields;
		struct block_header block;

		memcpy(&block, at, sizeof(block));
		if (sizeof(block) + block.stored_size != back || !is_sound(&block))
			continue;
		if (!unpack(reader, &block, at + sizeof(block), &records) ||
		    cursor_u8(&records) != RECORD_END)
			return false;
		fields = record_fields(RECORDING_VERSION, RECORD_END, &records, &sized);
		*end_tick = cursor_uleb(fields);
		return cursor_uleb(fields) == size - back && !fields->failed;
	}
	return false;
}

enum extent_result extent_read(struct extent_reader *reader, int fd, off_t size,
			       struct session *session, uint64_t *end_tick)
{
	enum extent_result result;

	if (!reader->stored) {
		reader->stored = xmalloc(HEADERS_SIZE + RECORDING_MAX_STORED_BLOCK);
		reader->raw = xmalloc(RECORDING_MAX_RAW_BLOCK);
		reader->zstd = ZSTD_createDCtx();
		if (reader->zstd)
			ZSTD_DCtx_setParameter(reader->zstd, ZSTD_d_windowLogMax,
					       RECORDING_WINDOW_LOG);
	}
	if (!reader->zstd)
		return EXTENT_UNREADABLE;
	result = read_start(reader, fd, session);
	if (result == EXTENT_OPEN && read_end(reader, fd, size, end_tick) &&
	    *end_tick >= session->first_tick && *end_tick <= RECORDING_MAX_TICK)
		return EXTENT_WHOLE;
	return result;
}

void extent_reader_free(struct extent_reader *reader)
{
	ZSTD_freeDCtx(reader->zstd);
	free(reader->stored);
	free(reader->raw);
	*reader = (struct extent_reader){};
}
