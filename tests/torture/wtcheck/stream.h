/* SPDX-License-Identifier: GPL-2.0 */
/* Checks records against what include/wtsample.h promises. A breach ends the program. */
#ifndef WTCHECK_STREAM_H
#define WTCHECK_STREAM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "wtsample.h"

#ifdef __aarch64__
#define SP_REGISTER 31
#define PC_REGISTER 32
#else
#define SP_REGISTER 7
#define PC_REGISTER 16
#endif

struct stream_thread {
	uint32_t pid, tid;
	uint64_t tick; /* of its latest record */
	uint64_t since; /* the tick of the record that holds */
	uint64_t switches;
	uint16_t holds; /* the type of that record, or 0 */
	bool announced, running;
};

struct stream_space {
	bool announced, ended;
	uint64_t unmaps;
	size_t count;
	struct wts_unmap *maps;
};

/* Zero it, and set the first two. */
struct stream {
	struct wts_start start; /* as the module wrote it back */
	bool many_cpus;
	struct stream_thread *threads; /* by id, like spaces */
	struct stream_space *spaces;
	struct wts_teach *patterns; /* likewise; without their words */
	struct wts_gap *gaps; /* in order */
	size_t nr_threads, nr_spaces, nr_patterns, nr_gaps;
	uint64_t last_pattern;
	uint64_t latest_tick; /* of any thread's record */
	const char *stack; /* the bytes of the SAMPLE that was just checked */
	uint64_t *copied; /* the words of the latest SAMPLE that had some */
	uint64_t nr_copied, samples_copied;
	uint32_t nr_ksyms;
	uint64_t ticks, settled;
	uint64_t ticks_needed; /* the least that END may give */
	uint64_t link_kinds; /* a bit for each that was seen */
	uint64_t outsiders;
	uint64_t counts[WTS_RECORD_WAKE + 1]; /* by type */
	uint64_t states[WTS_STOPPED + 1]; /* samples and changes of state */
	uint64_t stack_bytes, lost_ticks, gap_ticks;
	uint64_t recognised[2]; /* samples of threads that were waiting, and running */
	uint32_t end_reason;
};

/* available is the number of bytes from record to the producer's position. */
void stream_check(struct stream *stream, const struct wts_record *record, uint64_t available);
/* Gives a request its id and unmaps, and from then on lets samples carry that id. */
void stream_add_pattern(struct stream *stream, struct wts_teach *request);
/* After END: the counters must tell the same story as the records. */
void stream_check_stats(const struct stream *stream, const struct wts_stats *stats);
void stream_deinit(struct stream *stream);

static inline bool stream_ended(const struct stream *stream)
{
	return stream->counts[WTS_RECORD_END];
}

#endif
