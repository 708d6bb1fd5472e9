// SPDX-License-Identifier: GPL-2.0
/*
 * One self-contained page: the files of flamegraph/, and the profile as JSON among them.
 * flamegraph/profile.js reads that JSON.
 */
#include <inttypes.h>
#include <sys/param.h>

#include "base/intern.h"
#include "base/memory.h"
#include "formats/flamegraph_causes.h"
#include "formats/format.h"
#include "formats/json.h"
#include "formats/lanes.h"
#include "formats/prefix_tree.h"
#include "formats/prose.h"
#include "profile/change.h"
#include "profile/pools.h"

/* The compiler does not report these dependencies; mk/reader.mk does. */
#define EMBED(file) ".incbin \"user/formats/flamegraph/" file "\"\n"
#define TEXT(text) ".ascii \"" text "\\n\"\n"

/* clang-format off */
__asm__(".pushsection .rodata\n"
	/* Link-time optimisation can put their users in another object. */
	".globl flamegraph_before_data, flamegraph_after_data\n"
	"flamegraph_before_data:\n"
	EMBED("head.html")
	TEXT("<style>") EMBED("page.css") EMBED("causes.css") TEXT("</style>")
	EMBED("body.html")
	TEXT("<script id=profile type=application/json>")
	".byte 0\n"
	"flamegraph_after_data:\n"
	TEXT("</script>")
	TEXT("<script>")
	EMBED("ui.js")
	EMBED("profile.js")
	EMBED("view.js")
	EMBED("selection.js")
	EMBED("stacks.js")
	EMBED("graph.js")
	EMBED("pointer.js")
	EMBED("strips.js")
	EMBED("moment.js")
	EMBED("timeline.js")
	EMBED("idle.js")
	EMBED("change.js")
	EMBED("wait_graph.js")
	EMBED("causes.js")
	EMBED("page.js")
	TEXT("</script>")
	TEXT("</html>")
	".byte 0\n"
	".popsection");
/* clang-format on */

extern const char flamegraph_before_data[] __attribute__((visibility("hidden")));
extern const char flamegraph_after_data[] __attribute__((visibility("hidden")));

#define STATES_PLACEHOLDER "\t// flamegraph.c puts the states here.\n"

/* Kind in profile.js. */
enum {
	KIND_USER,
	KIND_KERNEL,
	KIND_NOTE,
	KIND_THREAD
};

/* What the page weighs and filters: a stack of one thread under one name. */
struct page_sample {
	uint32_t lane;
	uint32_t name;
	uint32_t stack;
};

struct page {
	const struct view *view;
	FILE *out;
	struct intern samples; /* of struct page_sample */
	struct intern names; /* of threads */
	struct intern texts; /* titles and cgroups */
	struct intern waits; /* system call and object */
};

static void page_write_session(const struct page *page)
{
	const struct view *view = page->view;
	const struct session *session = view->session;
	FILE *out = page->out;

	json_string(out,
		    "\"session\":{\"title\":", *session->command ? session->command : "Profile");
	json_string(out, ",\"host\":", session->host);
	json_string(out, ",\"filter\":", view->filter);
	fprintf(out, ",\"frequency\":%" PRIu32 ",\"start\":%" PRIu64 ",\"ticks\":%" PRIu64,
		session->frequency, view->start_ns / 1000000, view->end_tick - view->first_tick);
	if (view->grain) {
		json_string(out, ",\"merged\":", view->merged);
		fprintf(out, ",\"grain\":%" PRIu64 ",\"phase\":%" PRIu64, view->grain,
			view->first_tick % view->grain);
	}
	if (view->left_ours_out)
		json_string(out, ",\"ours\":", prose_ours(view).text);
	if (view->gap_ticks) {
		json_string(out, ",\"rate\":", prose_rate(view).text);
		fprintf(out, ",\"longestGap\":%" PRIu64, view->longest_gap);
	}
	fputs(",\"holes\":[", out);
	for (size_t i = 0; i < view->hole_count; i++)
		fprintf(out, "%s[%" PRId64 ",%" PRId64 "]", json_comma(i),
			(int64_t)(view->holes[i].from - view->first_tick),
			(int64_t)(view->holes[i].to - view->first_tick));
	fprintf(out, "],\"perThread\":%d,\"allFrames\":%d,\"labels\":[", view->options->per_thread,
		view->options->frames == FRAMES_ALL);
	for (size_t i = 0; i < session->label_count; i++) {
		json_string(out, i ? ",[" : "[", session->labels[i].key);
		json_string(out, ",", session->labels[i].value);
		putc(']', out);
	}
	fputs("]},\n\"states\":[", out);
	for (int state = 0; state < STATE_COUNT; state++)
		json_string(out, json_comma(state), state_name(state));
	putc(']', out);
}

static int page_frame_kind(const struct view_frame *frame)
{
	if (frame->kind == VIEW_FRAME_USER)
		return KIND_USER;
	if (frame->kind == VIEW_FRAME_HOLDER)
		return KIND_THREAD; /* another thread's stack starts here */
	return frame->kind == VIEW_FRAME_KERNEL ? KIND_KERNEL : KIND_NOTE;
}

static void page_write_frames(const struct page *page)
{
	struct intern paths = {};
	FILE *out = page->out;

	fputs(",\n\"frames\":[", out);
	for (size_t i = 0; i < page->view->frame_count; i++) {
		const struct view_frame *frame = &page->view->frames[i];
		uint32_t module = intern_string(&paths, frame->module);
		uint32_t file = intern_string(&paths, frame->file);

		json_string(out, i ? ",[" : "[", frame->label);
		fprintf(out, ",%d,%" PRIu32 ",%" PRIu32 ",%d,%d]", page_frame_kind(frame), module,
			file, frame->inlined, frame->interpreter);
	}
	json_strings(out, "],\n\"paths\":", &paths);
	intern_free(&paths);
}

static uint32_t page_wait(struct page *page, const struct view_span *span)
{
	const char *syscall = page->view->stacks[span->stack].syscall;
	AUTO_FREE char *text =
		xasprintf("%s%s%s", syscall, *syscall && *span->object ? " " : "", span->object);

	return intern_string(&page->waits, text);
}

/* A span is four numbers: ticks since the last span ended, its own ticks, its sample, its wait. */
static void page_write_lane(struct page *page, const struct lane *lane, uint32_t index)
{
	const struct view *view = page->view;
	uint64_t tick = view->first_tick;
	FILE *out = page->out;

	json_string(out, index ? ",\n{\"name\":" : "{\"name\":",
		    view->grain && !lane->thread->tid ? "[merged]" : lane->thread->name);
	fprintf(out, ",\"title\":%" PRIu32, intern_string(&page->texts, lane->thread->title));
	fprintf(out, ",\"cgroup\":%" PRIu32, intern_string(&page->texts, lane->thread->cgroup));
	fprintf(out, ",\"pid\":%" PRIu32 ",\"tid\":%" PRIu32 ",\"idle\":%d,\"spans\":[",
		lane->thread->pid, lane->thread->tid, lane->thread->idle);
	for (size_t i = 0; i < lane->span_count; i++) {
		const struct view_span *span = lane->spans[i].span;
		uint64_t start = MAX(span->start, view->first_tick);
		uint64_t end =
			span->start + (view->grain ? span->steps * view->grain : span->ticks);
		struct page_sample sample = {
			.lane = index,
			.name = intern_string(&page->names, lane->spans[i].thread->name),
			.stack = span->stack,
		};

		end = view->base ? end : MIN(end, view->end_tick);
		fprintf(out, "%s%" PRId64 ",%" PRIu64 ",%" PRIu32 ",%" PRIu32, json_comma(i),
			(int64_t)(start - tick), end - start,
			intern_add(&page->samples, &sample, sizeof(sample), NULL),
			page_wait(page, span));
		tick = end;
	}
	if (view->grain) {
		fputs("],\"weights\":[", out);
		for (size_t i = 0; i < lane->span_count; i++)
			fprintf(out, "%s%" PRIu64, json_comma(i), lane->spans[i].span->ticks);
	}
	fputs("]}", out);
}

/* For each name, its pool's. */
static void page_write_pools(const struct page *page)
{
	size_t count = intern_count(&page->names);
	AUTO_FREE uint32_t *ids = xcalloc(count, sizeof(*ids));
	struct pools pools = {};

	for (size_t i = 0; i < count; i++)
		ids[i] = pools_add(&pools, intern_data(&page->names, i));
	fputs(",\n\"pools\":[", page->out);
	for (size_t i = 0; i < count; i++)
		json_string(page->out, json_comma(i), pools_title(&pools, ids[i]));
	putc(']', page->out);
	pools_free(&pools);
}

static void page_write_threads(struct page *page)
{
	struct lanes lanes;

	lanes_init(&lanes, page->view);
	fputs(",\n\"threads\":[", page->out);
	for (uint32_t i = 0; i < lanes.lanes.count && !ferror(page->out); i++)
		page_write_lane(page, &lanes.lanes.items[i], i);
	json_strings(page->out, "],\n\"names\":", &page->names);
	json_strings(page->out, ",\n\"texts\":", &page->texts);
	json_strings(page->out, ",\n\"waits\":", &page->waits);
	lanes_deinit(&lanes);
}

static void page_write_samples(const struct page *page)
{
	struct prefix_tree tree = {};
	FILE *out = page->out;

	fputs(",\n\"samples\":[", out);
	for (uint32_t i = 0; i < intern_count(&page->samples); i++) {
		const struct page_sample *sample = intern_data(&page->samples, i);
		const struct view_stack *stack = &page->view->stacks[sample->stack];
		int32_t node = PREFIX_ROOT;

		for (uint32_t depth = 0; depth < stack->depth; depth++)
			node = prefix_tree_child(&tree, node, stack->frames[depth]);
		fprintf(out, "%s%" PRIu32 ",%" PRIu32 ",%" PRId32 ",%d", json_comma(i),
			sample->lane, sample->name, node, stack->state);
	}

	fputs("],\n\"nodes\":[", out);
	for (size_t i = 0; i < tree.nodes.count; i++) {
		const struct prefix_node *node = &tree.nodes.items[i];

		fprintf(out, "%s%zu,%" PRIu32, json_comma(i),
			node->parent == PREFIX_ROOT ? 0 : i - node->parent, node->frame);
	}
	putc(']', out);
	prefix_tree_free(&tree);
}

static void page_write_causes(const struct page *page)
{
	size_t count = intern_count(&page->samples);
	AUTO_FREE uint32_t *stacks = xcalloc(count, sizeof(*stacks));

	for (uint32_t i = 0; i < count; i++)
		stacks[i] = ((const struct page_sample *)intern_data(&page->samples, i))->stack;
	flamegraph_write_causes(page->view, stacks, count, page->out);
}

static void page_write_scripts(FILE *out)
{
	const char *placeholder = strstr(flamegraph_after_data, STATES_PLACEHOLDER);

	fwrite(flamegraph_after_data, placeholder - flamegraph_after_data, 1, out);
	for (int i = 0; i < STATE_COUNT; i++)
		fprintf(out, "\t%s: [%d, %d],\n", state_name(i), thread_states[i].hue,
			thread_states[i].saturation);
	fputs(placeholder + strlen(STATES_PLACEHOLDER), out);
}

/* A lane is the thread with its index. */
static void page_write_change(const struct page *page, const struct change *change)
{
	AUTO_FREE char *title = NULL;
	size_t size;
	FILE *text = open_memstream(&title, &size), *out = page->out;

	if (text) {
		prose_title(change->view.base, text);
		fclose(text);
	}
	json_string(out, ",\n\"change\":{\"base\":", title ?: "the base");
	for (int is_now = 0; is_now < 2; is_now++) {
		fputs(is_now ? "],\"now\":[" : ",\"before\":[", out);
		for (uint32_t i = 0; i < intern_count(&page->samples); i++) {
			const struct page_sample *sample = intern_data(&page->samples, i);
			size_t index = change_find(change, sample->lane, sample->stack);

			fprintf(out, "%s%.12g", json_comma(i),
				is_now ? (double)change->view.samples[index].ticks :
					 change->before.items[index]);
		}
	}
	fputs("]}", out);
}

static void page_write(const struct view *view, const struct change *change, FILE *out)
{
	struct page page = { .view = view, .out = out };

	fputs(flamegraph_before_data, out);
	putc('{', out);
	page_write_session(&page);
	page_write_frames(&page);
	page_write_threads(&page);
	page_write_pools(&page);
	page_write_samples(&page);
	if (change)
		page_write_change(&page, change);
	else if (view->options->blame)
		page_write_causes(&page);
	fputs("}\n", out);
	page_write_scripts(out);

	intern_free(&page.samples);
	intern_free(&page.names);
	intern_free(&page.texts);
	intern_free(&page.waits);
}

void flamegraph_write(const struct view *view, FILE *out)
{
	page_write(view, NULL, out);
}

/*
 * The page finds its samples on timelines, so each gets one tick of a timeline that is not shown.
 */
void flamegraph_write_change(const struct view *view, FILE *out)
{
	struct view_options options = *view->options;
	struct change change;

	change_init(&change, view, false);
	for (size_t i = 0; i < change.view.sample_count; i++) {
		const struct view_sample *sample = &change.view.samples[i];

		change.tables.threads.items[sample->thread].tid = sample->thread + 1;
		tables_add_span(
			&change.tables, sample->thread,
			&(struct view_span){ view->first_tick + i, 1, sample->stack, {}, "" });
	}
	tables_publish(&change.tables, &change.view);
	options.per_thread = false; /* the names say it already */
	change.view.options = &options;
	page_write(&change.view, &change, out);
	change_deinit(&change);
}
