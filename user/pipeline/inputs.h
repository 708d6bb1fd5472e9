/* SPDX-License-Identifier: GPL-2.0 */
/* The recordings that -i or --base names, each with the time that it covers, found cheaply. */
#ifndef PIPELINE_INPUTS_H
#define PIPELINE_INPUTS_H

#include <sys/types.h>

#include "base/vec.h"
#include "recording/reader.h"

struct input {
	char *path;
	int copy; /* holds what a pipe gave; or -1 */
	bool in_folder; /* so trouble with it is a warning */
	dev_t device;
	ino_t inode;
	struct session session;
	uint64_t end_tick; /* of a file with no END, it may be too late */
	bool knows_end;
};

/* Set .say, which gets the warnings, and leave the rest zero. */
struct inputs {
	void (*say)(const char *format, ...) __attribute__((format(printf, 1, 2)));
	VEC(struct input) list; /* by the time of their start; none is empty */
	uint64_t warnings;
};

/* Each of @paths is a file, "-" or a folder, which is searched to any depth. */
int inputs_find(struct inputs *inputs, const char *const *paths, size_t count, struct error *err);
void inputs_free(struct inputs *inputs);

/* Only the first few are said. inputs_free() counts the rest. */
void inputs_warn(struct inputs *inputs, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* For @input, which could not be read for the reason in @err: -1, or 0 after a warning. */
int inputs_excuse(struct inputs *inputs, const struct input *input, const struct error *err);

/* NULL on failure. */
struct recording *input_open(const struct input *input, struct error *err);

/* Whether both are from one run, and so count the same ticks. */
bool input_same_run(const struct input *a, const struct input *b);

static inline uint64_t input_time_at(const struct input *input, uint64_t tick)
{
	uint64_t ns = session_ticks_to_ns(&input->session, tick), start = input->session.start_ns;

	return ns > UINT64_MAX - start ? UINT64_MAX : start + ns;
}

static inline uint64_t input_start_ns(const struct input *input)
{
	return input_time_at(input, input->session.first_tick);
}

static inline uint64_t input_end_ns(const struct input *input)
{
	return input_time_at(input, input->end_tick);
}

#endif
