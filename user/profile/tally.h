/* SPDX-License-Identifier: GPL-2.0 */
/* Adds up what a feed reports into a view: applies the filters, and tells waits apart. */
#ifndef PROFILE_TALLY_H
#define PROFILE_TALLY_H

#include "profile/listener.h"
#include "profile/view.h"

struct tally;

/* After feed_begin(). @feed and @options must outlive the tally. @needs are VIEW_ flags. */
struct tally *tally_create(const struct feed *feed, const struct view_options *options,
			   unsigned int needs);
void tally_destroy(struct tally *tally);

/* The events of struct feed_listener. */
void tally_elapsed(struct tally *tally, const struct thread *thread, uint64_t start,
		   uint64_t ticks);
void tally_named(struct tally *tally, const struct thread *thread);
void tally_gapped(struct tally *tally);
void tally_exiting(struct tally *tally, const struct thread *thread);
void tally_forgot(struct tally *tally);

/*
 * After feed_report_all(): the view up to the feed's tick, valid until the next event. Repeatable.
 */
const struct view *tally_close(struct tally *tally);

/*
 * After tally_close(): starts the next view. Under --slower-than, the ticks of a wait that is
 * not yet long enough are carried into it.
 */
void tally_restart(struct tally *tally);

/* If the filters have let nothing through in any view, a line that says why, to free; or NULL. */
char *tally_explain_empty(const struct tally *tally);

#endif
