/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A finished profile, after filters and frame options: what the writers read. It is plain data,
 * valid during the call to the writer. Ids are indexes into its arrays.
 *
 * No string is NULL: unknown text is "". All have been through text_clean(), so they are valid
 * UTF-8 on one line, but they may hold any punctuation. The content and the order depend only on
 * the events, the options and the needs, so a writer that consults nothing else (no clock, no
 * pointer order) gives the same bytes live and from a recording.
 */
#ifndef PROFILE_VIEW_H
#define PROFILE_VIEW_H

#include <string.h>

#include "profile/gaps.h"
#include "profile/options.h"
#include "profile/place.h"
#include "profile/session.h"

/* What a format needs beyond names and counts. Each costs memory. */
#define VIEW_THREADS 0x01u /* every thread apart, with its ids */
#define VIEW_TIMELINE 0x02u /* view_thread.spans; implies VIEW_THREADS */
#define VIEW_SOURCE 0x04u /* view_frame.file and .line, even without --lines */
#define VIEW_MODULES 0x08u /* view_frame.module and .build_id */
#define VIEW_ADDRESSES 0x10u /* view_frame.address; implies VIEW_MODULES */
#define VIEW_WAITS 0x20u /* view.waits; implies VIEW_THREADS */
#define VIEW_LAST_TICK 0x40u /* view.last; implies VIEW_THREADS */
#define VIEW_BUDGET \
	0x80u /* with VIEW_TIMELINE, and no waits: merge to stay small; see view.grain */
#define VIEW_IDLE 0x100u /* view_thread.idle */
#define VIEW_PLACES 0x200u /* view.places */
#define VIEW_HOPS 0x400u /* view_stack.hops; implies --blame */
#define VIEW_HOPS_IF_BLAME 0x800u /* the same, but only with --blame */
#define VIEW_SCRIPT 0x1000u /* --frames script is the default */
#define VIEW_INTERPRETER 0x2000u /* view_frame.interpreter */
#define VIEW_PROCESSES 0x4000u /* view_thread.title and .cgroup */
#define VIEW_NOT_OURS 0x8000u /* without wtread itself, unless a filter asks for it */

/* Without VIEW_THREADS or --per-thread, threads after this many are merged by name. */
#define VIEW_THREADS_APART 32
#define VIEW_THREADS_APART_IF_IDLE 4096 /* the same with VIEW_IDLE, for those that ran */

/* The view keeps this many of the longest waits. */
#define VIEW_MAX_WAITS 10000

enum view_frame_kind {
	VIEW_FRAME_USER,
	VIEW_FRAME_KERNEL,
	VIEW_FRAME_MARK, /* "[truncated]", "[incomplete]", "[lost]", and FRAME_PSEUDO frames */
	VIEW_FRAME_STATE, /* "[sleeping]" and the like */
	VIEW_FRAME_HOLDER, /* links such as "[held by NAME]", and "[deadlock]" */
};

struct view_frame {
	const char *name; /* the function, demangled unless --no-demangle */
	const char *label; /* to show: the name, with " (file.c:12)" under --lines; no "_[k]" */
	const char *file;
	const char *module;
	const char *build_id;
	uint64_t address;
	uint32_t line;
	enum view_frame_kind kind;
	bool inlined;
	bool interpreter; /* --frames script would hide it here */
};

/* Whether it is the mark "[uncertain: NAME]", which stands for no call. */
static inline bool view_frame_is_doubt(const struct view_frame *frame)
{
	return frame->kind == VIEW_FRAME_MARK &&
	       !strncmp(frame->name, FRAME_NAME_UNCERTAIN, strlen(FRAME_NAME_UNCERTAIN) - 1);
}

enum hop_kind {
	HOP_THREAD,
	HOP_NAME, /* the other side is only a name */
	HOP_CYCLE, /* it is a thread that is earlier in the chain */
	HOP_DEADLOCK, /* the same, and none of them can go on */
};

/* A step of a wait chain. The first is the waiter, with no name or link. Threads come first. */
struct view_hop {
	const char *name; /* as in the link's frame */
	const char *syscall;
	const char *place; /* from place_summarise(), or what keeps the thread from a CPU */
	uint32_t first, end; /* its frames in the stack */
	enum hop_kind kind;
	enum link_kind link; /* from the hop before it */
	enum thread_state state;
	enum place_kind place_kind;
	bool outside; /* of the target */
};

/*
 * The frames are those of a folded line after the thread's name, outermost first: the mark, user
 * frames, kernel frames, the state unless running, then any holders with their frames and states.
 * A running thread with no frames has depth 0.
 */
struct view_stack {
	const uint32_t *frames;
	uint32_t depth;
	enum thread_state state; /* of the thread itself, not of a holder */
	enum stack_mark mark;
	const char *syscall;
	const struct view_hop *hops; /* none unless the thread waits, or if the stack was merged */
	uint32_t hop_count;
};

/* Ticks @start to @start + @ticks - 1, all alike. */
struct view_span {
	uint64_t start;
	uint64_t ticks;
	uint32_t stack;
	union {
		int32_t cpu; /* or CPU_UNKNOWN */
		uint32_t steps; /* if view.grain is not 0 */
	};
	const char *object;
};

/* A thread under one name: after a rename it goes on as another entry with the same ids. */
struct view_thread {
	const char *name; /* never empty */
	const char *label; /* the first frame: the name, or "name-pid/tid" with --per-thread */
	const char *title, *cgroup; /* of its process, at its last tick; "" when merged */
	uint32_t pid, tid; /* 0 when merged */
	uint64_t members; /* 1 unless merged */
	uint64_t ticks; /* never 0 */
	bool idle; /* it never woke in the interval, but to start or to exit; false if merged */
	uint64_t state_ticks[STATE_COUNT];
	const struct view_span *spans; /* in order, not overlapping; filters leave gaps */
	size_t span_count;
};

/* Each pair of thread and stack appears once. */
struct view_sample {
	uint32_t thread;
	uint32_t stack;
	uint64_t ticks;
};

/* A stretch off the CPU, in one state, during which the thread never ran. */
struct view_wait {
	uint64_t start;
	uint64_t ticks;
	uint64_t counted; /* of .ticks, those in this interval that passed the filters */
	/* The gaps in which it began and ended: the ticks before .start, and the last of .ticks. */
	uint64_t gap_before, gap_after;
	uint32_t thread;
	uint32_t stack; /* if its holder changed, this and the holder are of the largest share */
	const char *object;
	enum link_kind link;
	const char *holder_name; /* of the other side; "" without one */
	uint32_t holder_tid; /* 0 unless that is a thread */
	uint64_t key, holder_key; /* the same number means the same thread */
	bool began_earlier; /* it was under way at the start, or follows lost ticks */
	bool unfinished; /* it was under way at the end, or lost ticks follow */
};

/* A thread outside the target, at view.last_tick. It has no times, and .wait.thread is unset. */
struct view_outsider {
	struct view_thread thread;
	struct view_wait wait;
};

/* How long the threads of one name waited for one place, at one stack. */
struct view_place {
	const char *text, *thread_name;
	enum place_kind kind;
	uint32_t stack;
	bool held; /* an owner was named */
	uint64_t ticks;
};

/* The best guess at a wait's length, in half ticks: each end lies in the middle of its gap. */
static inline uint64_t view_wait_half_ticks(const struct view_wait *wait)
{
	return 2 * wait->ticks + wait->gap_before - wait->gap_after;
}

struct view {
	const struct session *session;
	const struct view_options *options;
	const char *filter; /* the filters as typed, such as "--state iowait" */
	uint64_t first_tick, end_tick; /* the view covers first_tick to end_tick - 1 */
	uint64_t start_ns; /* CLOCK_REALTIME at first_tick */
	uint64_t duration_ns;
	uint64_t period_ns; /* one tick, rounded down */
	uint64_t ticks; /* the sum over all samples */
	/* Of the interval's ticks, those at which threads were looked at, and those in gaps. */
	uint64_t looks, gap_ticks;
	uint64_t longest_gap; /* in ticks */
	bool left_ours_out; /* for VIEW_NOT_OURS */
	uint64_t ours_running; /* the ticks that those threads ran for */
	/*
	 * Ticks with no data at all, as between two recordings. The list may reach past the view.
	 */
	uint64_t hole_ticks;
	const struct gap *holes;
	size_t hole_count;
	const struct view *base; /* with --base: what to show the change from */
	const char *merged; /* for the user: what was merged to meet a budget, or "" */
	/*
	 * 0 unless something was merged. Time then passes in steps of this many ticks, counted from
	 * tick 0. A span says that .ticks ticks fell within the .steps steps from .start on, and
	 * the spans of a thread overlap and are in no order. Merged threads have the ids 0.
	 */
	uint64_t grain;

	const struct view_frame *frames; /* some frames and stacks may be in no sample */
	size_t frame_count;
	const struct view_stack *stacks;
	size_t stack_count;
	const struct view_thread *threads;
	size_t thread_count;
	const struct view_sample *samples;
	size_t sample_count;

	const struct view_wait *waits; /* longest first */
	size_t wait_count;
	uint64_t waits_seen; /* including those too short to be kept */
	const struct view_wait *last; /* every thread at last_tick, running ones too */
	size_t last_count;
	uint64_t last_tick; /* the last in which any thread passed the filters */
	const struct view_outsider *outsiders; /* those in the chains of .last */
	size_t outsider_count;

	const struct view_place *places; /* a wait for several places counts for each */
	size_t place_count;
	uint64_t dropped_place_ticks; /* of the lightest, when there were too many */
};

#endif
