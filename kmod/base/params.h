/* SPDX-License-Identifier: GPL-2.0 */
/* The module's parameters. They can change at any time: use READ_ONCE. */
#ifndef WTS_PARAMS_H
#define WTS_PARAMS_H

#include <linux/gfp.h>
#include <linux/sched.h>

extern unsigned int wts_cpu_percent;
extern unsigned int wts_max_captures;
extern unsigned int wts_max_ring_mb;
extern unsigned int wts_max_threads;
extern const char wts_version[];

/* A machine short of memory is one that people profile: fail, and never call the OOM killer. */
#define WTS_GFP (GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN)
/* While the worker holds the target's memory, whose release reclaim would delay. Retry later. */
#define WTS_GFP_NOWAIT (GFP_NOWAIT | __GFP_NOWARN)

/* Whichever of the two fits, in code that runs both ways. */
static inline gfp_t wts_gfp(void)
{
	return (current->flags & PF_KTHREAD) && current->mm ? WTS_GFP_NOWAIT : WTS_GFP;
}

#endif
