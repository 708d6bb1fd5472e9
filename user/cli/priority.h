/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Gets wtread and its helper about a quarter of a CPU on an overloaded machine, and no more.
 *
 * Usually that takes only a lower nice value. But from Linux 6.6 on, a thread that wakes can wait
 * behind half of the run queue whatever its weight, and we wake hundreds of times to read one debug
 * file. So under a steady overload our threads get the lowest real-time priority, and one more
 * thread, the governor, takes it away for three times as long as they have used it.
 *
 * What we have no right to do is left undone. Call everything on the main thread.
 */
#ifndef WT_CLI_PRIORITY_H
#define WT_CLI_PRIORITY_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct priority {
	int given; /* the nice value that the user chose, at the start or with renice */
	int set; /* the main thread's, as we left it */
	int steps; /* of nice, that the load calls for */
	uint64_t ease_ns; /* when we try with one step fewer */
	uint64_t waited_ns, ran_ns; /* by the last review; the first is 0 if it found few rivals */
	bool real_time;
	uint64_t calm_until_ns; /* no review is due before then */

	bool has_governor;
	pthread_t governor;
	atomic_bool governing; /* cleared by the governor when the overload is over, or to end it */
};

/* First of all, while the process has one thread. It still has one afterwards. */
void priority_init(struct priority *priority);

/* Gives a child that was just forked what the user gave us. 0 is no child. */
void priority_restore(const struct priority *priority, pid_t child);

/* As soon as threads may be started, then a few times a second, and last when sampling ends. */
void priority_review(struct priority *priority, bool is_last);

/* Before the helper is stopped. The priority stays, for the little that is left to do. */
void priority_deinit(struct priority *priority);

#endif
