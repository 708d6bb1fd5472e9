// SPDX-License-Identifier: GPL-2.0
#include "runtimes/hotspot/locks.h"

#include <sys/param.h>

#include "base/memory.h"

/* Between where a sample's innermost Java frame ends, and where the JVM says that it does. */
#define SAME_PLACE_BYTES 32

/*
 * Only memory tells who holds a java.util.concurrent lock, so it is read often while one is busy.
 */
#define HURRIED_PASSES 50
#define MAX_THREADS_TO_HURRY 512

/* What a sample shows. */
struct claims {
	bool waits, enters_monitor;
	uint64_t switches;
	uint64_t wanted;
	size_t held_count;
	uint64_t *held; /* owned */
};

struct lock_thread {
	uint64_t key;

	/* As of its newest sample, which can be later than locks.settled. */
	uint64_t tick, java_sp, java_pc, operand_bytes, acquirer;
	bool waits, is_on_cpu, has_claims, has_left;
	uint64_t here_since; /* the first tick of its samples with this sp and pc */
	struct landmarks landmarks;

	/* Since memory was last read. */
	uint64_t moved_at; /* the tick of its first sample, plus 1; or 0 */
	bool may_have_released; /* one of its waiters has run, as one does after a release */

	/* What that reading gave. */
	uint64_t seen; /* the holder, or 0 */
	uint64_t seen_place; /* here_since at the time */
	bool is_named; /* there is a READ change for it */

	/* As of the change being replayed. */
	struct claims claims;
	uint64_t place; /* its here_since */
	uint64_t read, told;
	bool is_involved;
};

struct lock_change {
	uint64_t tick;
	uint64_t sequence;
	uint64_t key;
	enum {
		SAMPLED,
		SAMPLED_ELSEWHERE,
		READ,
		EXITED
	} kind;
	struct claims claims;
	uint64_t holder, place; /* READ */
};

void locks_deinit(struct locks *locks)
{
	vec_for_each(change, &locks->changes)
		free(change->claims.held);
	map_for_each(entry, &locks->threads) {
		free(((struct lock_thread *)entry->pointer)->claims.held);
		free(entry->pointer);
	}
	map_free(&locks->threads);
	vec_free(&locks->changes);
	vec_free(&locks->involved);
	vec_free(&locks->owners.threads);
}

static void add_change(struct locks *locks, struct lock_change change)
{
	change.tick = MAX(change.tick, locks->settled);
	change.sequence = locks->sequence++;
	vec_push(&locks->changes, change);
}

static struct lock_thread *get_thread(struct locks *locks, uint64_t key)
{
	struct map_entry *entry = map_insert(&locks->threads, key);

	if (!entry->pointer)
		entry->pointer =
			xmemdup(&(struct lock_thread){ .key = key }, sizeof(struct lock_thread));
	return entry->pointer;
}

void locks_sample(struct locks *locks, const struct runtime_sample *sample,
		  const struct lock_evidence *evidence)
{
	struct lock_thread *thread = get_thread(locks, sample->thread);
	struct lock_change change = { .tick = MAX(sample->tick, thread->tick), .key = thread->key };
	struct claims *claims = &change.claims;

	change.tick = MAX(change.tick, locks->settled);
	if (thread->has_left)
		return;
	claims->waits = evidence->is_entering || evidence->acquirer;
	claims->enters_monitor = evidence->is_entering;
	claims->switches = sample->switches;
	claims->wanted = evidence->wanted;
	claims->held_count = evidence->held.count;
	if (claims->held_count)
		claims->held = xmemdup(evidence->held.items, claims->held_count * sizeof(uint64_t));
	if (thread->java_sp != evidence->java_sp || thread->java_pc != evidence->java_pc ||
	    thread->waits != claims->waits) {
		change.kind = SAMPLED_ELSEWHERE;
		thread->here_since = change.tick;
	}
	if (claims->waits || claims->held_count || thread->has_claims)
		add_change(locks, change);
	thread->tick = change.tick;
	thread->moved_at = thread->moved_at ?: change.tick + 1;
	thread->java_sp = evidence->java_sp;
	thread->java_pc = evidence->java_pc;
	thread->operand_bytes = evidence->operand_bytes;
	thread->acquirer = evidence->is_entering ? 0 : evidence->acquirer;
	thread->landmarks = evidence->landmarks;
	thread->waits = claims->waits;
	thread->has_claims = claims->waits || claims->held_count;
	thread->is_on_cpu = sample->state <= WTS_RUNNABLE;
}

void locks_exit(struct locks *locks, uint64_t key, uint64_t tick)
{
	struct lock_thread *thread = map_pointer(&locks->threads, key);

	if (!thread || thread->has_left)
		return;
	thread->has_left = true;
	thread->waits = false;
	thread->java_sp = 0;
	thread->moved_at = thread->moved_at ?: tick + 1;
	add_change(locks, (struct lock_change){
				  .tick = MAX(tick, thread->tick), .key = key, .kind = EXITED });
}

/* The interpreter notes where its operands end, which on arm64 is not where its frame does. */
static bool is_as_deep(const struct lock_thread *thread, const struct java_thread *now)
{
	uint64_t lowest = thread->java_sp - SAME_PLACE_BYTES;

	return now && now->java_sp - lowest <=
			      SAME_PLACE_BYTES + MAX(SAME_PLACE_BYTES, thread->operand_bytes);
}

/* Whether it is still in the calls that its sample shows, and so has the locks that it had then. */
static bool is_still_there(struct locks *locks, struct vm *vm, const struct lock_thread *thread)
{
	const struct landmarks *marks = &thread->landmarks;
	struct wts_range ranges[MAX_LANDMARKS];
	uint64_t words[MAX_LANDMARKS], digest = 0;

	if (!is_as_deep(thread, owners_thread_at(&locks->owners, thread->java_sp)))
		return false;
	for (size_t i = 0; i < marks->count; i++)
		ranges[i] = (struct wts_range){ .address = marks->addresses[i], .size = WORD_SIZE };
	runtime_read_ranges(vm->reader.process, ranges, marks->count, words);
	for (size_t i = 0; i < marks->count; i++)
		digest = landmarks_mix(digest, words[i]);
	return digest == marks->digest;
}

static struct lock_thread *read_holder(struct locks *locks, struct vm *vm,
				       const struct lock_thread *waiter)
{
	struct owners *owners = &locks->owners;
	const struct java_thread *now = owners_thread_at(owners, waiter->java_sp), *owner;

	if (!waiter->waits || !is_as_deep(waiter, now))
		return NULL;
	owner = waiter->acquirer ? owners_of_lock(owners, vm, now, waiter->acquirer) :
				   owners_of_monitor(owners, vm, now);
	return owner && owner->user != waiter ? owner->user : NULL;
}

static void add_reading(struct locks *locks, struct lock_thread *waiter, uint64_t tick,
			uint64_t holder)
{
	add_change(locks, (struct lock_change){ .tick = MAX(tick, waiter->seen_place),
						.key = waiter->key,
						.kind = READ,
						.holder = holder,
						.place = waiter->seen_place });
	waiter->is_named = holder;
}

/* Whether @holder, which memory has just named, already held the lock at its sample. */
static bool held_it_then(struct locks *locks, struct vm *vm, const struct lock_thread *waiter,
			 const struct lock_thread *holder, bool is_last)
{
	bool is_one_look =
		is_last && !holder->tick; /* as with --once: there is no second reading */

	if (holder->is_on_cpu && !is_one_look)
		return false;
	/* It may come back to the same place again and again, so let its samples decide. */
	if (!waiter->acquirer && holder->moved_at && holder->tick && !holder->has_claims)
		return false;
	locks->owners.last_lock = 0;
	return (holder->is_on_cpu || is_still_there(locks, vm, holder)) &&
	       is_still_there(locks, vm, waiter) && read_holder(locks, vm, waiter) == holder;
}

/*
 * A reading comes after the samples, so alone it proves nothing about them. It counts if the holder
 * has not moved since its sample, or from the reading before if the lock cannot have been released.
 */
static void follow_holder(struct locks *locks, struct vm *vm, struct lock_thread *waiter,
			  bool is_last)
{
	const struct lock_thread *former = map_pointer(&locks->threads, waiter->seen);
	bool stays = former && waiter->seen_place == waiter->here_since;
	const struct lock_thread *holder;

	if (stays && waiter->is_named && !former->moved_at)
		return;
	holder = read_holder(locks, vm, waiter);
	stays &= holder && holder == former && !(holder->moved_at && holder->may_have_released);
	if (waiter->is_named && !stays && (!former || former->moved_at))
		add_reading(locks, waiter, former ? former->moved_at - 1 : 0, 0);
	waiter->is_named &= stays;
	waiter->seen = holder ? holder->key : 0;
	waiter->seen_place = waiter->here_since;
	if (!holder || waiter->is_named)
		return;
	/* Its sample from before the first reading may show it still in line for the lock. */
	if (stays && holder->moved_at)
		add_reading(locks, waiter, holder->moved_at - 1, holder->key);
	else if ((stays && !holder->waits) || held_it_then(locks, vm, waiter, holder, is_last))
		add_reading(locks, waiter, holder->tick, holder->key);
}

#define for_each_thread(thread, locks)         \
	map_for_each(entry, &(locks)->threads) \
		for (struct lock_thread * (thread) = entry->pointer; (thread); (thread) = NULL)

static void read_holders(struct locks *locks, struct vm *vm, bool is_last)
{
	bool must_read = false;

	for_each_thread(thread, locks)
	{
		struct lock_thread *holder = map_pointer(&locks->threads, thread->seen);

		if (holder && thread->moved_at)
			holder->may_have_released = true;
		must_read |= thread->waits &&
			     (!thread->is_named || thread->moved_at || !holder || holder->moved_at);
	}
	locks->owners.threads.count = 0;
	if (must_read)
		owners_list(&locks->owners, vm);
	for_each_thread(thread, locks)
	{
		struct java_thread *now = owners_thread_at(&locks->owners, thread->java_sp);

		if (now)
			now->user = thread;
	}
	for_each_thread(thread, locks) follow_holder(locks, vm, thread, is_last);
	for_each_thread(thread, locks)
	{
		if (thread->acquirer && thread->moved_at && thread->seen &&
		    locks->threads.count <= MAX_THREADS_TO_HURRY)
			locks->hurried_passes = HURRIED_PASSES;
		thread->moved_at = thread->may_have_released = 0;
	}
	if (locks->hurried_passes) {
		locks->hurried_passes--;
		runtime_hurry(vm->reader.process);
	}
}

static void apply(struct locks *locks, const struct lock_change *change)
{
	struct lock_thread *thread = map_pointer(&locks->threads, change->key);

	/* A reading takes the holder's tick, by which the waiter may turn out to have moved on. */
	if (change->kind == READ) {
		if (thread && thread->place == change->place)
			thread->read = change->holder;
		return;
	}
	free(thread->claims.held);
	thread->claims = change->claims;
	thread->told = 0; /* a sample comes with no holder */
	if (change->kind != SAMPLED) {
		thread->read = 0;
		thread->place = change->tick;
	}
	if (!thread->is_involved && (thread->claims.waits || thread->claims.held_count)) {
		thread->is_involved = true;
		vec_push(&locks->involved, thread);
	}
}

/* For each object, the one thread whose sample holds it; 0 if several seem to. */
static void list_holders(struct locks *locks, struct map *holders)
{
	size_t kept = 0;

	vec_for_each(item, &locks->involved) {
		struct lock_thread *thread = *item;

		for (size_t i = 0; i < thread->claims.held_count; i++) {
			const struct map_entry *known = map_find(holders, thread->claims.held[i]);
			bool is_sole = !known || known->value == thread->key;

			map_insert(holders, thread->claims.held[i])->value =
				is_sole ? thread->key : 0;
		}
		thread->is_involved = thread->claims.waits || thread->claims.held_count;
		if (thread->is_involved)
			locks->involved.items[kept++] = thread;
	}
	locks->involved.count = kept;
}

/* Memory is read after the samples, and so can name a thread that has only just got the lock. */
static bool is_in_line_too(const struct claims *named, const struct claims *waiter)
{
	return named->waits && ((waiter->enters_monitor && !named->held_count) ||
				(waiter->wanted && waiter->wanted == named->wanted));
}

/* An object's old address can be given to another, so memory wins unless its holder has no lock. */
static uint64_t choose_holder(const struct locks *locks, const struct map *holders,
			      const struct lock_thread *waiter)
{
	const struct map_entry *sampled = map_find(holders, waiter->claims.wanted);
	const struct lock_thread *read = map_pointer(&locks->threads, waiter->read);

	if (sampled && sampled->value && sampled->value != waiter->key &&
	    !(read && read->claims.held_count))
		return sampled->value;
	return read && !is_in_line_too(&read->claims, &waiter->claims) ? read->key : 0;
}

static void tell_holders(struct locks *locks, struct runtime_process *process, uint64_t tick)
{
	struct map holders = {};

	list_holders(locks, &holders);
	vec_for_each(item, &locks->involved) {
		struct lock_thread *thread = *item;
		uint64_t holder = thread->claims.waits ? choose_holder(locks, &holders, thread) : 0;

		if (holder != thread->told)
			runtime_set_holder(process, tick, thread->key, thread->claims.switches,
					   holder);
		thread->told = holder;
	}
	map_free(&holders);
}

static int compare_changes(const void *a, const void *b)
{
	const struct lock_change *x = a, *y = b;

	return COMPARE(x->tick, y->tick) ?: COMPARE(x->sequence, y->sequence);
}

void locks_settle(struct locks *locks, struct vm *vm, uint64_t settled)
{
	struct lock_change *changes;
	size_t done = 0, count;

	read_holders(locks, vm, settled == UINT64_MAX);
	vec_sort(&locks->changes, compare_changes);
	changes = locks->changes.items;
	count = locks->changes.count;
	for (; done < count && changes[done].tick < settled; done++) {
		apply(locks, &changes[done]);
		if (done + 1 == count || changes[done + 1].tick != changes[done].tick)
			tell_holders(locks, vm->reader.process, changes[done].tick);
	}
	for (size_t i = 0; i < done; i++) {
		if (changes[i].kind == EXITED) {
			free(map_pointer(&locks->threads, changes[i].key));
			map_remove(&locks->threads, changes[i].key);
		}
	}
	if (done)
		memmove(changes, changes + done, (count - done) * sizeof(*changes));
	locks->changes.count -= done;
	locks->settled = MAX(locks->settled, settled);
}
