// SPDX-License-Identifier: GPL-2.0
#include "pipeline/namer.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/syscalls.h"
#include "pipeline/tasks.h"
#include "pipeline/titles.h"

#define PREFETCH_AHEAD 4 /* events */

struct thread {
	struct party party; /* first, so that it converts */
	struct event_thread identity;
	bool announced; /* to the feed, which happens at its first sample */
	struct event_sample sample; /* its stack is NULL while the thread is lost */
	uint64_t since; /* the sample's tick */
	int64_t told_call; /* stands for the system call that the feed has; 0 while lost */
	struct limits_due limits_due;
	uint64_t rename_ns; /* a look after this can make a name in its stack exact; or 0 */
};

static const enum thread_state states[] = {
	[WTS_RUNNING] = STATE_RUNNING,	 [WTS_RUNNABLE] = STATE_RUNNABLE,
	[WTS_SLEEPING] = STATE_SLEEPING, [WTS_UNINTERRUPTIBLE] = STATE_UNINTERRUPTIBLE,
	[WTS_IOWAIT] = STATE_IOWAIT,	 [WTS_STOPPED] = STATE_STOPPED,
};

void namer_init(struct namer *namer, struct outputs *outputs)
{
	*namer = (struct namer){ .wants_limits = outputs_needs(outputs).limits,
				 .weighs_threads = outputs_needs(outputs).chains };
	stack_names_init(&namer->names, outputs);
}

void namer_deinit(struct namer *namer)
{
	namer_finish(namer);
	for (size_t i = 0; i < namer->ends.dead_end_count; i++)
		free(namer->ends.dead_ends[i].path);
	limits_free(&namer->limits);
	stack_names_deinit(&namer->names);
}

static void count_dead_end(struct stack_ends *ends, const struct raw_stack *stack, uint64_t ticks)
{
	const char *path;

	if (!stack->depth || !stack->frames[stack->depth - 1].object_id)
		return;
	path = stack->frames[stack->depth - 1].object->path;
	for (size_t i = 0; i < ends->dead_end_count; i++) {
		if (!strcmp(ends->dead_ends[i].path, path)) {
			ends->dead_ends[i].ticks += ticks;
			return;
		}
	}
	if (ends->dead_end_count < NAMER_MAX_DEAD_ENDS)
		ends->dead_ends[ends->dead_end_count++] = (struct dead_end){ xstrdup(path), ticks };
}

static inline void end_sample(struct namer *namer, struct thread *thread, uint64_t tick)
{
	struct event_sample *sample = &thread->sample;

	if (sample->stack && tick > thread->since && !thread->identity.is_outside) {
		namer->ends.ticks[sample->end] += tick - thread->since;
		if (sample->end == WALK_END_NO_RULE)
			count_dead_end(&namer->ends, sample->stack, tick - thread->since);
	}
	event_sample_free(sample);
	thread->since = tick;
}

static enum stack_mark mark_of(unsigned int end)
{
	enum walk_mark mark = end == STACK_END_UNVERIFIED ? WALK_INCOMPLETE : walk_end_mark(end);

	if (mark == WALK_COMPLETE)
		return MARK_COMPLETE;
	return mark == WALK_TRUNCATED ? MARK_TRUNCATED : MARK_INCOMPLETE;
}

static uint64_t holder_of(struct namer *namer, const struct event_sample *sample)
{
	if (sample->holder_is_sure || sample->inherits)
		return sample->holder;
	if (!mutex_wait_has_holder(stack_names_futex_use(&namer->names, sample->stack),
				   sample->plain_wait))
		return 0;
	return sample->holder;
}

static void announce(struct namer *namer, struct thread *thread, const struct tick_event *event)
{
	const struct event_thread *identity = &thread->identity;

	feed_set_outside(namer->names.feed, event->key, identity->is_outside);
	feed_thread(namer->names.feed, event->tick, event->key, identity->pid, identity->tid,
		    identity->name);
	thread->announced = true;
}

static void add_link(struct namer *namer, struct party *party, struct feed_change *change)
{
	if (party->link && party->link->kind == WTS_LINK_THROTTLED)
		change->state = STATE_THROTTLED;
	else if (party->link && party->link->kind == WTS_LINK_FROZEN)
		change->state = STATE_FROZEN;
	other_sides_decide(&namer->sides, party);
	if (change->holder)
		return;
	change->holder = party->told.thread;
	change->other = party->told.name;
	change->link = party->told.link;
}

static void send_change(struct namer *namer, struct thread *thread, const struct tick_event *event)
{
	const struct event_sample *sample = &thread->sample;
	int64_t call = sample->stack ? 4LL * sample->syscall + 2LL * sample->is_32bit + 1 : 0;
	struct feed_change change;
	struct syscall_text spare;

	if (!thread->announced)
		announce(namer, thread, event);
	if (sample->stack) {
		namer->names.tick = event->tick;
		change = (struct feed_change){
			.stack = stack_names_stack(&namer->names, sample->stack, &sample->leaf),
			.state = states[sample->state],
			.mark = mark_of(sample->end),
			.cpu = sample->cpu,
			.same_syscall = call && call == thread->told_call,
			.object = sample->wait_object,
			.holder = sample->holder ? holder_of(namer, sample) : 0,
			.switches = sample->switches,
		};
		if (namer->names.met_one_of && !thread->rename_ns)
			vec_push(&namer->to_rename, event->key);
		if (namer->names.met_one_of)
			thread->rename_ns = clock_ns(CLOCK_MONOTONIC);
		namer->names.met_one_of = false;
		if (!change.same_syscall)
			change.syscall = syscall_name(sample->syscall, sample->is_32bit, &spare);
		if (thread->party.link || thread->party.wake)
			add_link(namer, &thread->party, &change);
	} else {
		change = (struct feed_change){ .state = STATE_LOST,
					       .mark = MARK_LOST,
					       .cpu = CPU_UNKNOWN };
	}
	thread->told_call = call;
	if (namer->wants_limits && !(event->key & TASK_KEY) &&
	    limits_are_due(&thread->limits_due, change.state, event->tick))
		limits_look_up(&namer->limits, &thread->limits_due, namer->names.feed, event->tick,
			       event->key, change.state);
	feed_change(namer->names.feed, event->tick, event->key, &change);
}

static void change_holder(struct namer *namer, struct thread *thread,
			  const struct tick_event *event)
{
	struct event_sample *sample = &thread->sample;

	if (!sample->stack || sample->state != WTS_SLEEPING ||
	    sample->switches != event->sample.switches)
		return;
	sample->holder = event->sample.holder;
	sample->holder_is_sure = true;
	send_change(namer, thread, event);
}

/* The module goes by what the memory looks like, as it does for a mutex. */
static void take_link(struct namer *namer, struct thread *thread, const struct tick_event *event)
{
	if (event->link->kind == WTS_LINK_RWLOCK && thread->sample.stack) {
		enum futex_use use = stack_names_futex_use(&namer->names, thread->sample.stack);

		if (use != FUTEX_RWLOCK && use != FUTEX_MUTEX)
			event->link->count = 0;
	}
	other_sides_link(&namer->sides, &thread->party, event->tick, event->link);
	/* A choice among processes waits for the rest of the tick. */
	if (!(event->link->head.flags & WTS_LINK_PROCESSES))
		send_change(namer, thread, event);
}

static void review_links(struct namer *namer, uint64_t tick)
{
	struct party *party;

	LIST_FOREACH(party, &namer->sides.open, open)
		if (other_sides_decide(&namer->sides, party))
			send_change(namer, (struct thread *)party,
				    &(struct tick_event){ .tick = tick, .key = party->key });
}

static void take_event(struct namer *namer, const struct tick_event *event)
{
	struct map_entry *entry = map_insert(&namer->threads, event->key);
	struct thread *thread;

	thread = entry->pointer;
	if (!thread) {
		thread = entry->pointer = xcalloc(1, sizeof(*thread));
		thread->party.key = event->key;
	}
	if ((namer->weighs_threads || thread->party.link) &&
	    (event->kind == EVENT_SAMPLE || event->kind == EVENT_STATE ||
	     event->kind == EVENT_LOST))
		other_sides_change(&namer->sides, &thread->party, event->tick,
				   event->kind == EVENT_SAMPLE ? &event->sample : NULL);

	switch (event->kind) {
	case EVENT_THREAD:
		thread->identity = event->thread;
		thread->party.is_leader = event->thread.pid == event->thread.tid;
		other_sides_name(&namer->sides, &thread->party, thread->identity.pid,
				 thread->identity.name);
		if (thread->announced)
			announce(namer, thread, event);
		break;
	case EVENT_SAMPLE:
		end_sample(namer, thread, event->tick);
		thread->sample = event->sample;
		send_change(namer, thread, event);
		break;
	case EVENT_STATE:
		thread->sample.state = event->sample.state;
		thread->sample.holder = event->sample.holder;
		send_change(namer, thread, event);
		break;
	case EVENT_HOLDER:
		change_holder(namer, thread, event);
		break;
	case EVENT_LOST:
		end_sample(namer, thread, event->tick);
		send_change(namer, thread, event);
		break;
	case EVENT_EXIT:
		end_sample(namer, thread, event->tick);
		feed_exit(namer->names.feed, event->tick, event->key);
		map_remove(&namer->threads, event->key);
		other_sides_remove(&namer->sides, &thread->party);
		free(thread);
		break;
	case EVENT_LINK:
		take_link(namer, thread, event);
		break;
	case EVENT_WAKE:
	case EVENT_PROCESS:
	case EVENT_GAP:
		break;
	}
}

void namer_preview(struct namer *namer, const struct batch *batch)
{
	for (const struct tick_event *event = batch->events; event < batch->events + batch->count;
	     event++) {
		struct thread *thread;

		if (event->kind != EVENT_WAKE)
			continue;
		thread = map_pointer(&namer->threads, event->key);
		if (thread && (!thread->sample.stack || thread->sample.state <= WTS_RUNNABLE ||
			       thread->sample.switches != event->wake->switches))
			thread = NULL;
		other_sides_wake(&namer->sides, thread ? &thread->party : NULL, event->key,
				 event->wake);
		/* The sleep's earlier ticks have gone to the outputs already. */
		if (thread)
			send_change(
				namer, thread,
				&(struct tick_event){ .tick = namer->settled, .key = event->key });
	}
}

/*
 * Code that a thread is still in has not been replaced, so the name that the map had by then is its
 * own. A sample gets one such try, or a map that keeps changing could make endless work.
 */
static void rename_stacks(struct namer *namer)
{
	uint64_t look_ns = stack_names_time(&namer->names, namer->settled - !!namer->settled);
	size_t kept = 0;

	vec_for_each(key, &namer->to_rename) {
		struct thread *thread = map_pointer(&namer->threads, *key);

		if (!thread)
			continue;
		if (look_ns < thread->rename_ns) {
			namer->to_rename.items[kept++] = *key;
			continue;
		}
		if (thread->sample.stack) {
			thread->sample.stack->epoch = 0;
			send_change(namer, thread,
				    &(struct tick_event){ .tick = namer->settled, .key = *key });
		}
		thread->rename_ns = 0;
	}
	namer->to_rename.count = kept;
}

void namer_batch(struct namer *namer, struct batch *batch)
{
	feed_set_health(namer->names.feed, &batch->health);
	rename_stacks(namer);
	for (size_t i = 0; i < batch->count; i++) {
		size_t ahead = i + PREFETCH_AHEAD;

		/* The draining thread wrote to the stack last, so it is not in our cache. */
		if (ahead < batch->count && batch->events[ahead].kind == EVENT_SAMPLE)
			__builtin_prefetch(batch->events[ahead].sample.stack, 1);
		/* The thread's EXIT can be dated back to before it. */
		if (batch->events[i].kind == EVENT_HOLDER &&
		    !map_find(&namer->threads, batch->events[i].key))
			continue;
		if (batch->events[i].kind == EVENT_GAP)
			feed_gap(namer->names.feed, batch->events[i].tick,
				 batch->events[i].next_look);
		else if (batch->events[i].kind == EVENT_PROCESS)
			titles_feed(namer->names.feed, &batch->events[i], &namer->names.look_up_ns);
		else if (batch->events[i].kind != EVENT_WAKE)
			take_event(namer, &batch->events[i]);
		if (!LIST_EMPTY(&namer->sides.open) &&
		    (i + 1 == batch->count || batch->events[i + 1].tick != batch->events[i].tick))
			review_links(namer, batch->events[i].tick);
	}
	stack_names_look_again(&namer->names, false);
	namer->settled = batch->settled;
	feed_advance(namer->names.feed, batch->settled);
}

void namer_finish(struct namer *namer)
{
	map_for_each(entry, &namer->threads) {
		end_sample(namer, entry->pointer, namer->settled);
		other_sides_remove(&namer->sides, entry->pointer);
		free(entry->pointer);
	}
	map_free(&namer->threads);
	vec_free(&namer->to_rename);
	other_sides_free(&namer->sides);
	stack_names_look_again(&namer->names, true);
}
