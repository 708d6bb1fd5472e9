// SPDX-License-Identifier: GPL-2.0
/*
 * The Firefox Profiler's processed format; its simpler Gecko format has no sample weights. The
 * profiler upgrades old versions as it loads them, so the version written here stays as it is.
 */
#include <inttypes.h>

#include "base/memory.h"
#include "formats/firefox_tables.h"
#include "formats/format.h"
#include "formats/lanes.h"
#include "formats/prose.h"

#define PROCESSED_VERSION 47
#define GECKO_VERSION 27
#define MARKER_PHASE_INTERVAL "1"

/* Past this many thread ticks, one sample stands for several equal ones in a row. */
#define SAMPLE_BUDGET 1000000

/* The profiler drops weights when it merges threads, so such a profile's title says this. */
#define WEIGHTS_CAUTION "(totals hold for one selected thread at a time) "

static const char marker_schema[] =
	"{\"name\":\"Wait\",\"display\":[\"marker-chart\",\"marker-table\"],"
	"\"chartLabel\":\"{marker.data.object}\",\"tableLabel\":\"{marker.data.object}\","
	"\"data\":[{\"key\":\"state\",\"label\":\"State\",\"format\":\"string\",\"searchable\":true},"
	"{\"key\":\"object\",\"label\":\"Waits for\",\"format\":\"string\",\"searchable\":true}]}";

struct firefox {
	const struct view *view;
	FILE *out;
	uint64_t stride; /* most ticks in one sample */
	struct intern libraries;
	struct map process_names; /* by pid */
};

struct firefox_samples {
	json_column tick, stack, weight;
};

/* Times are milliseconds since the view began. */
static void firefox_write_time(const struct firefox *firefox, const char *before, uint64_t tick)
{
	uint64_t us =
		session_ticks_to_ns(firefox->view->session, tick - firefox->view->first_tick) /
		1000;

	fprintf(firefox->out, "%s%" PRIu64, before, us / 1000);
	if (us % 1000)
		fprintf(firefox->out, ".%03" PRIu64, us % 1000);
}

/* Frees @ticks. */
static void firefox_write_times(const struct firefox *firefox, const char *before,
				json_column *ticks)
{
	fprintf(firefox->out, "%s[", before);
	for (size_t i = 0; i < ticks->count; i++)
		firefox_write_time(firefox, json_comma(i), ticks->items[i]);
	putc(']', firefox->out);
	vec_free(ticks);
}

static void firefox_add_sample(struct firefox_samples *samples, uint64_t tick, int64_t stack,
			       uint64_t weight)
{
	vec_push(&samples->tick, (int64_t)tick);
	vec_push(&samples->stack, stack);
	vec_push(&samples->weight, (int64_t)weight);
}

/*
 * The profiler draws a sample as far as halfway to its neighbours. So that a span keeps its edges,
 * its first and last tick always get a sample.
 */
static void firefox_add_span(struct firefox_samples *samples, const struct view_span *span,
			     int64_t stack, uint64_t stride)
{
	uint64_t last = span->start + span->ticks - 1;

	for (uint64_t tick = span->start; tick < last; tick += stride)
		firefox_add_sample(samples, tick, stack,
				   last - tick < stride ? last - tick : stride);
	firefox_add_sample(samples, last, stack, 1);
}

/* For the same reason, weightless samples fence off the ticks that a filter took out. */
static void firefox_add_gap(struct firefox_samples *samples, uint64_t start, uint64_t end)
{
	if (start < end)
		firefox_add_sample(samples, start, JSON_NULL, 0);
	if (start + 1 < end)
		firefox_add_sample(samples, end - 1, JSON_NULL, 0);
}

static void firefox_write_samples(const struct firefox *firefox, const struct lane *lane,
				  struct firefox_tables *tables)
{
	struct firefox_samples samples = {};
	uint64_t tick = lane->spans[0].span->start;
	FILE *out = firefox->out;

	for (size_t i = 0; i < lane->span_count; i++) {
		const struct view_span *span = lane->spans[i].span;

		firefox_add_gap(&samples, tick, span->start);
		firefox_add_span(&samples, span, firefox_tables_stack(tables, span->stack),
				 firefox->stride);
		tick = span->start + span->ticks;
	}
	fprintf(out, ",\n\"samples\":{\"length\":%zu,\"weightType\":\"samples\"",
		samples.tick.count);
	firefox_write_times(firefox, ",\"time\":", &samples.tick);
	json_numbers(out, ",\"stack\":", &samples.stack);
	json_numbers(out, ",\"weight\":", &samples.weight);
	putc('}', out);
}

/* Each blocked span is a marker, named after its system call. */
static void firefox_write_markers(const struct firefox *firefox, const struct lane *lane,
				  struct intern *strings)
{
	json_column name = {}, start = {}, end = {}, category = {};
	FILE *out = firefox->out;
	size_t count;

	fputs(",\n\"markers\":{\"data\":[", out);
	for (size_t i = 0; i < lane->span_count; i++) {
		const struct view_span *span = lane->spans[i].span;
		const struct view_stack *stack = &firefox->view->stacks[span->stack];
		const char *state = state_name(stack->state);

		if (!thread_states[stack->state].blocked)
			continue;
		fprintf(out, "%s{\"type\":\"Wait\",\"state\":\"%s\"", json_comma(name.count),
			state);
		json_string(out, ",\"object\":", span->object);
		putc('}', out);
		vec_push(&name, intern_string(strings, *stack->syscall ? stack->syscall : state));
		vec_push(&start, (int64_t)span->start);
		vec_push(&end, (int64_t)(span->start + span->ticks));
		vec_push(&category, stack->state);
	}
	count = name.count;
	fprintf(out, "],\"length\":%zu", count);
	json_numbers(out, ",\"name\":", &name);
	firefox_write_times(firefox, ",\"startTime\":", &start);
	firefox_write_times(firefox, ",\"endTime\":", &end);
	json_numbers(out, ",\"category\":", &category);
	json_repeat(out, ",\"phase\":", MARKER_PHASE_INTERVAL, count);
	putc('}', out);
}

static void firefox_write_thread(struct firefox *firefox, const struct lane *lane)
{
	struct firefox_tables tables = { .view = firefox->view, .libraries = &firefox->libraries };
	const struct view_span *last = lane->spans[lane->span_count - 1].span;
	const struct view_thread *thread = lane->thread;
	FILE *out = firefox->out;

	json_string(out, "{\"name\":", thread->name);
	json_string(out, ",\"processName\":", map_pointer(&firefox->process_names, thread->pid));
	fprintf(out, ",\"pid\":\"%" PRIu32 "\",\"tid\":%" PRIu32 ",\"isMainThread\":%s",
		thread->pid, thread->tid, thread->pid == thread->tid ? "true" : "false");
	fputs(",\"processType\":\"default\",\"processStartupTime\":0,\"processShutdownTime\":null,"
	      "\"pausedRanges\":[]",
	      out);
	firefox_write_time(firefox, ",\"registerTime\":", lane->spans[0].span->start);
	firefox_write_time(firefox, ",\"unregisterTime\":", last->start + last->ticks);
	firefox_write_samples(firefox, lane, &tables);
	firefox_write_markers(firefox, lane, &tables.strings);
	firefox_tables_write(&tables, out);
	putc('}', out);
}

static void firefox_write_threads(struct firefox *firefox)
{
	struct lanes lanes;

	lanes_init(&lanes, firefox->view);
	/* A process goes by its title, or by its main thread's name or, if that is not in view, by
	 * another's. */
	vec_for_each(lane, &lanes.lanes) {
		struct map_entry *name = map_insert(&firefox->process_names, lane->thread->pid);

		if (!name->pointer || lane->thread->pid == lane->thread->tid)
			name->pointer = (void *)(*lane->thread->title ? lane->thread->title :
									lane->thread->name);
	}
	fputs(",\n\"threads\":[", firefox->out);
	for (size_t i = 0; i < lanes.lanes.count && !ferror(firefox->out); i++) {
		fputs(json_comma(i), firefox->out);
		firefox_write_thread(firefox, &lanes.lanes.items[i]);
	}
	putc(']', firefox->out);
	lanes_deinit(&lanes);
}

static void firefox_write_libraries(const struct firefox *firefox)
{
	FILE *out = firefox->out;

	fputs(",\n\"libs\":[", out);
	for (uint32_t i = 0; i < intern_count(&firefox->libraries); i++) {
		const char *path = intern_data(&firefox->libraries, i);

		fprintf(out, "%s{\"arch\":\"\",\"breakpadId\":\"\"", json_comma(i));
		json_string(out, ",\"name\":", basename(path));
		json_string(out, ",\"debugName\":", basename(path));
		json_string(out, ",\"path\":", path);
		json_string(out, ",\"debugPath\":", path);
		json_string(out, ",\"codeId\":", path + strlen(path) + 1);
		putc('}', out);
	}
	putc(']', out);
}

static void firefox_write_fact(FILE *out, const char *before, const char *label, const char *value)
{
	fprintf(out, "%s{\"format\":\"string\"", before);
	json_string(out, ",\"label\":", label);
	json_string(out, ",\"value\":", value);
	putc('}', out);
}

static void firefox_write_facts(const struct view *view, FILE *out)
{
	const struct session *session = view->session;

	fputs(",\"extra\":[{\"label\":\"wtsample\",\"entries\":[", out);
	firefox_write_fact(out, "", "host", session->host);
	if (view->gap_ticks)
		firefox_write_fact(out, ",", "rate", prose_rate(view).text);
	if (*view->filter)
		firefox_write_fact(out, ",", "filter", view->filter);
	for (size_t i = 0; i < session->label_count; i++)
		firefox_write_fact(out, ",", session->labels[i].key, session->labels[i].value);
	fputs("]}]", out);
}

static void firefox_write_meta(const struct firefox *firefox)
{
	const struct view *view = firefox->view;
	AUTO_FREE char *rate = view->gap_ticks ? xasprintf(" (%s)", prose_rate(view).text) : NULL;
	AUTO_FREE char *title = xasprintf("%s%s%s", firefox->stride > 1 ? WEIGHTS_CAUTION : "",
					  view->session->command, rate ?: "");
	FILE *out = firefox->out;

	fprintf(out, "\"meta\":{\"version\":%d,\"preprocessedProfileVersion\":%d", GECKO_VERSION,
		PROCESSED_VERSION);
	json_string(out, ",\"product\":", title);
	fprintf(out, ",\"interval\":%" PRIu64 ".%06" PRIu64 ",\"startTime\":%" PRIu64,
		view->period_ns / 1000000, view->period_ns % 1000000, view->start_ns / 1000000);
	firefox_write_time(firefox, ",\"profilingStartTime\":", view->first_tick);
	firefox_write_time(firefox, ",\"profilingEndTime\":", view->end_tick);
	fputs(",\"processType\":0,\"stackwalk\":1,\"importedFrom\":\"wtsample\",\"symbolicated\":true,"
	      "\"symbolicationNotSupported\":true,\"usesOnlyOneStackType\":true,"
	      "\"sourceCodeIsNotOnSearchfox\":true,\"categories\":[",
	      out);
	/* The profiler needs a grey category, which it also gives to samples without a stack. */
	for (int i = 0; i < FIREFOX_CATEGORY_COUNT; i++)
		fprintf(out, "%s{\"name\":\"%s\",\"color\":\"%s\",\"subcategories\":[\"Other\"]}",
			json_comma(i), i == FIREFOX_CATEGORY_KERNEL ? "kernel" : state_name(i),
			i == FIREFOX_CATEGORY_KERNEL ? "brown" : thread_states[i].firefox_colour);
	fprintf(out, "],\"markerSchema\":[%s]", marker_schema);
	firefox_write_facts(view, out);
	putc('}', out);
}

void firefox_write(const struct view *view, FILE *out)
{
	struct firefox firefox = {
		.view = view,
		.out = out,
		.stride = view->ticks / SAMPLE_BUDGET + 1,
	};

	putc('{', out);
	firefox_write_meta(&firefox);
	firefox_write_threads(&firefox);
	firefox_write_libraries(&firefox);
	fputs("}\n", out);
	intern_free(&firefox.libraries);
	map_free(&firefox.process_names);
}
