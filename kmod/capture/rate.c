// SPDX-License-Identifier: GPL-2.0
#include "capture/rate.h"

#include "capture/capture.h"

#define ONE 16 /* tick */
#define WINDOW_NS (500 * NSEC_PER_MSEC)
#define HURRIED_WINDOW_NS (100 * NSEC_PER_MSEC) /* while the burst is nearly spent */
#define RELIEF_NS (200ULL * NSEC_PER_MSEC)
#define MOST_CHANGE 4 /* times, in one window */
#define LOSSY_SHARE 200 /* one tick lost for this many samples */
#define SUDDEN_LOSS 128 /* thread-ticks, between two looks */
#define LEAST_RATE_FOR_LOSSES 100 /* Hz: below it, a lower rate would cure nothing */

/* The mean gap that lets a late reader catch up. A longer one would outlast its delay. */
static u64 relief(const struct wts_capture *capture)
{
	return ONE * RELIEF_NS / capture->ticker.period_ns;
}

/* The mean gap that would have kept the last window within the cap. */
static u64 affordable(const struct wts_capture *capture, u64 elapsed_ns)
{
	const struct wts_budget *budget = &capture->budget;
	const struct wts_rate *rate = &capture->rate;
	s64 spare = max_t(s64, budget->credit_ns - wts_budget_reserve_ns(), -NSEC_PER_SEC / 2);
	/* Aim a little low, and steer the credit towards the reserve within two seconds or so. */
	s64 earned = wts_budget_earned_ns(elapsed_ns) * 15 / 16;
	s64 allowed = max(earned + spare * (s64)elapsed_ns / (2 * NSEC_PER_SEC), earned / 2) + 1;
	u64 gap = ONE + rate->extra, wanted = gap * (budget->spent_ns - rate->spent_ns) / allowed;

	/* The burst is there to be used, as the first sample of every thread does. */
	if (spare > -wts_budget_reserve_ns() / 2)
		wanted = min(wanted, gap);
	if (wts_ring_unread(&capture->ring) > capture->ring.size / 4 * 3)
		wanted = max3(wanted, gap, min(2 * gap, relief(capture)));
	return clamp(wanted, gap / MOST_CHANGE, gap * MOST_CHANGE);
}

/* Losses that go on show ticks too short for this machine's interrupts and timers. */
static void heed_losses(struct wts_capture *capture)
{
	const struct wts_stats *stats = &capture->stats;
	struct wts_rate *rate = &capture->rate;
	u64 lost = stats->lost_torn + stats->lost_budget;
	u32 most = max(ONE * capture->ticker.frequency / LEAST_RATE_FOR_LOSSES, (u32)ONE) - ONE;

	if ((lost - rate->lost) * LOSSY_SHARE <= stats->samples - rate->samples) {
		rate->lossy_windows = 0;
		rate->least_extra -= DIV_ROUND_UP(rate->least_extra, 32);
	} else if (++rate->lossy_windows > 1) {
		rate->least_extra = min(2 * rate->extra + ONE, most);
	}
	rate->lost = lost;
	rate->samples = stats->samples;
}

static void review(struct wts_capture *capture)
{
	const struct wts_budget *budget = &capture->budget;
	struct wts_rate *rate = &capture->rate;
	u64 elapsed_ns = capture->round_ns - (rate->began_ns ?: capture->ticker.start_ns);
	bool hurried = budget->credit_ns < wts_budget_reserve_ns() / 2 || rate->lossy_windows ||
		       !rate->began_ns;

	if (elapsed_ns < (hurried ? HURRIED_WINDOW_NS : WINDOW_NS))
		return;
	heed_losses(capture);
	/* At least one look a second, on average. Past that the cap skips ticks. */
	rate->extra = clamp_t(u64, affordable(capture, min_t(u64, elapsed_ns, NSEC_PER_SEC * 10)),
			      ONE + rate->least_extra, ONE * capture->ticker.frequency) -
		      ONE;
	rate->began_ns = capture->round_ns;
	rate->spent_ns = budget->spent_ns;
}

/*
 * A crowd that is new to the reader can be more than a tick has time or room for, and would lose
 * much before the next review. These losses are the previous look's, so they may decide this gap.
 */
static void heed_sudden_loss(struct wts_capture *capture)
{
	struct wts_rate *rate = &capture->rate;
	u64 lost = capture->stats.lost_budget + capture->stats.lost_ring;

	if (lost - rate->lost_by_look > SUDDEN_LOSS ||
	    (rate->extra && wts_ring_unread(&capture->ring) > capture->ring.size / 2))
		rate->extra = max_t(u64, rate->extra, relief(capture));
	rate->lost_by_look = lost;
}

void wts_rate_plan(struct wts_capture *capture)
{
	struct wts_ticker *ticker = &capture->ticker;
	struct wts_gap gap = { .tick = capture->tick };
	u64 extra;

	if (!(capture->flags & WTS_START_GAPS) || !capture->threads.nr_live)
		return;
	heed_sudden_loss(capture);
	/* From before the review, so that this look's own cost has no say in how long it stands. */
	extra = capture->rate.extra;
	review(capture);
	ticker->patience_ns = ticker->period_ns * (1 + extra / ONE);
	capture->pace.is_leisurely = extra >= ONE / 2 && wts_budget_earned_ns(100) <= 15;
	if (!extra)
		return;
	/* From half to one and a half times the mean, or the looks would lock on to a loop. */
	extra = extra / 2 + wts_ticker_random(ticker, extra + 1) + wts_ticker_random(ticker, ONE);
	gap.next = min(gap.tick + 1 + extra / ONE, ticker->last_tick);
	if (gap.next > gap.tick + 1 &&
	    wts_ring_write(&capture->ring, WTS_RECORD_GAP, 0, &gap, sizeof(gap), NULL))
		capture->next_look = gap.next;
}
