// SPDX-License-Identifier: GPL-2.0
#include "formats/report_tree.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/vec.h"
#include "formats/prose.h"
#include "formats/report_path.h"

/* A branch with less than this share of its tree is folded. It also bounds the recursion. */
#define SMALLEST_SHARE 0.01

/* A branch with fewer ticks is noise, and is folded too, unless it is a tenth of its tree. */
#define FEWEST_TICKS 3

/* In a tree of this many threads, one place to sleep can dwarf all the work. */
#define CROWD 8

struct path {
	const struct view_stack *stack;
	uint64_t ticks;
};

/* The paths that agree in their frames up to and including the frame at .depth. */
struct branch {
	const struct path *paths;
	size_t count;
	uint32_t depth;
	uint64_t ticks;
};

typedef VEC(struct branch) branch_list;

struct tree {
	const struct view *view;
	FILE *out;
	uint64_t ticks;
	uint64_t work; /* what a branch is measured against */
	VEC(char) indent;
	const struct view_frame *last; /* in the row being printed, or NULL between rows */
	size_t column;
};

/* Where the frames of a running thread end, the tree shows that as it shows the other states. */
static const struct view_frame running = { .label = "[running]", .kind = VIEW_FRAME_STATE };

/* NULL past the end. */
static const struct view_frame *frame_at(const struct view *view, const struct path *path,
					 uint32_t depth)
{
	const struct view_stack *stack = path->stack;
	const struct view_frame *last;

	if (depth < stack->depth)
		return &view->frames[stack->frames[depth]];
	if (depth > stack->depth)
		return NULL;
	if (!depth)
		return &running;
	last = &view->frames[stack->frames[depth - 1]];
	if (last->kind == VIEW_FRAME_STATE || strcmp(last->label, "[lost]") == 0 ||
	    strcmp(last->label, "[deadlock]") == 0)
		return NULL;
	return &running;
}

/* Frames that look alike are alike, inlined or not. */
static int compare_frames(const struct view_frame *a, const struct view_frame *b)
{
	if (a == b)
		return 0;
	if (!a || !b)
		return a ? 1 : -1;
	return a->kind != b->kind ? (int)a->kind - (int)b->kind : strcmp(a->label, b->label);
}

static int by_frames(const void *a, const void *b, void *view)
{
	for (uint32_t depth = 0;; depth++) {
		const struct view_frame *frame = frame_at(view, a, depth);
		int order = compare_frames(frame, frame_at(view, b, depth));

		if (order || !frame)
			return order;
	}
}

static int largest_first(const void *left, const void *right)
{
	const struct branch *a = left, *b = right;

	return COMPARE(b->ticks, a->ticks) ?: COMPARE(a->paths, b->paths);
}

static bool is_large(const struct tree *tree, uint64_t ticks)
{
	return (double)ticks >= SMALLEST_SHARE * (double)tree->work &&
	       (ticks >= FEWEST_TICKS || 10 * ticks >= tree->ticks);
}

/* Sorts @parent's paths into @children by their frame at @depth, largest first. */
static void split(const struct tree *tree, const struct branch *parent, uint32_t depth,
		  branch_list *children)
{
	const struct view_frame *previous = NULL;
	struct branch *child = NULL;

	children->count = 0;
	for (size_t i = 0; i < parent->count; i++) {
		const struct view_frame *frame = frame_at(tree->view, &parent->paths[i], depth);

		if (!frame)
			continue;
		if (!child || compare_frames(frame, previous)) {
			child = vec_extend(children, 1);
			*child = (struct branch){ .paths = &parent->paths[i], .depth = depth };
		}
		child->count++;
		child->ticks += parent->paths[i].ticks;
		previous = frame;
	}
	vec_sort(children, largest_first);
}

static void start_row(struct tree *tree, uint64_t ticks, size_t indent, const char *joint)
{
	AUTO_FREE char *start = xasprintf(
		"%6.1f%% %9.*f s  %.*s%s", 100.0 * (double)ticks / (double)tree->ticks,
		report_decimals(tree->view), (double)ticks / tree->view->session->frequency,
		(int)indent, tree->indent.items, joint);

	fputs(start, tree->out);
	tree->column = text_width(start);
}

static void end_row(struct tree *tree)
{
	if (tree->last)
		fprintf(tree->out, "%s\n", prose_frame_suffix(tree->last));
	tree->last = NULL;
}

static bool fits_in_row(const struct tree *tree, const struct view_frame *frame, const char *text)
{
	size_t width = strlen(REPORT_CALLS) + text_width(text) + strlen(prose_frame_suffix(frame));

	return tree->last && tree->last->kind == VIEW_FRAME_KERNEL &&
	       frame->kind == VIEW_FRAME_KERNEL && tree->column + width <= REPORT_WIDTH;
}

static void print_frame(struct tree *tree, const struct branch *branch, uint32_t repeats,
			size_t indent, const char *joint)
{
	const struct view_frame *frame = frame_at(tree->view, branch->paths, branch->depth);
	AUTO_FREE char *text = repeats > 1 ? xasprintf("%s (%u times)", frame->label, repeats) :
					     xstrdup(frame->label);

	if (fits_in_row(tree, frame, text)) {
		fputs(REPORT_CALLS, tree->out);
		tree->column += strlen(REPORT_CALLS);
	} else {
		end_row(tree);
		start_row(tree, branch->ticks, indent, joint);
	}
	fputs(text, tree->out);
	tree->column += text_width(text);
	tree->last = frame;
}

/* Whether all that matters of @parent goes on into one child. */
static bool is_straight(const struct tree *tree, const struct branch *parent,
			const branch_list *children)
{
	return children->count && is_large(tree, children->items->ticks) &&
	       !is_large(tree, parent->ticks - children->items->ticks);
}

/* Plumbing is left out, but for where it takes time itself or a branch has no other name. */
static bool is_shown(const struct tree *tree, const struct view_frame *frame,
		     const branch_list *children, bool straight)
{
	if (!report_is_plumbing(frame) || (!straight && !tree->last))
		return true;
	vec_for_each(child, children)
		if (frame_at(tree->view, child->paths, child->depth) == &running &&
		    is_large(tree, child->ticks))
			return true;
	return false;
}

static void print_fork(struct tree *tree, const branch_list *children);

/* A chain of calls stays in one column, and recursion on one line; only forks are indented. */
static void print_branch(struct tree *tree, struct branch branch, const char *joint,
			 const char *below)
{
	size_t outer = tree->indent.count, indent = outer;
	branch_list children = {};
	bool straight = true;

	vec_append(&tree->indent, below, strlen(below));
	while (straight) {
		const struct view_frame *frame = frame_at(tree->view, branch.paths, branch.depth);
		const struct view_frame *next;
		struct branch first = branch;
		uint32_t repeats = 0;

		do {
			repeats++;
			split(tree, &branch, branch.depth + 1, &children);
			straight = is_straight(tree, &branch, &children);
			if (straight)
				branch = children.items[0];
			next = straight ? frame_at(tree->view, branch.paths, branch.depth) : NULL;
		} while (!compare_frames(frame, next));
		if (!is_shown(tree, frame, &children, straight))
			continue;
		print_frame(tree, &first, repeats, indent, joint);
		indent = tree->indent.count;
		joint = "";
	}
	end_row(tree);
	print_fork(tree, &children);
	tree->indent.count = outer;
	vec_free(&children);
}

static void print_fork(struct tree *tree, const branch_list *children)
{
	uint64_t folded = 0;
	size_t i = 0;

	for (; i < children->count && is_large(tree, children->items[i].ticks); i++) {
		bool last = i + 1 == children->count;

		print_branch(tree, children->items[i], last ? "└─ " : "├─ ", last ? "   " : "│  ");
	}
	if (i == children->count)
		return;
	for (size_t j = i; j < children->count; j++)
		folded += children->items[j].ticks;
	start_row(tree, folded, tree->indent.count, "└─ ");
	fprintf(tree->out, "(%zu small branch%s)\n", children->count - i,
		children->count - i == 1 ? "" : "es");
}

/* The ticks of the stack at which a crowd sleeps for nine tenths of its time, or 0. */
static uint64_t resting_ticks(const struct branch *root)
{
	struct map ticks = {};
	uint64_t most = 0;

	for (const struct path *path = root->paths; path < root->paths + root->count; path++) {
		struct map_entry *entry = map_insert(&ticks, (uintptr_t)path->stack);

		entry->value += path->ticks;
		if (path->stack->state == STATE_SLEEPING && entry->value > most)
			most = entry->value;
	}
	map_free(&ticks);
	return 10 * most >= 9 * root->ticks ? most : 0;
}

void report_tree(const struct view *view, const struct view_sample *samples, size_t count,
		 uint64_t threads, FILE *out)
{
	AUTO_FREE struct path *paths = xcalloc(count, sizeof(*paths));
	struct tree tree = { .view = view, .out = out };
	struct branch root = { .paths = paths, .count = count };
	branch_list children = {};

	for (size_t i = 0; i < count; i++) {
		paths[i] = (struct path){ &view->stacks[samples[i].stack], samples[i].ticks };
		root.ticks += samples[i].ticks;
	}
	qsort_r(paths, count, sizeof(*paths), by_frames, (void *)view);
	tree.ticks = root.ticks;
	tree.work = root.ticks - (threads >= CROWD ? resting_ticks(&root) : 0);
	vec_reserve(&tree.indent, 1);
	split(&tree, &root, 0, &children);
	if (children.count == 1)
		print_branch(&tree, children.items[0], "", "");
	else
		print_fork(&tree, &children);
	vec_free(&children);
	vec_free(&tree.indent);
}
