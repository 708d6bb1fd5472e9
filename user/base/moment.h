/* SPDX-License-Identifier: GPL-2.0 */
/* Points in time as people type them, for --from and --to. Clock times are ns since the epoch. */
#ifndef BASE_MOMENT_H
#define BASE_MOMENT_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "base/vec.h"

struct error;

enum moment_kind {
	MOMENT_NONE,
	MOMENT_AFTER_START, /* "6s" */
	MOMENT_BEFORE_END, /* "-5m" */
	MOMENT_EXACT, /* "@1700000000", "5m ago" */
	MOMENT_CALENDAR, /* "14:03", "Dec 29 14:03:20", "2026-12-29T14:03:20+01:00" */
};

struct moment_spec {
	enum moment_kind kind;
	const char *text; /* as typed */
	uint64_t ns; /* the offset or the clock time; for MOMENT_CALENDAR, the part of a second */

	struct tm fields;
	bool has_day, has_year;
	bool has_zone; /* else it is local time */
	long zone_seconds; /* east of UTC */
};

typedef VEC(uint64_t) moment_times;

/* Borrows @text. The message does not name the option. */
int moment_parse(const char *text, struct moment_spec *moment, struct error *err);

/*
 * Appends, in order, the clock times that @moment can mean for data from @start to @end: those in
 * that range, and the nearest on either side. There are none for a time that clocks skipped.
 */
void moment_candidates(const struct moment_spec *moment, uint64_t start, uint64_t end,
		       moment_times *times);

struct moment_text {
	char text[48];
};

/* "2026-12-29 14:03:20 +0100", in local time, which moment_parse() reads back. */
struct moment_text moment_show(uint64_t ns);

#endif
