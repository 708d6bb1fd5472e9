/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A gap is a run of ticks at which no thread was looked at, to stay within the CPU cap. The look
 * before it stands for them. Only the last two are kept, so questions must be about the present.
 */
#ifndef PROFILE_GAPS_H
#define PROFILE_GAPS_H

#include <stdint.h>

/* Ticks @from to @to - 1. */
struct gap {
	uint64_t from, to;
};

/* All zeros at first. */
struct gaps {
	struct gap latest, previous;
	uint64_t start; /* of the first */
	uint64_t earlier_ticks; /* in all gaps but the latest */
};

/* If the latest gap reaches @from, this only moves its end, forwards or back. */
void gaps_add(struct gaps *gaps, uint64_t from, uint64_t to);

/* How many of all the ticks before @now were in gaps. */
uint64_t gaps_total(const struct gaps *gaps, uint64_t now);

/* How many ticks lie between @now and the last look before it. */
uint64_t gaps_just_before(const struct gaps *gaps, uint64_t now);

#endif
