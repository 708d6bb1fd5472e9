// SPDX-License-Identifier: GPL-2.0
#include "capture/placement.h"

#include "base/compat.h"
#include "base/pace.h"

#define RESCUE_DELAY (HZ / 10)

static void set_free(struct wts_placement *placement)
{
	/* With a fair share, it would take seconds to finish beside hundreds of busy threads. */
	sched_set_normal(placement->worker, MIN_NICE);
	set_cpus_allowed_ptr(placement->worker, &placement->hosts);
}

static void rescue(struct work_struct *work)
{
	set_free(container_of(work, struct wts_placement, rescue.work));
}

/* Returns whether the set has changed. */
static bool find_hosts(struct wts_placement *placement)
{
	bool changed = false;
	int cpu;

	rcu_read_lock();
	for_each_possible_cpu(cpu) {
		bool keeps_house = wts_cpu_keeps_house(cpu);

		if (keeps_house == cpumask_test_cpu(cpu, &placement->hosts))
			continue;
		change_bit(cpu, cpumask_bits(&placement->hosts));
		changed = true;
	}
	rcu_read_unlock();
	placement->review_time = jiffies + HZ;
	return changed;
}

void wts_placement_init(struct wts_placement *placement, struct task_struct *worker)
{
	placement->worker = worker;
	INIT_DELAYED_WORK(&placement->rescue, rescue);
	find_hosts(placement);
	sched_set_normal(worker, MIN_NICE);
}

void wts_placement_review(struct wts_placement *placement)
{
	if (time_after(jiffies, placement->review_time) && find_hosts(placement))
		set_cpus_allowed_ptr(current, &placement->hosts);
}

void wts_placement_promote(struct wts_placement *placement)
{
	wts_assert_worker();
	set_cpus_allowed_ptr(current, &placement->hosts);
	if (READ_ONCE(placement->demoted))
		return;
	sched_set_fifo_low(current);
	/* The runqueue's lock orders this after a demotion that it has just undone. */
	if (READ_ONCE(placement->demoted))
		set_free(placement);
}

/* The worker must run there before it can unpin itself, which a real-time thread may prevent. */
void wts_placement_move(struct wts_placement *placement, int cpu)
{
	if (cpu == raw_smp_processor_id() || !cpumask_test_cpu(cpu, &placement->hosts) ||
	    READ_ONCE(placement->demoted))
		return;
	/* On the CPU that we leave, where no such thread is. */
	schedule_delayed_work_on(get_cpu(), &placement->rescue, RESCUE_DELAY);
	put_cpu();
	set_cpus_allowed_ptr(current, cpumask_of(cpu));
	set_cpus_allowed_ptr(current, &placement->hosts);
	if (!cancel_delayed_work_sync(&placement->rescue))
		wts_placement_promote(placement);
}

void wts_placement_demote(struct wts_placement *placement)
{
	might_sleep();
	WRITE_ONCE(placement->demoted, true);
	set_free(placement);
}
