// SPDX-License-Identifier: GPL-2.0
/*
 * Reads a recording into the text formats. An input that starts like a recording is taken as a
 * whole file. Any other is taken as records and given checksums, which a fuzzer cannot guess.
 * The last byte picks the format and the options, and its top bit version 2 for such records.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#include "base/error.h"
#include "base/memory.h"
#include "output/outputs.h"
#include "recording/extent.h"
#include "recording/reader.h"
#include "recording/layout.h"

static void put_block(FILE *out, uint32_t sequence, const void *raw, size_t size)
{
	size_t room = ZSTD_compressBound(size);
	AUTO_FREE void *stored = xmalloc(room);
	struct block_header block = { sequence, ZSTD_compress(stored, room, raw, size, -5), size, 0,
				      0 };

	block.stored_crc = recording_crc(stored, block.stored_size);
	block.crc = recording_crc(&block, offsetof(struct block_header, crc));
	fwrite(&block, sizeof(block), 1, out);
	fwrite(stored, block.stored_size, 1, out);
}

static void put_file(FILE *out, const uint8_t *data, size_t size, uint32_t version)
{
	/* Version 1 takes the size, 9, for the frequency, and the next number for the start. */
	static const uint8_t session[] = { RECORD_SESSION, 9, 100, 0, 0, 0, 0, 0, 0, 0, 0 };
	static const uint8_t end[] = { RECORD_TICK, 1, RECORD_END, 0 };
	struct recording_header header = { .version = version };
	bool has_session = data[0] == RECORD_SESSION;

	if (data[0] == (uint8_t)RECORDING_MAGIC[0]) {
		fwrite(data, size, 1, out);
		return;
	}
	memcpy(header.magic, RECORDING_MAGIC, sizeof(header.magic));
	header.crc = recording_crc(&header, offsetof(struct recording_header, crc));
	fwrite(&header, sizeof(header), 1, out);
	put_block(out, 0, has_session ? data : session, has_session ? size : sizeof(session));
	if (!has_session)
		put_block(out, 1, data, size);
	put_block(out, has_session ? 1 : 2, end, sizeof(end));
}

static void replay(struct recording *recording, size_t variant)
{
	/* Not script, whose size follows the ticks that the input claims. */
	static const char *const endings[] = { ".folded", ".txt",   ".waits",	     ".once",
					       ".wt",	  ".pprof", ".firefox.json", ".html" };
	/* Folded with --blame has the same stacks as causes, so causes stands in for it. */
	const char *ending = variant % 16 == 8 ? ".causes" : endings[variant % ARRAY_SIZE(endings)];
	struct output_request request = { "/dev/null", format_by_path(ending) };
	struct outputs_options options = { &request, 1, .view.blame = variant & 8 };
	struct outputs_totals totals;
	struct outputs *outputs;
	struct error err;

	if (variant & 16)
		filter_add(&options.view.filter, FILTER_SLOWER_THAN, "30ms", &err);
	if (variant & 32)
		filter_add(&options.view.filter, FILTER_ACTIVE, "", &err);
	if (variant & 64 && request.format->repeatable)
		options.trigger_ns = options.history_ns = 50000000;
	outputs = outputs_open(&options, &err);
	if (!outputs)
		abort();
	if (recording_replay(recording, outputs_feed(outputs), 0, &err) == 0)
		outputs_finish(outputs, &totals, &err);
	outputs_destroy(outputs);
	filter_destroy(options.view.filter);
}

static void read_extent(int fd)
{
	static struct extent_reader reader;
	struct session session = {};
	uint64_t end;

	extent_read(&reader, fd, lseek(fd, 0, SEEK_END), &session, &end);
	session_free(&session);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct recording *recording;
	struct error err;
	int fd;
	FILE *out;

	if (size < 2)
		return 0;
	fd = memfd_create("input", 0);
	out = fdopen(dup(fd), "w");
	put_file(out, data, size - 1, data[size - 1] & 0x80 ? 2 : 1);
	fclose(out);
	read_extent(fd);
	lseek(fd, 0, SEEK_SET);
	recording = recording_open_fd(fd, "input", &err);
	if (recording)
		replay(recording, data[size - 1]);
	recording_close(recording);
	return 0;
}
