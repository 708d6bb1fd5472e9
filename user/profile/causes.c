// SPDX-License-Identifier: GPL-2.0
#include "profile/causes.h"

#include "base/map.h"
#include "base/memory.h"
#include "profile/wait_kind.h"

/* A stack's chain, as far as it explains the wait. */
struct chain {
	const struct view_stack *stack;
	const struct view_hop *last; /* a thread */
	const struct view_hop *beyond; /* what its link leads to, if that counts; or NULL */
	enum wait_kind first_kind, last_kind;
	bool has_lock;
	uint32_t first_site, last_site;
};

/* The frames at which threads wait, whatever follows them. */
struct site {
	bool has_pool; /* two threads of one pool have waited there */
	uint64_t ticks, held_up_ticks;
};

struct judge {
	struct causes *causes;
	const struct view *view;
	struct chain *chains; /* by stack */
	struct intern site_keys;
	struct site *sites; /* by id of key; a chain adds two at most */
	struct map first_tids; /* by site and pool, plus 1 */
};

const char *causes_name(struct causes *causes, const char *name)
{
	uint32_t pool;

	if (causes->view->options->per_thread)
		return name;
	pool = pools_add(&causes->pools, name);
	return pools_title(&causes->pools, pool);
}

static uint32_t site_of(struct judge *judge, const struct view_stack *stack,
			const struct view_hop *hop)
{
	return intern_add(&judge->site_keys, stack->frames + hop->first,
			  (hop->end - hop->first) * sizeof(*stack->frames), NULL);
}

static bool is_woken_by(const struct view_hop *hop, const char *source)
{
	return hop && hop->kind == HOP_NAME && hop->link == LINK_WOKEN &&
	       !strcmp(hop->name, source);
}

/* The thread that delivers a disk's answer, or ends a sleep early, is not what was waited for. */
static bool link_explains(enum wait_kind kind, const struct view_hop *next)
{
	if (kind == WAIT_NONE || kind == WAIT_CPU || kind == WAIT_THROTTLED)
		return false;
	if (next->link != LINK_WOKEN)
		return kind != WAIT_HALTED;
	if (kind == WAIT_PEER)
		return next->kind == HOP_THREAD && strncmp(next->name, "ksoftirqd", 9) != 0;
	return kind != WAIT_HALTED && kind != WAIT_DISK && kind != WAIT_TIMER;
}

static struct chain follow(struct judge *judge, const struct view_stack *stack)
{
	struct chain chain = { .stack = stack, .last = stack->hops };
	const struct view_hop *end = stack->hops + stack->hop_count;

	chain.first_kind = chain.last_kind = wait_kind_of(judge->view, stack, stack->hops);
	while (chain.last + 1 < end && link_explains(chain.last_kind, chain.last + 1)) {
		chain.has_lock |= chain.last_kind == WAIT_LOCK || chain.last[1].link == LINK_HELD;
		if (chain.last[1].kind != HOP_THREAD) {
			chain.beyond = chain.last + 1;
			break;
		}
		chain.last_kind = wait_kind_of(judge->view, stack, ++chain.last);
	}
	if (is_woken_by(chain.beyond, "disk"))
		chain.last_kind = WAIT_DISK;
	else if (is_woken_by(chain.beyond, "timer") && chain.last_kind == WAIT_EVENT)
		chain.last_kind = WAIT_TIMER;
	if (chain.last == stack->hops)
		chain.first_kind = chain.last_kind;
	chain.first_site = site_of(judge, stack, stack->hops);
	chain.last_site = site_of(judge, stack, chain.last);
	return chain;
}

/* Whether the first two threads have a function of the program's own among their common callers. */
static bool waker_is_colleague(const struct view *view, const struct view_stack *stack)
{
	const struct view_hop *waiter = stack->hops, *waker = waiter + 1;

	for (uint32_t i = 0; i < waiter->end && waker->first + i < waker->end; i++) {
		const struct view_frame *ours = &view->frames[stack->frames[i]];

		if (strcmp(ours->name, view->frames[stack->frames[waker->first + i]].name) != 0)
			return false;
		if (frame_is_program(ours))
			return true;
	}
	return false;
}

/* A pool is held up, and not just short of work, while its waker is busy or is one of its own. */
static bool is_held_up(const struct view *view, const struct chain *chain)
{
	enum wait_kind kind = chain->last_kind;

	return chain->last != chain->stack->hops &&
	       (chain->has_lock || waker_is_colleague(view, chain->stack) ||
		(kind != WAIT_TIMER && kind != WAIT_WORK && kind != WAIT_POLL &&
		 kind != WAIT_EVENT));
}

static void visit_site(struct judge *judge, const struct view_sample *sample)
{
	const struct chain *chain = &judge->chains[sample->stack];
	struct site *site = &judge->sites[chain->first_site];
	const struct view_thread *thread = &judge->view->threads[sample->thread];
	uint32_t pool = pools_add(&judge->causes->pools, thread->name);
	struct map_entry *first =
		map_insert(&judge->first_tids, (uint64_t)chain->first_site << 32 | pool);

	first->value = first->value ?: thread->tid + 1ULL;
	site->has_pool |= first->value != thread->tid + 1ULL || thread->members > 1;
	site->ticks += sample->ticks;
	site->held_up_ticks += is_held_up(judge->view, chain) ? sample->ticks : 0;
}

static bool is_idle_pool(const struct judge *judge, enum wait_kind kind, uint32_t id)
{
	const struct site *site = &judge->sites[id];

	return (kind == WAIT_EVENT || kind == WAIT_POLL) && site->has_pool &&
	       2 * site->held_up_ticks < site->ticks;
}

/* A thread that was not sampled, as opposed to a source of interrupts. */
static bool has_named_waker(const struct chain *chain)
{
	const struct view_hop *beyond = chain->beyond;

	return beyond && beyond->kind == HOP_NAME && !is_woken_by(beyond, "timer") &&
	       !is_woken_by(beyond, "network") && !is_woken_by(beyond, "interrupt");
}

static bool waits_for_work(const struct judge *judge, const struct chain *chain)
{
	const struct view_hop *first = chain->stack->hops;
	bool has_link = chain->last != first || chain->beyond;
	bool has_other_end = has_link && first[1].link != LINK_WOKEN;
	bool has_no_owner = !chain->beyond || chain->beyond->link == LINK_WOKEN;
	bool last_is_idle =
		has_no_owner && (chain->last_kind == WAIT_WORK ||
				 (chain->last_kind == WAIT_POLL && !has_named_waker(chain)) ||
				 is_idle_pool(judge, chain->last_kind, chain->last_site));

	if (chain->beyond && chain->beyond->kind == HOP_DEADLOCK)
		return false;
	if (chain->first_kind == WAIT_WORK && !(has_link && first[1].link == LINK_HELD))
		return true;
	if (!has_other_end && is_idle_pool(judge, chain->first_kind, chain->first_site))
		return true;
	if (chain->has_lock || !last_is_idle)
		return false;
	/* A server that polls while a client waits for its answer is not known to be idle. */
	return !has_other_end || first->place_kind == PLACE_NONE ||
	       first->place_kind == PLACE_FUTEX || chain->last->place_kind == PLACE_TERMINAL;
}

static uint32_t add_cause(struct causes *causes, enum cause_group group, bool is_thread,
			  const char *title, const char *more)
{
	AUTO_FREE char *key = xasprintf("%d%d%s%s", group, is_thread, title, more);
	uint32_t id = intern_string(&causes->keys, key);

	if (id == causes->list.count)
		vec_push(&causes->list,
			 (struct cause){ group, (const char *)intern_data(&causes->keys, id) + 2,
					 is_thread, 0 });
	return id;
}

static const char *what_would_help(const struct session *session, const struct chain *chain)
{
	enum wait_kind kind = chain->first_kind;
	bool has_other_side = kind == WAIT_LOCK || kind == WAIT_STREAM;

	if (chain->beyond && !strcmp(chain->beyond->name, "several processes") && !session->wakers)
		return "several processes could be the other side; --wakers tells which one ends the wait";
	if (chain->beyond)
		return "no single other thread is the other side; --format waits names the objects";
	if (has_other_side && !session->blame)
		return "the other side was not followed; record with --blame";
	if (session->wakers)
		return "nothing was seen to end these waits; a longer profile may see it";
	return has_other_side ?
		       "no owner or other end could be named; --wakers follows a wait to the thread that ends it" :
		       "these waits have no owner; --wakers follows a wait to the thread that ends it";
}

/* Disks, CPUs and peers are causes of their own, whichever thread it is that waits for them. */
static uint32_t find_resource(struct causes *causes, const struct chain *chain)
{
	const struct view_hop *last = chain->last;
	const char *title, *more = "";

	if (chain->beyond && chain->beyond->kind == HOP_DEADLOCK) {
		title = "a deadlock";
	} else if (chain->beyond && chain->beyond->kind == HOP_NAME &&
		   !strcmp(chain->beyond->name, "itself")) {
		title = "a thread that holds the other end itself, as after a missing close()";
	} else if (chain->last_kind == WAIT_CPU) {
		title = "waiting for a CPU";
	} else if (chain->last_kind == WAIT_THROTTLED) {
		title = *last->place ? "throttled by cgroup " : "throttled by a cgroup";
		more = last->place;
	} else if (chain->last_kind == WAIT_DISK &&
		   (!chain->beyond || chain->beyond->link == LINK_WOKEN)) {
		title = "disk";
	} else if (chain->last_kind == WAIT_PEER &&
		   (!chain->beyond || chain->beyond->kind != HOP_NAME)) {
		title = "peer ";
		more = last->place;
	} else if (chain->last_kind == WAIT_HALTED && last == chain->stack->hops) {
		title = last->state == STATE_FROZEN ? "frozen by a cgroup" :
						      "stopped by a signal or a debugger";
	} else {
		return CAUSE_NONE;
	}
	return add_cause(causes, CAUSE_EXPLAINED, false, title, more);
}

/* Whether the link leads to a name that says more than the thread which has it. */
static bool ends_in_name(const struct chain *chain)
{
	const struct view_hop *beyond = chain->beyond;

	return beyond && beyond->kind == HOP_NAME && chain->last_kind != WAIT_TIMER &&
	       strcmp(beyond->name, "several processes") != 0 &&
	       (chain->last == chain->stack->hops || beyond->link != LINK_WOKEN);
}

static struct verdict judge_chain(struct judge *judge, const struct chain *chain)
{
	struct causes *causes = judge->causes;
	uint32_t threads = chain->last - chain->stack->hops + 1;
	struct verdict verdict = { CAUSE_NONE, threads + !!chain->beyond, threads };

	if (waits_for_work(judge, chain))
		verdict.cause = add_cause(causes, CAUSE_IDLE, false, "waiting for work", "");
	else if (threads == 1 && chain->last_kind == WAIT_TIMER)
		verdict.cause = add_cause(causes, CAUSE_ASLEEP, false, "asleep by choice", "");
	else
		verdict.cause = find_resource(causes, chain);
	if (verdict.cause != CAUSE_NONE)
		return verdict;
	verdict.actors += ends_in_name(chain);
	if (verdict.actors > 1)
		verdict.cause = add_cause(
			causes, CAUSE_EXPLAINED, true,
			causes_name(causes, chain->stack->hops[verdict.actors - 1].name), "");
	else
		verdict.cause = add_cause(causes, CAUSE_UNATTRIBUTED, false,
					  what_would_help(judge->view->session, chain), "");
	return verdict;
}

/* A pool's title is final only once it has had all its names. */
static void gather(struct judge *judge, const struct view_sample *sample)
{
	const struct view_stack *stack = &judge->view->stacks[sample->stack];
	struct chain *chain = &judge->chains[sample->stack];

	causes_name(judge->causes, judge->view->threads[sample->thread].label);
	if (!thread_states[stack->state].waits || !stack->hop_count)
		return;
	if (!chain->stack) {
		*chain = follow(judge, stack);
		for (uint32_t i = 1; i < stack->hop_count; i++)
			causes_name(judge->causes, stack->hops[i].name);
	}
	visit_site(judge, sample);
}

void causes_init(struct causes *causes, const struct view *view)
{
	AUTO_FREE struct chain *chains = xcalloc(view->stack_count, sizeof(*chains));
	AUTO_FREE struct site *sites = xcalloc(2 * view->stack_count, sizeof(*sites));
	struct judge judge = { .sites = sites, .causes = causes, .view = view, .chains = chains };

	*causes = (struct causes){ .view = view,
				   .verdicts =
					   xcalloc(view->stack_count, sizeof(*causes->verdicts)) };
	for (size_t i = 0; i < view->sample_count; i++)
		gather(&judge, &view->samples[i]);
	for (size_t i = 0; i < view->stack_count; i++) {
		causes->verdicts[i].cause = CAUSE_NONE;
		if (chains[i].stack)
			causes->verdicts[i] = judge_chain(&judge, &chains[i]);
		else if (thread_states[view->stacks[i].state].waits && view->grain)
			causes->verdicts[i].cause = add_cause(
				causes, CAUSE_UNATTRIBUTED, false,
				"their chains were merged to meet the page's budget; --format causes has them",
				"");
	}
	for (size_t i = 0; i < view->sample_count; i++) {
		uint32_t id = causes->verdicts[view->samples[i].stack].cause;

		if (id == CAUSE_NONE)
			continue;
		causes->list.items[id].ticks += view->samples[i].ticks;
		causes->ticks[causes->list.items[id].group] += view->samples[i].ticks;
	}
	intern_free(&judge.site_keys);
	map_free(&judge.first_tids);
}

void causes_deinit(struct causes *causes)
{
	free(causes->verdicts);
	vec_free(&causes->list);
	pools_free(&causes->pools);
	intern_free(&causes->keys);
}
