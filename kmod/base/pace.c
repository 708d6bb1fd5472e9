// SPDX-License-Identifier: GPL-2.0
#include "base/pace.h"

#include <linux/hrtimer.h>
#include <linux/sched/rt.h>

#define RUN_NS (800 * NSEC_PER_USEC) /* and then the step that is under way */

int wts_pace_thread(void *data)
{
	struct wts_pace *pace = data;

	pace->body(pace);
	return 0;
}

static u64 rest_after(const struct wts_pace *pace, u64 run_ns)
{
	return pace->is_leisurely ? run_ns * 3 : run_ns / 4;
}

u64 wts_pace_rested_ns(const struct wts_pace *pace, u64 now_ns)
{
	return now_ns + rest_after(pace, min_t(u64, now_ns - pace->run_ns, RUN_NS));
}

void wts_pace(void)
{
	struct wts_pace *pace;
	ktime_t rest;

	cond_resched();
	if (!wts_in_worker())
		return;
	pace = kthread_data(current);
	pace->checked_ns = ktime_get_ns();
	if (pace->checked_ns - pace->run_ns < RUN_NS || !rt_task(current))
		return;
	rest = rest_after(pace, RUN_NS);
	set_current_state(TASK_IDLE);
	schedule_hrtimeout(&rest, HRTIMER_MODE_REL);
	pace->checked_ns = pace->run_ns = ktime_get_ns();
}
