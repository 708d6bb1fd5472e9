// SPDX-License-Identifier: GPL-2.0
#include "cli/top_table.h"

#include <stdarg.h>

#include "base/map.h"
#include "base/memory.h"
#include "formats/prose.h"
#include "profile/pools.h"

#define MOST_WAITS 3
#define MOST_STACKS 20

/* The ticks of a row that have one wait, cause or stack. */
struct share {
	const char *title, *more; /* interned */
	uint64_t ticks;
	uint32_t order;
	bool is_idle; /* of threads that did not wake */
};

struct shares {
	VEC(struct share) list;
	struct map index; /* by the key of add_share(), plus 1 */
};

/* A row while it is being added up. */
struct group {
	struct top_row row;
	const struct view_thread *thread; /* its main one, if that is there */
	uint32_t process; /* the index of that group */
	uint32_t pool, pools; /* its own id if it is a pool; how many it has if it is a process */
	uint64_t awake; /* ticks */
	struct shares waits, causes, stacks;
};

/* What is made of a view's stack, once. */
struct stack_text {
	const char *state, *frames;
	uint32_t cause; /* in the table's text */
};

struct builder {
	const struct view *view;
	struct top_table *table;
	VEC(struct group) groups;
	struct map index; /* by pid and pool + 1, or 0 for the process; plus 1 */
	VEC(struct pools) pools; /* by the index of the process's group */
	struct stack_text *stacks;
};

static __attribute__((format(printf, 2, 3))) uint32_t text_id(struct top_table *table,
							      const char *format, ...)
{
	char text[2 * FEED_MAX_TITLE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	return intern_string(&table->text, text);
}

#define keep_text(table, ...) \
	((const char *)intern_data(&(table)->text, text_id(table, __VA_ARGS__)))

static const char *keep_printed(struct builder *builder, uint32_t stack,
				void (*print)(const struct view *, uint32_t, FILE *))
{
	struct intern *kept = &builder->table->text;
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return "";
	print(builder->view, stack, out);
	return fclose(out) ? "" : intern_data(kept, intern_string(kept, text));
}

static void print_heading(const struct view *view, uint32_t unused, FILE *out)
{
	(void)unused;
	prose_heading(view, out);
}

/* Innermost first. Lines are scarce, so the kernel's frames share one, without the scheduler's. */
static void print_frames(const struct view *view, const uint32_t *ids, uint32_t count, FILE *out)
{
	bool in_kernel = false;

	while (count) {
		const struct view_frame *frame = &view->frames[ids[--count]];
		bool is_kernel = frame->kind == VIEW_FRAME_KERNEL;

		if (is_kernel && !strcmp(frame->name + strspn(frame->name, "_"), "schedule"))
			continue;
		if (is_kernel)
			fprintf(out, "%s%s", in_kernel ? " < " : "          [k] ", frame->label);
		else
			fprintf(out, "%s          %s\n", in_kernel ? "\n" : "", frame->label);
		in_kernel = is_kernel;
	}
	fputs(in_kernel ? "\n" : "", out);
}

/* The thread's frames without its state, which is in the title; then each link of its chain. */
static void print_stack(const struct view *view, uint32_t id, FILE *out)
{
	const struct view_stack *stack = &view->stacks[id];
	const uint32_t *ids = stack->frames;

	for (uint32_t first = 0, end = 0; first <= stack->depth; first = ++end) {
		while (end < stack->depth && view->frames[ids[end]].kind != VIEW_FRAME_HOLDER)
			end++;
		print_frames(view, ids + first,
			     end - first -
				     (!first && end &&
				      view->frames[ids[end - 1]].kind == VIEW_FRAME_STATE),
			     out);
		if (end < stack->depth)
			fprintf(out, "        %s\n", view->frames[ids[end]].label);
	}
}

/* The end of the chain of --blame, as in "[held by writer] in fsync [iowait]"; or "". */
static uint32_t cause_of(struct builder *builder, const struct view_stack *stack)
{
	const char *link = NULL, *function = "", *state = "";

	for (uint32_t i = 0; i < stack->depth; i++) {
		const struct view_frame *frame = &builder->view->frames[stack->frames[i]];

		if (frame->kind == VIEW_FRAME_HOLDER) {
			link = frame->label;
			function = state = "";
		} else if (frame->kind == VIEW_FRAME_STATE) {
			state = frame->label;
		} else if (frame->kind == VIEW_FRAME_USER) {
			function = frame->label;
		}
	}
	if (!link)
		return text_id(builder->table, "%s", "");
	return text_id(builder->table, "%s%s%.200s%s%s", link, *function ? " in " : "", function,
		       *state ? " " : "", state);
}

static const struct stack_text *stack_text(struct builder *builder, uint32_t id)
{
	const struct view_stack *stack = &builder->view->stacks[id];
	struct stack_text *text = &builder->stacks[id];

	if (!text->state)
		*text = (struct stack_text){
			keep_text(builder->table, "%s%s%s", state_name(stack->state),
				  *stack->syscall ? " in " : "", stack->syscall),
			keep_printed(builder, id, print_stack), cause_of(builder, stack)
		};
	return text;
}

static void add_share(struct shares *shares, uint64_t key, struct share share)
{
	struct map_entry *entry = map_insert(&shares->index, key << 1 | share.is_idle);

	if (entry->value) {
		shares->list.items[entry->value - 1].ticks += share.ticks;
		return;
	}
	share.order = shares->list.count;
	vec_push(&shares->list, share);
	entry->value = shares->list.count;
}

static void add_span(struct builder *builder, struct group *group, const struct view_span *span,
		     bool is_idle)
{
	struct top_table *table = builder->table;
	enum thread_state state = builder->view->stacks[span->stack].state;
	const struct stack_text *text = stack_text(builder, span->stack);
	const char *cause = intern_data(&table->text, text->cause);
	/* A wait with a cause, or in another state than sleep, may well be the hang. */
	struct share share = { text->state, text->frames, span->ticks,
			       .is_idle = is_idle && state == STATE_SLEEPING && !*cause };
	uint32_t wait;

	group->row.state_ticks[state] += span->ticks;
	group->awake += state == STATE_SLEEPING ? 0 : span->ticks;
	add_share(&group->stacks, span->stack, share);
	if (!thread_states[state].waits)
		return;
	wait = text_id(table, "%s%s%.1000s", text->state, *span->object ? " on " : "",
		       span->object);
	share.title = intern_data(&table->text, wait);
	share.more = cause;
	add_share(&group->waits, wait, share);
	share.title = cause;
	if (*cause)
		add_share(&group->causes, text->cause, share);
}

static uint32_t add_to_group(struct builder *builder, const struct view_thread *thread,
			     uint32_t pool_key)
{
	struct map_entry *entry =
		map_insert(&builder->index, (uint64_t)thread->pid << 32 | pool_key);
	struct group *group;

	if (!entry->value) {
		(void)vec_extend(&builder->groups, 1);
		entry->value = builder->groups.count;
	}
	group = &builder->groups.items[entry->value - 1];
	if (!group->thread || thread->tid == thread->pid)
		group->thread = thread;
	group->row.threads++;
	group->row.woke |= !thread->idle;
	for (size_t i = 0; i < thread->span_count; i++)
		add_span(builder, group, &thread->spans[i], thread->idle);
	return entry->value - 1;
}

static void add_thread(struct builder *builder, const struct view_thread *thread)
{
	uint32_t process = add_to_group(builder, thread, 0);
	uint32_t pool = pools_add(vec_at(&builder->pools, process), thread->name);
	uint32_t own = add_to_group(builder, thread, pool + 1);
	struct group *groups = builder->groups.items;

	groups[process].process = groups[own].process = process;
	groups[process].pools += !groups[own].row.is_pool;
	groups[own].row.is_pool = true;
	groups[own].pool = pool;
	for (int state = 0; state < STATE_COUNT; state++)
		builder->table->state_ticks[state] += thread->state_ticks[state];
}

static int largest_first(const void *left, const void *right)
{
	const struct share *a = left, *b = right;
	int order = COMPARE(a->is_idle, b->is_idle) ?: COMPARE(b->ticks, a->ticks);

	return order ?: COMPARE(a->order, b->order);
}

/* Frees @shares. */
static void list_shares(struct top_table *table, struct group *group, struct shares *shares,
			const char *heading)
{
	bool are_stacks = shares == &group->stacks;
	size_t most = are_stacks ? MOST_STACKS : MOST_WAITS;
	struct top_row *row = &group->row;

	vec_sort(&shares->list, largest_first);
	if (shares->list.count)
		vec_push(&row->details, heading);
	for (size_t i = 0; i < shares->list.count && i < most; i++) {
		const struct share *share = &shares->list.items[i];

		vec_push(&row->details,
			 keep_text(table, " %6.2f %s%s\n",
				   (double)share->ticks / (double)table->ticks, share->title,
				   share->is_idle ? " (did not wake)" : ""));
		if (are_stacks)
			vec_push(&row->details, share->more);
	}
	if (shares->list.count > most)
		vec_push(&row->details,
			 keep_text(table, "        and %zu more\n", shares->list.count - most));
	vec_free(&shares->list);
	map_free(&shares->index);
}

static void finish_row(struct builder *builder, struct group *group)
{
	const struct pools *pools = &builder->pools.items[group->process];
	const struct view_thread *thread = group->thread;
	struct top_table *table = builder->table;
	struct top_row *row = &group->row;

	row->pid = thread->pid;
	row->name = keep_text(table, "%s",
			      row->is_pool ? pools_title(pools, group->pool) :
					     (*thread->title ? thread->title : thread->name));
	row->wait = "";
	vec_sort(&group->waits.list, largest_first);
	if (group->waits.list.count) {
		const struct share *wait = group->waits.list.items;
		/* The state has its column, and the cause says more than a futex's address. */
		const char *call = strstr(wait->title, " in ");

		call = call ? call + strlen(" in ") : wait->title;
		row->wait = keep_text(table, "%.*s%s%s", (int)strcspn(call, *wait->more ? " " : ""),
				      call, *wait->more ? " " : "", wait->more);
	}
	if (*thread->title || *thread->cgroup)
		vec_push(&row->details, keep_text(table, " title   %s\n cgroup  %.1000s\n",
						  thread->title, thread->cgroup));
	list_shares(table, group, &group->waits, "Waits, by the mean number of threads in them\n");
	list_shares(table, group, &group->causes, "Causes\n");
	list_shares(table, group, &group->stacks, "Stacks, innermost frame first\n");
}

static int compare_work(const struct group *a, const struct group *b)
{
	int order = COMPARE(b->awake, a->awake) ?: COMPARE(b->row.woke, a->row.woke);

	return order ?: COMPARE(a->thread->tid, b->thread->tid);
}

static int busiest_first(const void *left, const void *right, void *context)
{
	const struct group *groups = context;
	const struct group *a = &groups[*(const uint32_t *)left];
	const struct group *b = &groups[*(const uint32_t *)right];

	if (a->process != b->process)
		return compare_work(&groups[a->process], &groups[b->process]) ?:
			       COMPARE(a->process, b->process);
	return COMPARE(a->row.is_pool, b->row.is_pool) ?: compare_work(a, b);
}

static void finish_rows(struct builder *builder)
{
	struct group *groups = builder->groups.items;
	size_t count = builder->groups.count;
	AUTO_FREE uint32_t *order = xcalloc(count, sizeof(*order));

	for (size_t i = 0; i < count; i++)
		order[i] = i;
	qsort_r(order, count, sizeof(*order), busiest_first, groups);
	for (size_t i = 0; i < count; i++) {
		struct group *group = &groups[order[i]];

		finish_row(builder, group);
		/* An only pool would repeat its process, unless it has a name of its own. */
		if (group->row.is_pool && groups[group->process].pools == 1 &&
		    !strcmp(group->row.name, group->thread->name))
			vec_free(&group->row.details);
		else
			vec_push(&builder->table->rows, group->row);
	}
}

struct top_table *top_table_create(const struct view *view)
{
	AUTO_FREE struct stack_text *stacks = xcalloc(view->stack_count, sizeof(*stacks));
	struct builder builder = { view, xcalloc(1, sizeof(struct top_table)), .stacks = stacks };

	builder.table->heading = keep_printed(&builder, 0, print_heading);
	builder.table->ticks = view->end_tick - view->first_tick;
	for (size_t i = 0; i < view->thread_count; i++)
		add_thread(&builder, &view->threads[i]);
	finish_rows(&builder);
	vec_for_each(pools, &builder.pools)
		pools_free(pools);
	vec_free(&builder.pools);
	vec_free(&builder.groups);
	map_free(&builder.index);
	return builder.table;
}

void top_table_destroy(struct top_table *table)
{
	if (!table)
		return;
	vec_for_each(row, &table->rows)
		vec_free(&row->details);
	vec_free(&table->rows);
	intern_free(&table->text);
	free(table);
}
