/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps the worker from holding its CPU for long. It is a real-time thread, so cond_resched() would
 * give way to no ordinary one: it has to sleep. Every loop over pids, threads or mappings calls
 * wts_pace(), and so a round of any length is cut into runs of about a millisecond.
 */
#ifndef WTS_PACE_H
#define WTS_PACE_H

#include <linux/debug_locks.h>
#include <linux/kthread.h>

struct wts_pace {
	void (*body)(struct wts_pace *pace);
	/* There is time, so leave most of it to the threads that queue up behind. */
	bool is_leisurely;
	u64 checked_ns; /* the time at the last wts_pace() */
	u64 run_ns; /* when the worker's present run began */
};

/*
 * The thread function of every worker. It calls the body of the struct wts_pace that it is given.
 */
int wts_pace_thread(void *data);

/* In the worker, sleeps briefly if its run is up. In any other thread it is cond_resched(). */
void wts_pace(void);

/* The earliest time for the next round, after one that ended at now_ns. */
u64 wts_pace_rested_ns(const struct wts_pace *pace, u64 now_ns);

/* For a loop whose steps cost less than reading the clock does. */
static inline void wts_pace_every(unsigned int steps, unsigned int *count)
{
	if (++*count % steps == 0)
		wts_pace();
}

static inline bool wts_in_worker(void)
{
	return kthread_func(current) == wts_pace_thread;
}

/* Checks "worker only". Like lockdep's own assertions, it costs nothing in other kernels. */
#define wts_assert_worker() \
	WARN_ON_ONCE(IS_ENABLED(CONFIG_LOCKDEP) && debug_locks && !(in_task() && wts_in_worker()))

#endif
