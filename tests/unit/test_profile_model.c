// SPDX-License-Identifier: GPL-2.0
/* Random runs through the real outputs, against a model that looks at every tick. */
#include "base/intern.h"
#include "support/story.h"
#include "support/unit.h"

#define SEEDS 150

/* The options, in a form that the model can apply without the code under test. */
struct question {
	struct view_options view;
	bool only_blocked; /* --state sleeping,uninterruptible */
	bool only_workers; /* --thread 'work*' */
	bool only_futex; /* --syscall futex */
	bool only_parse; /* --match parse */
	bool never_peek; /* --exclude peek */
	size_t shortest_wait; /* in ticks */
};

struct counts {
	struct intern lines;
	VEC(long) values;
};

static struct story story;

static void invent(uint64_t seed)
{
	story_invent(&story, seed);
	if (seed % 3)
		story_add_chains(&story, seed);
}

static bool in_target(const struct moment *moment)
{
	return moment->live && !moment->outside;
}

static bool maybe_filter(struct question *question, uint64_t *seed, enum filter_kind kind,
			 const char *value)
{
	struct error err;

	if (story_random(seed, 4))
		return false;
	assert_int_equal(filter_add(&question->view.filter, kind, value, &err), 0);
	return true;
}

static struct question ask(uint64_t seed)
{
	struct question q = {};

	q.view.per_thread = story_random(&seed, 2);
	q.view.lines = story_random(&seed, 2);
	q.view.no_inline = story_random(&seed, 2);
	q.view.no_kernel = story_random(&seed, 2);
	q.view.blame = story_random(&seed, 2);
	q.only_blocked = maybe_filter(&q, &seed, FILTER_STATE, "Sleeping, uninterruptible");
	q.only_workers = maybe_filter(&q, &seed, FILTER_THREAD, "work*");
	q.only_futex = maybe_filter(&q, &seed, FILTER_SYSCALL, "futex");
	q.only_parse = maybe_filter(&q, &seed, FILTER_MATCH, "^pars");
	q.never_peek = maybe_filter(&q, &seed, FILTER_EXCLUDE, "peek");
	q.shortest_wait = maybe_filter(&q, &seed, FILTER_SLOWER_THAN, "45ms") ? 5 : 0;
	return q;
}

static void count(struct counts *counts, const char *line, long value)
{
	uint32_t id = intern_string(&counts->lines, line);

	if (id == counts->values.count)
		vec_push(&counts->values, 0);
	counts->values.items[id] += value;
}

static void assert_balanced(struct counts *counts, uint64_t seed)
{
	for (uint32_t id = 0; id < counts->values.count; id++)
		if (counts->values.items[id])
			fail_msg("seed %d: off by %ld: %s", (int)seed, counts->values.items[id],
				 (const char *)intern_data(&counts->lines, id));
	intern_free(&counts->lines);
	vec_free(&counts->values);
}

static bool same_wait(const struct moment *a, const struct moment *b)
{
	return in_target(a) && in_target(b) && a->change.state == b->change.state &&
	       a->change.switches == b->change.switches;
}

/* The length of the wait that a thread is in at @tick, or 0. */
static size_t find_wait(size_t tick, size_t index, size_t *start)
{
	const struct moment *moment = &story.at[tick][index];
	size_t end = tick;

	*start = tick;
	if (moment->change.state == STATE_RUNNING || moment->change.state == STATE_LOST)
		return 0;
	while (*start && same_wait(moment, &story.at[*start - 1][index]))
		--*start;
	while (end < STORY_TICKS && same_wait(moment, &story.at[end][index]))
		end++;
	return end - *start;
}

static void model_name(const struct question *q, size_t tick, size_t index, FILE *out)
{
	fputs(story.at[tick][index].name, out);
	if (q->view.per_thread)
		fprintf(out, "-%d/%zu", STORY_PID, STORY_PID + index);
}

static void model_frames(const struct question *q, const struct moment *moment, FILE *out,
			 bool *has_parse, bool *has_peek)
{
	static const char *const marks[] = { "", ";[truncated]", ";[incomplete]", ";[lost]" };

	fputs(marks[moment->change.mark], out);
	for (size_t i = 0; i < moment->depth; i++) {
		const struct feed_frame *frame = moment->frames[i];

		*has_parse |= strcmp(frame->name, "parse") == 0;
		*has_peek |= strcmp(frame->name, "peek") == 0;
		if ((q->view.no_inline && frame->flags == FRAME_INLINED) ||
		    (q->view.no_kernel && frame->flags == FRAME_KERNEL))
			continue;
		fprintf(out, ";%s%s", frame->name, frame->flags == FRAME_KERNEL ? "_[k]" : "");
		if (q->view.lines && frame->file)
			fprintf(out, " (%s:%u)", basename(frame->file), frame->line);
	}
	if (moment->change.state != STATE_RUNNING && moment->change.state != STATE_LOST)
		fprintf(out, ";[%s]", state_name(moment->change.state));
}

/* Of a thread that is on a cycle. */
static bool is_deadlocked(size_t tick, size_t first)
{
	size_t index = first;

	do {
		const struct feed_change *change = &story.at[tick][index].change;

		if (change->link == LINK_WOKEN || change->state == STATE_RUNNING ||
		    change->state == STATE_RUNNABLE || change->state == STATE_THROTTLED)
			return false;
		index = change->holder - 1;
	} while (index != first);
	return true;
}

/* The folded line of one thread at one tick, to free; NULL if the filters drop it. */
static char *model_line(const struct question *q, size_t tick, size_t index)
{
	static const char *const words[] = { "held by", "waiting for", "woken by" };
	const struct moment *moment = &story.at[tick][index];
	enum thread_state state = moment->change.state;
	bool has_parse = false, has_peek = false;
	unsigned int visited = 0;
	size_t size, start;
	char *line;
	FILE *out;

	if (!in_target(moment) || find_wait(tick, index, &start) < q->shortest_wait ||
	    (q->only_blocked && (state < STATE_SLEEPING || state > STATE_IOWAIT)) ||
	    (q->only_workers && strcmp(moment->name, "worker") != 0) ||
	    (q->only_futex && (!moment->change.syscall || moment->change.syscall[0] != 'f')))
		return NULL;
	out = open_memstream(&line, &size);
	model_name(q, tick, index, out);
	while (!(visited & (1u << index))) {
		visited |= 1u << index;
		moment = &story.at[tick][index];
		model_frames(q, moment, out, &has_parse, &has_peek);
		index = moment->change.holder - 1;
		if (!q->view.blame)
			break;
		if (!moment->change.holder || !story.at[tick][index].live) {
			if (moment->change.other)
				fprintf(out, ";[%s %s]", words[moment->change.link],
					moment->change.other);
			break;
		}
		fprintf(out, ";[%s ", words[moment->change.link]);
		model_name(q, tick, index, out);
		fputs(visited & (1u << index) && is_deadlocked(tick, index) ? "];[deadlock]" : "]",
		      out);
	}
	fclose(out);
	if ((!q->only_parse || has_parse) && !(q->never_peek && has_peek))
		return line;
	free(line);
	return NULL;
}

static void expect_folded(struct counts *counts, const struct question *q, size_t first, size_t end)
{
	for (size_t tick = first; tick < end; tick++) {
		for (size_t index = 0; index < STORY_THREADS; index++) {
			AUTO_FREE char *line = model_line(q, tick, index);

			if (line)
				count(counts, line, 1);
		}
	}
}

static void subtract_folded(struct counts *counts, const char *path)
{
	AUTO_FREE char *text = story_read(path, NULL);

	for (char *line = strtok(text, "\n"); line; line = strtok(NULL, "\n")) {
		char *blank = strrchr(line, ' ');

		*blank = '\0';
		count(counts, line, -strtol(blank + 1, NULL, 10));
	}
}

TEST(folded_matches_the_model)
{
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		struct question q = ask(seed);
		struct output_request request = { .path = "out.folded" };
		struct outputs_options options = { &request, 1, .view = q.view };
		struct outputs_totals totals;
		uint64_t marks[MARK_COUNT] = {};
		struct counts counts = {};

		invent(seed);
		totals = story_write(&story, &options, seed);
		expect_folded(&counts, &q, 0, STORY_TICKS);
		assert_int_equal(!*totals.notice, counts.values.count > 0);
		subtract_folded(&counts, request.path);
		assert_balanced(&counts, seed);

		for (size_t tick = 0; tick < STORY_TICKS; tick++)
			for (size_t i = 0; i < STORY_THREADS; i++)
				marks[story.at[tick][i].change.mark] +=
					in_target(&story.at[tick][i]);
		assert_int_equal(totals.ticks, STORY_TICKS);
		assert_int_equal(totals.lost, marks[MARK_LOST]);
		assert_int_equal(totals.truncated, marks[MARK_TRUNCATED]);
		assert_int_equal(totals.incomplete, marks[MARK_INCOMPLETE]);
		assert_int_equal(totals.samples, marks[0] + marks[1] + marks[2] + marks[3]);
		filter_destroy(q.view.filter);
	}
}

static void expect_waits(struct counts *counts, const struct question *q, size_t index)
{
	size_t listed = SIZE_MAX, start;

	for (size_t tick = 0; tick < STORY_TICKS; tick++) {
		AUTO_FREE char *line = model_line(q, tick, index);
		size_t length = line ? find_wait(tick, index, &start) : 0;
		char text[64];

		if (!length || start == listed)
			continue;
		listed = start;
		snprintf(text, sizeof(text), "%.3f %zu %.3f", (double)length / 100,
			 STORY_PID + index, (double)start / 100);
		count(counts, text, 1);
	}
}

static void subtract_waits(struct counts *counts, const char *path)
{
	AUTO_FREE char *text = story_read(path, NULL);
	char length[16], tid[16], start[16], wait[64];
	double previous = STORY_TICKS;

	for (char *at = strstr(text, "\n\n"); at; at = strstr(at + 2, "\n\n")) {
		if (sscanf(at, " %15s s %*[a-z]-100/%15s %*[^\n] from +%15s", length, tid, start) !=
		    3)
			continue;
		assert_true(strtod(length, NULL) <= previous);
		previous = strtod(length, NULL);
		snprintf(wait, sizeof(wait), "%s %s %s", length, tid, start);
		count(counts, wait, -1);
	}
}

TEST(waits_match_the_model)
{
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		struct question q = ask(seed);
		struct output_request request = { .path = "out.waits" };
		struct outputs_options options = { &request, 1, .view = q.view };
		struct counts counts = {};
		struct error err;

		if (!q.shortest_wait) {
			filter_add(&options.view.filter, FILTER_SLOWER_THAN, "0", &err);
			q.shortest_wait = 1;
		}
		invent(seed);
		story_write(&story, &options, seed);
		for (size_t index = 0; index < STORY_THREADS; index++)
			expect_waits(&counts, &q, index);
		subtract_waits(&counts, request.path);
		assert_balanced(&counts, seed);
		filter_destroy(options.view.filter);
	}
}

static void assert_same_file(const char *a, const char *b)
{
	size_t a_size, b_size;
	AUTO_FREE char *a_data = story_read(a, &a_size);
	AUTO_FREE char *b_data = story_read(b, &b_size);

	if (a_size != b_size || memcmp(a_data, b_data, a_size) != 0)
		fail_msg("%s and %s differ", a, b);
}

/* Live, all formats are written together; from the recording, each alone. */
TEST(replay_gives_the_same_bytes)
{
	static const struct output_request live[] = {
		{ .path = "a.wt" },	{ .path = "a.folded" },	      { .path = "a.txt" },
		{ .path = "a.html" },	{ .path = "a.pb.gz" },	      { .path = "a.perf" },
		{ .path = "a.waits" },	{ .path = "a.firefox.json" }, { .path = "a.once" },
		{ .path = "a.causes" },
	};

	for (uint64_t seed = 1; seed <= SEEDS / 5; seed++) {
		struct outputs_options options = { live, ARRAY_SIZE(live), .view = ask(seed).view };
		struct outputs_totals totals, again;

		invent(seed);
		totals = story_write(&story, &options, seed);
		for (size_t i = 1; i < ARRAY_SIZE(live); i++) {
			AUTO_FREE char *path = xasprintf("b%s", live[i].path + 1);
			AUTO_FREE char *warning = NULL;
			struct output_request request = { .path = path };

			options.requests = &request;
			options.request_count = 1;
			warning = story_replay("a.wt", &options, &again);
			assert_string_equal(warning, "");
			assert_same_file(live[i].path, path);
			again.files = totals.files;
			assert_memory_equal(&totals, &again, sizeof(totals));
		}
		filter_destroy(options.view.filter);
	}
}

/* Checks one interval's recording, which must stand alone, against the model. */
static void check_piece(const struct question *q, const char *path, size_t first, size_t end)
{
	struct output_request request = { .path = "piece.folded" };
	struct outputs_options options = { &request, 1, .view = q->view };
	struct outputs_totals totals;
	struct counts counts = {};
	AUTO_FREE char *warning = story_replay(path, &options, &totals);

	assert_string_equal(warning, "");
	assert_int_equal(totals.ticks, end - first);
	expect_folded(&counts, q, first, end);
	subtract_folded(&counts, request.path);
	assert_balanced(&counts, first);
}

TEST(rotation_neither_loses_nor_doubles_a_tick)
{
	static const struct output_request requests[] = { { .path = "%Y.folded" },
							  { .path = "%Y.wt" } };

	for (uint64_t seed = 1; seed <= SEEDS / 2; seed++) {
		/* Sometimes a whole number of ticks, and sometimes one that divides the run. */
		uint64_t every_ms = 100 + 25 * (seed % 15);
		struct question q = ask(seed);
		struct outputs_options options = { requests, 2, q.view,
						   .every_ns = every_ms * 1000000 };
		struct counts counts = {};
		AUTO_FREE char *left = NULL;

		invent(seed);
		story_write(&story, &options, seed);
		expect_folded(&counts, &q, 0, STORY_TICKS);
		for (size_t i = 0, first = 0, end; first < STORY_TICKS; i++, first = end) {
			AUTO_FREE char *stem = i ? xasprintf("2024.%zu", i) : xstrdup("2024");
			AUTO_FREE char *folded = xasprintf("%s.folded", stem);
			AUTO_FREE char *recording = xasprintf("%s.wt", stem);

			end = ((i + 1) * every_ms + 9) / 10;
			end = end < STORY_TICKS ? end : STORY_TICKS;
			subtract_folded(&counts, folded);
			if (!q.shortest_wait)
				check_piece(&q, recording, first, end);
			assert_int_equal(unlink(folded) | unlink(recording), 0);
		}
		assert_balanced(&counts, seed);
		left = story_list("2*");
		assert_string_equal(left, "");
		filter_destroy(q.view.filter);
	}
}
