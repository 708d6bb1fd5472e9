// SPDX-License-Identifier: GPL-2.0
#include "cli/shortfall.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/values.h"
#include "cli/cost.h"
#include "cli/say.h"

#define RAISE_CAP "raise /sys/module/wtsample/parameters/cpu_percent"

/* Less than one tick in this many is given in the totals, but is not worth advice. */
#define NEGLIGIBLE_LOSS 1000
#define MANY_THREADS 100
#define MUCH_CHANGE 1.25

/* Below this frequency, the module does not lower the rate to stop losses. */
#define FAST_HZ 100

/* Skipped outside gaps, so that the threads that ran lost them. */
static uint64_t ticks_missed(const struct health *health)
{
	uint64_t skipped = health->counts[HEALTH_TICKS_SKIPPED];

	return skipped - MIN(skipped, health->counts[HEALTH_TICKS_IN_GAPS]);
}

/* The module does not say why it left a gap, but the cost and the losses show it. */
static const char *why_lowered(const struct summary *summary)
{
	const struct summary_capture *capture = summary->capture;
	const uint64_t *counts = summary->health->counts;
	uint64_t elapsed_ns = session_ticks_to_ns(summary->session, summary->totals->ticks);

	if (capture &&
	    200 * (capture->module->cpu_ns + cost_cpu_ns()) >= capture->cpu_percent * elapsed_ns)
		return "to stay within the CPU cap; narrow the target, or " RAISE_CAP;
	if (counts[HEALTH_LOST_RING])
		return "since wtread fell behind; raise --buffer-size, or lower --stack-size";
	if (capture && summary->session->frequency > FAST_HZ &&
	    counts[HEALTH_LOST_TORN] + counts[HEALTH_LOST_BUDGET])
		return "since ticks came too fast for this machine; lower -F";
	return "for the CPU cap that all captures share, or to keep up; lower -F, or " RAISE_CAP;
}

void shortfall_warn_of_rate(const struct summary *summary)
{
	const struct outputs_totals *totals = summary->totals;
	uint64_t unseen = MIN(totals->gap_ticks + ticks_missed(summary->health), totals->ticks);
	double frequency = summary->session->frequency;

	if (totals->gap_ticks)
		say("warning: every thread was sampled at %s Hz of %.0f: the rate was lowered from +%.2f s to +%.2f s, %s",
		    value_show_rate(summary->session->frequency, totals->ticks - unseen,
				    totals->ticks)
			    .text,
		    frequency, (double)totals->gaps_start / frequency,
		    (double)totals->gaps_end / frequency, why_lowered(summary));
}

static void blame_ring(const struct summary *summary)
{
	char size[64] = "";

	if (summary->capture)
		snprintf(size, sizeof(size), " (now %s)",
			 value_show_size(summary->capture->start->ring_size).text);
	say("lost: the ring was full; raise --buffer-size%s, or lower -F or --stack-size", size);
}

static void blame_skipped_ticks(const struct health *health, uint64_t skipped)
{
	const char *cause = "for the module's CPU cap or a late timer; lower -F, or " RAISE_CAP;

	/* The first release's module does not tell the two apart. */
	if (health_knows(health, HEALTH_TICKS_LATE))
		cause = 2 * health->counts[HEALTH_TICKS_LATE] > skipped ?
				"since the module's timer or worker was held up; lower -F, or look for real-time threads or a busy hypervisor" :
				"for the module's CPU cap; lower -F, or " RAISE_CAP;
	say("lost: %s of ticks were skipped, %s",
	    value_show_share(skipped, health->counts[HEALTH_TICKS]).text, cause);
}

void shortfall_explain_losses(const struct summary *summary)
{
	const struct outputs_totals *totals = summary->totals;
	const uint64_t *counts = summary->health->counts;
	uint64_t ring = counts[HEALTH_LOST_RING], torn = counts[HEALTH_LOST_TORN];
	uint64_t unserved = counts[HEALTH_LOST_BUDGET];
	uint64_t skipped = ticks_missed(summary->health);
	uint64_t at_stake = totals->samples - totals->census.idle_ticks;

	if (!(ring + torn + unserved) || !totals->lost ||
	    totals->lost < at_stake / NEGLIGIBLE_LOSS ||
	    !health_knows(summary->health, HEALTH_LOST_RING))
		return;
	if (ring >= unserved && ring >= torn)
		blame_ring(summary);
	else if (torn > unserved)
		say("lost: threads ran while they were being captured; a smaller --stack-size shortens that");
	else if (totals->census.slow_starters >= MANY_THREADS &&
		 2 * totals->census.lost_at_first > totals->lost)
		say("lost: %" PRIu64
		    " threads had to wait their turn for a first sample; that happens once for each, so profile for longer",
		    totals->census.slow_starters);
	/* A skipped tick costs each thread one tick at most. Do they explain half of the loss? */
	else if (2 * (double)skipped * (double)at_stake >
		 (double)unserved * (double)counts[HEALTH_TICKS])
		blame_skipped_ticks(summary->health, skipped);
	else
		say("lost: more threads woke than the module could capture before they ran again; lower -F, or narrow the target");
}

void shortfall_count_unseen(const struct summary *summary)
{
	uint64_t unseen = summary->health->counts[HEALTH_THREADS_UNSEEN];
	bool is_large_share = 3 * unseen >= summary->totals->threads && !summary->options->quiet;

	if (unseen && (summary->totals->gap_ticks || is_large_share))
		say("unseen: %" PRIu64
		    " more thread%s lived only between two samples; a higher rate sees more of them",
		    unseen, plural(unseen));
}

void shortfall_watch_rate(struct shortfall_watch *watch, const struct session *session,
			  uint64_t every_ns, const struct health *health)
{
	const uint64_t *now = health->counts, *then = watch->health.counts;
	uint64_t ticks = now[HEALTH_TICKS] - then[HEALTH_TICKS];
	uint64_t looks = ticks - (now[HEALTH_TICKS_SKIPPED] - then[HEALTH_TICKS_SKIPPED]);
	uint64_t intervals = session_ticks_to_ns(session, now[HEALTH_TICKS]) / every_ns;
	bool has_gaps = now[HEALTH_TICKS_IN_GAPS] > then[HEALTH_TICKS_IN_GAPS];
	double share, told = watch->share_told;

	if (intervals <= watch->intervals)
		return;
	share = (double)looks / (double)ticks;
	*watch = (struct shortfall_watch){ intervals, *health, told };
	if (!has_gaps && told > 0) {
		say("the rate is back at %" PRIu32 " Hz", session->frequency);
		watch->share_told = 0;
	} else if (has_gaps && (share > told * MUCH_CHANGE || told > share * MUCH_CHANGE)) {
		say("warning: every thread was sampled at %s Hz of %" PRIu32
		    " in the last %s, for the CPU cap or to keep up; lower -F, or " RAISE_CAP,
		    value_show_rate(session->frequency, looks, ticks).text, session->frequency,
		    value_show_time(session_ticks_to_ns(session, ticks)).text);
		watch->share_told = share;
	}
}
