// SPDX-License-Identifier: GPL-2.0
#include "stream.h"

#include "wtcheck.h"

#define MAX_ID (1U << 24)
#define USER_END (1ULL << 56)
#define KERNEL_START 0xffff800000000000ULL
#define PADDED(size) (((size) + 7) & ~7UL)

#define REQUIRE(record, promise) ((promise) ? (void)0 : breach(record, #promise, __LINE__))

static __attribute__((noreturn)) void breach(const void *record, const char *promise, int line)
{
	const struct wts_record *head = record;
	const uint64_t *words = record;

	fprintf(stderr, "stream.c:%d: not true: %s\nrecord of type %u, flags %#x, size %u:", line,
		promise, head->type, head->flags, head->size);
	for (size_t i = 1; i < head->size / 8 && i < 12; i++)
		fprintf(stderr, " %#" PRIx64, words[i]);
	fputc('\n', stderr);
	_exit(1);
}

static bool all_zero(const char *from, const char *to)
{
	while (from < to && !*from)
		from++;
	return from == to;
}

/* Returns where the next field starts. */
static const char *skip_padded(const struct wts_record *head, const char *field, size_t size)
{
	REQUIRE(head, field + PADDED(size) <= (const char *)head + head->size);
	REQUIRE(head, all_zero(field + size, field + PADDED(size)));
	return field + PADDED(size);
}

static void check_last_text(const struct wts_record *head, const char *text)
{
	const char *start = (const char *)head, *end = start + head->size;

	REQUIRE(head,
		skip_padded(head, start, text - start + strnlen(text, end - text) + 1) == end);
}

static void *grow(void *array, size_t *count, size_t id, size_t size)
{
	if (id < *count)
		return array;
	array = reallocarray(array, 2 * id + 1, size);
	CHECK(array);
	memset((char *)array + *count * size, 0, (2 * id + 1 - *count) * size);
	*count = 2 * id + 1;
	return array;
}

/* The tick up to which a look at this one stands, or 0 if there can have been none. */
static uint64_t next_look(const struct stream *stream, uint64_t tick)
{
	size_t count = stream->counts[WTS_RECORD_GAP];

	while (count && stream->gaps[count - 1].tick > tick)
		count--;
	if (!count || stream->gaps[count - 1].next <= tick)
		return tick + 1;
	return stream->gaps[count - 1].tick == tick ? stream->gaps[count - 1].next : 0;
}

/* Every record about a thread starts like a mark. */
static struct stream_thread *visit_thread(struct stream *stream, const struct wts_mark *mark)
{
	uint64_t needed = mark->tick + (mark->head.type != WTS_RECORD_EXIT);
	struct stream_thread *thread;

	REQUIRE(mark, mark->thread && mark->thread < MAX_ID);
	stream->threads = grow(stream->threads, &stream->nr_threads, mark->thread, sizeof(*thread));
	thread = &stream->threads[mark->thread];
	REQUIRE(mark, thread->announced || mark->head.type == WTS_RECORD_THREAD);
	REQUIRE(mark, thread->holds != WTS_RECORD_EXIT);
	REQUIRE(mark, mark->tick >= thread->tick);
	REQUIRE(mark, mark->tick >= stream->settled);
	REQUIRE(mark, next_look(stream, mark->tick));
	thread->tick = mark->tick;
	stream->latest_tick = MAX(stream->latest_tick, mark->tick);
	if (needed > stream->ticks_needed)
		stream->ticks_needed = needed;
	return thread;
}

/* The record that held for the thread ends at this tick. */
static void close_span(struct stream *stream, struct stream_thread *thread,
		       const struct wts_record *head, uint64_t tick)
{
	/* A running thread's sample stands for one look, unless another CPU is slow to answer. */
	REQUIRE(head,
		!thread->running || stream->many_cpus || tick <= next_look(stream, thread->since));
	if (thread->holds == WTS_RECORD_LOST)
		stream->lost_ticks += tick - thread->since;
	thread->holds = head->type;
	thread->since = tick;
	thread->running = false;
}

static struct stream_space *find_space(struct stream *stream, const struct wts_record *head,
				       uint64_t id)
{
	struct stream_space *space;

	REQUIRE(head, id && id < MAX_ID);
	stream->spaces = grow(stream->spaces, &stream->nr_spaces, id, sizeof(*space));
	space = &stream->spaces[id];
	REQUIRE(head, space->announced == (head->type != WTS_RECORD_SPACE) && !space->ended);
	space->announced = true;
	return space;
}

static void check_ticks(struct stream *stream, const struct wts_record *head, uint64_t ticks)
{
	uint64_t elapsed_ns = now_ns() - stream->start.start_ns;

	REQUIRE(head, ticks <= elapsed_ns * stream->start.frequency / SECOND + 1);
	REQUIRE(head, !stream->start.max_ticks || ticks <= stream->start.max_ticks);
	stream->ticks = ticks;
}

static void check_tick(struct stream *stream, const void *record)
{
	const struct wts_tick *tick = record;

	REQUIRE(tick, tick->ticks >= stream->ticks && tick->settled <= tick->ticks);
	check_ticks(stream, record, tick->ticks);
	if (tick->settled > stream->settled)
		stream->settled = tick->settled;
}

static void check_gap(struct stream *stream, const void *record)
{
	const struct wts_gap *gap = record;
	size_t count = stream->counts[WTS_RECORD_GAP];

	REQUIRE(gap, (stream->start.flags & WTS_START_GAPS) && gap->next > gap->tick + 1);
	REQUIRE(gap, gap->tick >= stream->latest_tick && gap->tick + 1 >= stream->ticks);
	REQUIRE(gap, !count || gap->tick >= stream->gaps[count - 1].next);
	REQUIRE(gap, !stream->start.max_ticks || gap->next < stream->start.max_ticks);
	stream->gaps = grow(stream->gaps, &stream->nr_gaps, count, sizeof(*gap));
	stream->gaps[count] = *gap;
	stream->gap_ticks += gap->next - gap->tick - 1;
}

static void check_thread(struct stream *stream, const void *record)
{
	const struct wts_thread *news = record;
	struct stream_thread *thread = visit_thread(stream, record);
	const char *comm = news->comm;

	REQUIRE(news, news->pid && news->tid && (!thread->announced || news->pid == thread->pid));
	REQUIRE(news, all_zero(comm + strnlen(comm, WTS_COMM_SIZE), comm + WTS_COMM_SIZE));
	if (news->head.flags & WTS_THREAD_OUTSIDE) {
		REQUIRE(news, stream->start.flags & WTS_START_OUTSIDE);
		stream->outsiders += !thread->announced;
	}
	thread->announced = true;
	thread->pid = news->pid;
	thread->tid = news->tid;
}

static const char *check_kernel_frames(const struct stream *stream, const struct wts_sample *sample)
{
	const uint32_t *ids = (const void *)(sample + 1);
	const char *end =
		skip_padded(&sample->head, (const char *)ids, sample->nr_kernel * sizeof(*ids));

	REQUIRE(sample, sample->nr_kernel <= WTS_MAX_KERNEL_FRAMES);
	REQUIRE(sample, !sample->nr_kernel || !(stream->start.flags & WTS_START_NO_KERNEL));
	for (unsigned int i = 0; i < sample->nr_kernel; i++)
		REQUIRE(sample, ids[i] < stream->nr_ksyms);
	return end;
}

static const char *check_objects(const struct stream *stream, const struct wts_sample *sample,
				 const char *at)
{
	const char *end = at + sample->object_size;
	int left = stream->start.flags & WTS_START_CHAINS ? 1 + WTS_MAX_POLLED : 1;

	skip_padded(&sample->head, at, sample->object_size);
	while (at < end) {
		const struct wts_object *object = (const void *)at;
		size_t size;

		REQUIRE(sample, left-- && object->text < end);
		size = sizeof(*object) + strnlen(object->text, end - object->text) + 1;
		REQUIRE(sample, at + size == end || at + PADDED(size) < end);
		REQUIRE(sample,
			object->kind >= WTS_OBJECT_FILE && object->kind <= WTS_OBJECT_ANONYMOUS);
		REQUIRE(sample, object->id < KERNEL_START);
		at = skip_padded(&sample->head, at, size);
	}
	return at;
}

void stream_add_pattern(struct stream *stream, struct wts_teach *request)
{
	request->id = ++stream->last_pattern;
	request->unmaps = stream->spaces[request->space].unmaps;
	stream->patterns =
		grow(stream->patterns, &stream->nr_patterns, request->id, sizeof(*request));
	stream->patterns[request->id] = *request;
}

static const char *check_pattern(struct stream *stream, const struct wts_sample *sample,
				 const char *at)
{
	const uint64_t *id = (const void *)at;
	const struct wts_teach *pattern;
	const char *end;

	if (!(sample->head.flags & WTS_SAMPLE_PATTERN))
		return at;
	end = skip_padded(&sample->head, at, sizeof(*id));
	REQUIRE(sample, *id && *id <= stream->last_pattern);
	pattern = &stream->patterns[*id];
	REQUIRE(sample, sample->space == pattern->space);
	REQUIRE(sample, stream->spaces[sample->space].unmaps == pattern->unmaps);
	REQUIRE(sample, sample->registers[PC_REGISTER] >= pattern->first_ip);
	REQUIRE(sample, sample->registers[PC_REGISTER] <= pattern->last_ip);
	REQUIRE(sample, !sample->stack_size || (stream->start.flags & WTS_START_CHECK));
	stream->recognised[sample->state == WTS_RUNNING]++;
	return end;
}

static const char *check_stack(const struct wts_sample *sample, const struct wts_stack *stack,
			       const char *bytes)
{
	const char *bitmap = skip_padded(&sample->head, bytes, stack->size), *end;
	size_t skew = stack->base % WTS_PAGE_SIZE;
	size_t pages = (skew + stack->size + WTS_PAGE_SIZE - 1) / WTS_PAGE_SIZE;

	REQUIRE(sample, !stack->size || stack->base < USER_END);
	if (!(stack->flags & WTS_SAMPLE_HOLES))
		return bitmap;
	end = skip_padded(&sample->head, bitmap, PADDED((pages + 7) / 8));
	for (size_t page = 0; page < pages; page++) {
		size_t from = page ? page * WTS_PAGE_SIZE - skew : 0;
		size_t to = MIN((page + 1) * WTS_PAGE_SIZE - skew, stack->size);

		if (bitmap[page / 8] & 1 << page % 8)
			REQUIRE(sample, all_zero(bytes + from, bytes + to));
	}
	return end;
}

static const char *check_sequel(const struct stream *stream, const struct wts_sample *sample,
				const char *at)
{
	const struct wts_sequel *sequel = (const void *)at;
	uint64_t total = sample->stack_size;

	if (!(sample->head.flags & WTS_SAMPLE_SEQUEL))
		return at;
	at = skip_padded(&sample->head, at, sizeof(*sequel));
	REQUIRE(sample, stream->start.flags & WTS_START_SEQUEL);
	REQUIRE(sample, sequel->nr_returns <= WTS_MAX_RETURNS &&
				sequel->nr_stacks <= WTS_MAX_SEQUEL_STACKS);
	for (size_t i = 0; i < sequel->nr_returns; i++) {
		const struct wts_return *probed = (const void *)at;

		at = skip_padded(&sample->head, at, sizeof(*probed));
		REQUIRE(sample, probed->slot < USER_END && probed->address < USER_END);
	}
	for (size_t i = 0; i < sequel->nr_stacks; i++) {
		const struct wts_stack *stack = (const void *)at;

		at = check_stack(sample, stack, skip_padded(&sample->head, at, sizeof(*stack)));
		total += stack->size;
	}
	REQUIRE(sample,
		total <= stream->start.stack_size && at == (const char *)sequel + sequel->size);
	return at;
}

static const char *check_copied(struct stream *stream, const struct wts_sample *sample,
				const char *at)
{
	const uint64_t *count = (const void *)at;

	if (!(sample->head.flags & WTS_SAMPLE_COPIED))
		return at;
	at = skip_padded(&sample->head, at, sizeof(*count));
	REQUIRE(sample, sample->space && *count && *count <= WTS_MAX_COPIED_WORDS);
	at = skip_padded(&sample->head, at, *count * sizeof(*count));
	stream->copied = realloc(stream->copied, *count * sizeof(*count));
	CHECK(stream->copied);
	memcpy(stream->copied, count + 1, *count * sizeof(*count));
	stream->nr_copied = *count;
	stream->samples_copied++;
	return at;
}

static void check_sample(struct stream *stream, const void *record)
{
	const struct wts_sample *sample = record;
	struct wts_stack own = { sample->stack_base, sample->stack_size, sample->head.flags };
	struct stream_thread *thread = visit_thread(stream, record);

	stream->stack = check_pattern(
		stream, sample, check_objects(stream, sample, check_kernel_frames(stream, sample)));
	stream->stack = check_copied(stream, sample, stream->stack);
	REQUIRE(sample, check_sequel(stream, sample, check_stack(sample, &own, stream->stack)) ==
				(const char *)record + sample->head.size);
	REQUIRE(sample, sample->state <= WTS_STOPPED && sample->syscall >= -1);
	REQUIRE(sample, sample->stack_size <= stream->start.stack_size);
	REQUIRE(sample, !sample->object_size || (stream->start.flags & WTS_START_OBJECTS));
	REQUIRE(sample, !sample->holder || (stream->start.flags & WTS_START_LOCKS));
	REQUIRE(sample, sample->holder < MAX_ID && sample->switches >= thread->switches);
	if (sample->head.flags & WTS_SAMPLE_SAME_WAIT)
		REQUIRE(sample, thread->holds && sample->switches == thread->switches);
	if (sample->head.flags & WTS_SAMPLE_USER) {
		find_space(stream, record, sample->space);
		/* The program chooses the other registers, so any value can be its own. */
		REQUIRE(sample, sample->registers[PC_REGISTER] < USER_END);
	} else {
		REQUIRE(sample, !sample->space && !sample->stack_base && !sample->stack_size);
		REQUIRE(sample,
			all_zero((const char *)sample->registers, (const char *)(sample + 1)));
	}
	close_span(stream, thread, record, sample->tick);
	thread->running = sample->state == WTS_RUNNING;
	thread->switches = sample->switches;
	stream->states[sample->state]++;
	stream->stack_bytes += sample->stack_size;
}

static void check_state(struct stream *stream, const void *record)
{
	const struct wts_state *state = record;
	struct stream_thread *thread = visit_thread(stream, record);

	REQUIRE(state, thread->holds == WTS_RECORD_SAMPLE && !thread->running);
	REQUIRE(state, state->state > WTS_RUNNING && state->state <= WTS_STOPPED);
	REQUIRE(state, state->holder < MAX_ID && !state->reserved);
	stream->states[state->state]++;
}

static void check_link(struct stream *stream, const void *record)
{
	const struct wts_link *link = record;
	struct stream_thread *thread = visit_thread(stream, record);
	bool has_others = link->kind > WTS_LINK_FROZEN;

	REQUIRE(link, thread->holds == WTS_RECORD_SAMPLE && !thread->running);
	REQUIRE(link, stream->start.flags & (has_others ? WTS_START_CHAINS : WTS_START_STATES));
	REQUIRE(link, link->kind <= WTS_LINK_JOIN && !!link->count == has_others);
	REQUIRE(link, link->count <= WTS_MAX_OTHERS && link->end < KERNEL_START);
	REQUIRE(link, link->head.size == sizeof(*link) + link->count * sizeof(*link->others));
	for (uint32_t i = 0; i < link->count; i++)
		REQUIRE(link, link->others[i] && link->others[i] < MAX_ID);
	stream->link_kinds |= 1U << link->kind;
}

static void check_wake(struct stream *stream, const void *record)
{
	const struct wts_wake *wake = record;
	const char *comm = wake->comm;
	const struct stream_thread *thread;

	REQUIRE(wake,
		(stream->start.flags & WTS_START_WAKERS) && wake->thread < stream->nr_threads);
	thread = &stream->threads[wake->thread];
	REQUIRE(wake, thread->holds && thread->holds != WTS_RECORD_EXIT);
	REQUIRE(wake, wake->tick <= thread->tick && wake->switches <= thread->switches);
	REQUIRE(wake,
		wake->source <= WTS_WAKE_INTERRUPT && !wake->reserved && wake->waker < MAX_ID);
	REQUIRE(wake, wake->source == WTS_WAKE_THREAD || (!wake->waker && !*comm));
	REQUIRE(wake, all_zero(comm + strnlen(comm, WTS_COMM_SIZE), comm + WTS_COMM_SIZE));
}

static void check_mark(struct stream *stream, const void *record)
{
	const struct wts_mark *mark = record;

	close_span(stream, visit_thread(stream, mark), record, mark->tick);
}

static void check_space(struct stream *stream, const void *record)
{
	const struct wts_space *news = record;

	find_space(stream, record, news->space);
	REQUIRE(news, news->root < MAX_ID && news->pid && !news->reserved);
}

static void check_space_exit(struct stream *stream, const void *record)
{
	const struct wts_space_exit *news = record;
	struct stream_space *space = find_space(stream, record, news->space);

	free(space->maps);
	*space = (struct stream_space){ .announced = true, .ended = true };
}

static void check_map(struct stream *stream, const void *record)
{
	const struct wts_map *map = record;
	struct stream_space *space = find_space(stream, record, map->space);

	check_last_text(record, map->path);
	REQUIRE(map, map->start < map->end && map->end <= USER_END && map->file < MAX_ID);
	REQUIRE(map, (map->start | map->end | map->offset) % WTS_PAGE_SIZE == 0);
	REQUIRE(map, !(map->head.flags & WTS_MAP_VDSO) || (!map->file && !map->path[0]));
	for (size_t i = 0; i < space->count; i++)
		REQUIRE(map, map->end <= space->maps[i].start || map->start >= space->maps[i].end);
	space->maps = reallocarray(space->maps, space->count + 1, sizeof(*space->maps));
	CHECK(space->maps);
	space->maps[space->count++] = (struct wts_unmap){ .start = map->start, .end = map->end };
}

static void check_unmap(struct stream *stream, const void *record)
{
	const struct wts_unmap *unmap = record;
	struct stream_space *space = find_space(stream, record, unmap->space);
	size_t i = 0;

	while (i < space->count && space->maps[i].start != unmap->start)
		i++;
	REQUIRE(unmap, i < space->count && space->maps[i].end == unmap->end);
	space->maps[i] = space->maps[--space->count];
	space->unmaps++;
}

static void check_ksym(struct stream *stream, const void *record)
{
	const struct wts_ksym *ksym = record;

	check_last_text(record, ksym->name);
	if (ksym->head.flags & WTS_KSYM_RESET)
		stream->nr_ksyms = 0;
	REQUIRE(ksym, ksym->id == stream->nr_ksyms && ksym->id < WTS_MAX_KSYMS);
	REQUIRE(ksym, !strstr(ksym->name, "0x") && !strstr(ksym->name, "ffffff"));
	stream->nr_ksyms++;
}

static void check_end(struct stream *stream, const void *record)
{
	const struct wts_end *end = record;
	const struct wts_start *start = &stream->start;

	REQUIRE(end, end->reason <= WTS_END_TARGET_GONE && !end->reserved);
	REQUIRE(end, end->ticks >= stream->ticks_needed && end->ticks >= stream->ticks);
	if (end->reason == WTS_END_TICKS)
		REQUIRE(end, end->ticks == (start->flags & WTS_START_ONCE ? 1 : start->max_ticks));
	if (end->reason == WTS_END_TARGET_GONE)
		REQUIRE(end, !(start->flags & (WTS_START_ALL | WTS_START_CGROUP)));
	check_ticks(stream, record, end->ticks);
	for (size_t id = 0; id < stream->nr_threads; id++)
		close_span(stream, &stream->threads[id], record, end->ticks);
	stream->end_reason = end->reason;
	/* A capture that is stopped in a gap ends where that began. */
	if (stream->counts[WTS_RECORD_GAP]) {
		const struct wts_gap *last = &stream->gaps[stream->counts[WTS_RECORD_GAP] - 1];

		REQUIRE(end, end->ticks > last->tick);
		stream->gap_ticks -= last->next - MIN(last->next, end->ticks);
	}
}

static const struct {
	void (*check)(struct stream *stream, const void *record);
	size_t size;
	uint16_t flags;
	bool has_tail;
} types[] = {
	[WTS_RECORD_TICK] = { check_tick, sizeof(struct wts_tick), 0, false },
	[WTS_RECORD_THREAD] = { check_thread, sizeof(struct wts_thread),
				WTS_THREAD_KERNEL | WTS_THREAD_OUTSIDE, false },
	[WTS_RECORD_SAMPLE] = { check_sample, sizeof(struct wts_sample),
				(2 * WTS_SAMPLE_PATTERN - 1) | WTS_SAMPLE_COPIED |
					WTS_SAMPLE_SEQUEL,
				true },
	[WTS_RECORD_STATE] = { check_state, sizeof(struct wts_state), 0, false },
	[WTS_RECORD_LOST] = { check_mark, sizeof(struct wts_mark), 0, false },
	[WTS_RECORD_EXIT] = { check_mark, sizeof(struct wts_mark), 0, false },
	[WTS_RECORD_SPACE] = { check_space, sizeof(struct wts_space), 0, false },
	[WTS_RECORD_SPACE_EXIT] = { check_space_exit, sizeof(struct wts_space_exit), 0, false },
	[WTS_RECORD_MAP] = { check_map, sizeof(struct wts_map), WTS_MAP_VDSO | WTS_MAP_DELETED,
			     true },
	[WTS_RECORD_UNMAP] = { check_unmap, sizeof(struct wts_unmap), 0, false },
	[WTS_RECORD_KSYM] = { check_ksym, sizeof(struct wts_ksym), WTS_KSYM_RESET, true },
	[WTS_RECORD_END] = { check_end, sizeof(struct wts_end), 0, false },
	[WTS_RECORD_GAP] = { check_gap, sizeof(struct wts_gap), 0, false },
	[WTS_RECORD_LINK] = { check_link, sizeof(struct wts_link), 2 * WTS_LINK_WRITES - 1, true },
	[WTS_RECORD_WAKE] = { check_wake, sizeof(struct wts_wake), 0, false },
};

void stream_check(struct stream *stream, const struct wts_record *record, uint64_t available)
{
	uint16_t type = record->type;

	REQUIRE(record, !stream_ended(stream));
	REQUIRE(record, type && type < ARRAY_SIZE(types));
	REQUIRE(record, record->size % 8 == 0 && record->size <= available);
	REQUIRE(record, record->size >= types[type].size);
	REQUIRE(record, record->size == types[type].size || types[type].has_tail);
	REQUIRE(record, !(record->flags & ~types[type].flags));
	types[type].check(stream, record);
	stream->counts[type]++;
}

void stream_check_stats(const struct stream *stream, const struct wts_stats *stats)
{
	EQUAL(stats->ticks, stream->ticks);
	CHECK(stats->ticks_skipped <= stats->ticks);
	EQUAL(stats->ticks_in_gaps, stream->gap_ticks);
	CHECK(stats->ticks_in_gaps + stats->ticks_late <= stats->ticks_skipped);
	CHECK(!stats->samples_merged || (stream->start.flags & WTS_START_MERGE));
	CHECK(!stats->kernel_checked || (stream->start.flags & WTS_START_CHECK));
	EQUAL(stats->kernel_differed, 0);
	EQUAL(stats->samples, stream->counts[WTS_RECORD_SAMPLE]);
	EQUAL(stats->stack_bytes, stream->stack_bytes);
	EQUAL(stats->lost_ring + stats->lost_torn + stats->lost_budget, stream->lost_ticks);
}

void stream_deinit(struct stream *stream)
{
	for (size_t id = 0; id < stream->nr_spaces; id++)
		free(stream->spaces[id].maps);
	free(stream->spaces);
	free(stream->threads);
	free(stream->patterns);
	free(stream->gaps);
	free(stream->copied);
}
