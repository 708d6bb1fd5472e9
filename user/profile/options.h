/* SPDX-License-Identifier: GPL-2.0 */
/* Which ticks a view keeps, and how it shows their frames. All zeroes is the default. */
#ifndef PROFILE_OPTIONS_H
#define PROFILE_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

struct error;
struct filter;

enum filter_kind {
	FILTER_STATE, /* --state LIST */
	FILTER_THREAD, /* --thread GLOB[,GLOB...] */
	FILTER_SYSCALL, /* --syscall LIST */
	FILTER_OBJECT, /* --object TEXT[,TEXT...] */
	FILTER_MATCH, /* --match REGEX */
	FILTER_EXCLUDE, /* --exclude REGEX */
	FILTER_SLOWER_THAN, /* --slower-than TIME */
	FILTER_PID, /* --pid N, with --input */
	FILTER_ACTIVE, /* --active; its value is "" */
	FILTER_TITLE, /* --title TEXT */
	FILTER_CGROUP, /* --cgroup PATH, with --input */
	FILTER_KINDS,
};

/* --frames */
enum shown_frames {
	FRAMES_BY_FORMAT,
	FRAMES_NATIVE, /* no interpreted functions */
	FRAMES_SCRIPT, /* none of the interpreter's own, in a stack that has functions in their
			  place */
	FRAMES_ALL,
};

struct view_options {
	struct filter *filter; /* NULL keeps everything */
	enum shown_frames frames;
	bool per_thread;
	bool lines;
	bool no_inline;
	bool no_kernel;
	bool no_demangle;
	bool blame;
};

/*
 * Adds an option's value, as typed, to *@filter, which is created if NULL. Values of one kind are
 * alternatives; a tick must pass every kind. The message does not name the option.
 */
int filter_add(struct filter **filter, enum filter_kind kind, const char *value, struct error *err);

/* Accepts NULL. */
void filter_destroy(struct filter *filter);

#endif
