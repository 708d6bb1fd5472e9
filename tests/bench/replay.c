// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: replay [--no-inline] <FILE >FOLDED
 *
 * Runs what capture.c saved through wtread's whole pipeline, opening mapped files by their paths.
 * Prints counters as JSON on standard error.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "cli/cost.h"
#include "elf/file_helper.h"
#include "pipeline/pipeline.h"

/* As much of the file is resident at a time as of wtread's usual ring. */
#define WINDOW (4 << 20)

static int open_mapped(void *context, uint64_t handle, const char *path)
{
	(void)context;
	(void)handle;
	return path ? open(path, O_RDONLY | O_CLOEXEC) : open("/", O_PATH | O_CLOEXEC);
}

static void feed_records(struct pipeline *pipeline, struct record *record)
{
	size_t position = 0, released = 0, size;
	struct stat status;
	uint8_t *data;

	if (fstat(STDIN_FILENO, &status))
		err(1, "standard input");
	size = status.st_size;
	data = mmap(NULL, size, PROT_READ, MAP_SHARED, STDIN_FILENO, 0);
	if (data == MAP_FAILED)
		err(1, "standard input");
	while (!pipeline_drain(pipeline)->ended) {
		if (record_decode(data + position, size - position, record) != RECORD_VALID)
			errx(1, "no record at byte %zu", position);
		pipeline_record(pipeline, RECORD_VALID, record);
		position += record->head->size;
		if (position - released >= WINDOW) {
			madvise(data + released, WINDOW, MADV_DONTNEED);
			released += WINDOW;
			pipeline_flush(pipeline);
		}
	}
	munmap(data, size);
}

int main(int argc, char **argv)
{
	static const struct session session = { .frequency = 100, .host = "", .command = "" };
	struct outputs_options options = { .view.no_inline = argc > 1 };
	struct record record;
	struct pipeline_options stages = { .engine = UNWIND_LIBDW, .open_file = open_mapped };
	const struct drain_counts *counts;
	struct outputs_totals totals;
	struct pipeline *pipeline;
	struct outputs *outputs;
	struct error error;

	if (argc > 1 && strcmp(argv[1], "--no-inline") != 0)
		errx(2, "usage: replay [--no-inline] <FILE >FOLDED");
	if (file_helper_start(&(struct file_opener){ open_mapped, NULL }, -1, &error))
		errx(1, "%s", error.text);
	outputs = outputs_open(&options, &error);
	if (!outputs)
		errx(1, "%s", error.text);
	feed_begin(outputs_feed(outputs), &session);
	pipeline = pipeline_create(&stages, outputs, &error);
	if (!pipeline)
		errx(1, "%s", error.text);
	feed_records(pipeline, &record);
	pipeline_finish(pipeline);
	if (outputs_finish(outputs, &totals, &error))
		errx(1, "%s", error.text);

	counts = &pipeline_drain(pipeline)->counts;
	fprintf(stderr,
		"{\"snapshots\": %" PRIu64 ", \"frames\": %" PRIu64 ", \"partial\": %" PRIu64
		", \"samples\": %" PRIu64 ", \"peak_bytes\": %" PRIu64 "}\n",
		counts->snapshots, counts->frames, totals.truncated + totals.incomplete,
		totals.samples, cost_peak_bytes());
	pipeline_destroy(pipeline);
	file_helper_stop();
	outputs_destroy(outputs);
	return 0;
}
