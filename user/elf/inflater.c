// SPDX-License-Identifier: GPL-2.0
#include "elf/inflater.h"

#define ZLIB_CONST
#include <elf.h>
#include <zlib.h>
#include <zstd.h>

#include "base/memory.h"

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

struct inflater {
	ZSTD_DStream *zstd; /* else zlib */
	z_stream zlib;
};

struct inflater *inflater_create(uint32_t format)
{
	struct inflater *inflater = xcalloc(1, sizeof(*inflater));

	if (format == ELFCOMPRESS_ZLIB && inflateInit(&inflater->zlib) == Z_OK) {
		/* The checksum is a sixth of the cost, and we rarely read as far as it. */
		inflateValidate(&inflater->zlib, 0);
		return inflater;
	}
	if (format == ELFCOMPRESS_ZSTD)
		inflater->zstd = ZSTD_createDStream();
	if (inflater->zstd)
		return inflater;
	free(inflater);
	return NULL;
}

void inflater_destroy(struct inflater *inflater)
{
	if (!inflater)
		return;
	if (inflater->zstd)
		ZSTD_freeDStream(inflater->zstd);
	else
		inflateEnd(&inflater->zlib);
	free(inflater);
}

static long run_zstd(ZSTD_DStream *stream, struct cursor *input, void *output, size_t room)
{
	ZSTD_inBuffer in = { .src = input->at, .size = input->left };
	ZSTD_outBuffer out = { .dst = output, .size = room };

	if (ZSTD_isError(ZSTD_decompressStream(stream, &out, &in)) || (!in.pos && !out.pos))
		return -1;
	cursor_take(input, in.pos);
	return (long)out.pos;
}

static long run_zlib(z_stream *stream, struct cursor *input, void *output, size_t room)
{
	int status;

	stream->next_in = input->at;
	stream->avail_in = input->left;
	stream->next_out = output;
	stream->avail_out = room;
	status = inflate(stream, Z_NO_FLUSH);
	if (status != Z_OK && (status != Z_STREAM_END || stream->avail_out == room))
		return -1;
	cursor_take(input, input->left - stream->avail_in);
	return (long)(room - stream->avail_out);
}

long inflater_run(struct inflater *inflater, struct cursor *input, void *output, size_t room)
{
	if (inflater->zstd)
		return run_zstd(inflater->zstd, input, output, room);
	return run_zlib(&inflater->zlib, input, output, room);
}
