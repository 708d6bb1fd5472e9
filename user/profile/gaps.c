// SPDX-License-Identifier: GPL-2.0
#include "profile/gaps.h"

#include <sys/param.h>

void gaps_add(struct gaps *gaps, uint64_t from, uint64_t to)
{
	struct gap *latest = &gaps->latest;

	if (!latest->to)
		gaps->start = from;
	if (from > latest->to) {
		gaps->earlier_ticks += latest->to - latest->from;
		gaps->previous = *latest;
		latest->from = from;
	}
	latest->to = MAX(to, latest->from);
}

uint64_t gaps_total(const struct gaps *gaps, uint64_t now)
{
	const struct gap *latest = &gaps->latest;

	return gaps->earlier_ticks + (now > latest->from ? MIN(now, latest->to) - latest->from : 0);
}

uint64_t gaps_just_before(const struct gaps *gaps, uint64_t now)
{
	/* A look's own gap may be announced before its changes. */
	const struct gap *gap = now >= gaps->latest.from ? &gaps->latest : &gaps->previous;

	return now > gap->from && now <= gap->to ? now - gap->from : 0;
}
