// SPDX-License-Identifier: GPL-2.0
#include "profile/wait_kind.h"

#include "base/memory.h"

/* How many frames above the call are searched for one that says what it is for. */
#define HINT_DEPTH 24

/* Parts of names. The innermost frame that has one decides. */
static const struct {
	const char *part;
	enum wait_kind kind;
} hints[] = {
	{ "pthread_mutex_", WAIT_LOCK },
	{ "pthread_rwlock_", WAIT_LOCK },
	{ "lll_lock_wait", WAIT_LOCK },
	{ "mtx_lock", WAIT_LOCK },
	{ "lock_contended", WAIT_LOCK }, /* Rust */
	{ "RawMutex", WAIT_LOCK },
	{ "Mutex::Lock", WAIT_LOCK },
	{ "runtime.lock", WAIT_LOCK },
	{ "ObjectMonitor::enter", WAIT_LOCK },
	{ "ObjectMonitor::Enter", WAIT_LOCK },
	{ "ReentrantLock.lock", WAIT_LOCK },
	{ "LockAcquire", WAIT_LOCK }, /* PostgreSQL */
	{ "take_gil", WAIT_LOCK },
	{ "[GIL]", WAIT_LOCK },
	{ "pthread_join", WAIT_STREAM },
	{ "pthread_clockjoin", WAIT_STREAM },
	{ "JVM_Sleep", WAIT_TIMER },
	{ "Thread.sleep", WAIT_TIMER },
	{ "runtime.stopm", WAIT_WORK },
	{ "runtime.findRunnable", WAIT_WORK },
	{ "runtime.sysmon", WAIT_WORK },
	{ "runtime.templateThread", WAIT_WORK },
	{ "ThreadPoolExecutor.getTask", WAIT_WORK },
	{ "ForkJoinPool.awaitWork", WAIT_WORK },
	{ "::park_condvar", WAIT_WORK }, /* Tokio */
	{ "::park_driver", WAIT_WORK },
};

static bool starts_with_any(const char *text, const char *const *starts)
{
	for (; *starts; starts++)
		if (strncmp(text, *starts, strlen(*starts)) == 0)
			return true;
	return false;
}

#define STARTS_WITH(text, ...) starts_with_any(text, (const char *const[]){ __VA_ARGS__, NULL })

static bool is_code(const struct view_frame *frame)
{
	return frame->kind != VIEW_FRAME_KERNEL && frame->kind != VIEW_FRAME_MARK &&
	       frame->kind != VIEW_FRAME_STATE && frame->kind != VIEW_FRAME_HOLDER;
}

bool frame_is_program(const struct view_frame *frame)
{
	return is_code(frame) &&
	       !STARTS_WITH(basename(frame->module), "libc.", "libc-", "libpthread", "ld-",
			    "libstdc++", "libc++", "libgcc", "libjvm", "libpython", "[vdso]") &&
	       !STARTS_WITH(frame->name, "_start", "__", "std::", "core::", "runtime.", "syscall.",
			    "internal/", "java.", "jdk.", "sun.");
}

static enum wait_kind hinted(const struct view *view, const struct view_stack *stack,
			     const struct view_hop *hop, enum wait_kind otherwise)
{
	size_t looked = 0;

	for (uint32_t i = hop->end; i > hop->first && looked < HINT_DEPTH; i--) {
		const struct view_frame *frame = &view->frames[stack->frames[i - 1]];

		if (frame->kind == VIEW_FRAME_KERNEL || view_frame_is_doubt(frame))
			continue;
		looked++;
		for (size_t hint = 0; hint < ARRAY_SIZE(hints); hint++)
			if (strstr(frame->name, hints[hint].part))
				return hints[hint].kind;
	}
	return otherwise;
}

static bool is_kernel_thread(const struct view *view, const struct view_stack *stack,
			     const struct view_hop *hop)
{
	for (uint32_t i = hop->first; i < hop->end; i++)
		if (STARTS_WITH(view->frames[stack->frames[i]].name, "kthread"))
			return view->frames[stack->frames[i]].kind == VIEW_FRAME_KERNEL;
	return false;
}

static enum wait_kind by_place(const struct view_hop *hop)
{
	bool polls = syscall_polls(hop->syscall);
	bool reads = polls || STARTS_WITH(hop->syscall, "read", "recv");

	switch (hop->place_kind) {
	case PLACE_PEER:
		return WAIT_PEER;
	case PLACE_CLIENT:
		return reads ? WAIT_WORK : WAIT_PEER;
	case PLACE_LISTENER:
	case PLACE_TERMINAL:
		return reads ? WAIT_WORK : WAIT_OTHER;
	case PLACE_PIPE:
	case PLACE_UNIX:
		return WAIT_STREAM;
	case PLACE_OTHER:
		return polls ? WAIT_POLL : WAIT_EVENT;
	default:
		return polls ? WAIT_POLL : WAIT_OTHER;
	}
}

static enum wait_kind by_call(const struct view *view, const struct view_stack *stack,
			      const struct view_hop *hop)
{
	const char *call = hop->syscall;
	enum wait_kind kind = by_place(hop);

	if (STARTS_WITH(call, "fsync", "fdatasync", "sync", "msync"))
		return WAIT_DISK;
	if (STARTS_WITH(call, "flock", "fcntl"))
		return WAIT_LOCK;
	if (hop->state == STATE_UNINTERRUPTIBLE)
		return STARTS_WITH(call, "vfork", "clone") ? WAIT_STREAM : WAIT_OTHER;
	if (strstr(call, "nanosleep"))
		return WAIT_TIMER;
	if (STARTS_WITH(call, "accept", "pause", "rt_sigtimedwait", "rt_sigsuspend") ||
	    (!*call && is_kernel_thread(view, stack, hop)))
		return WAIT_WORK;
	if (STARTS_WITH(call, "wait"))
		return WAIT_STREAM;
	if (STARTS_WITH(call, "futex", "sem", "msgrcv", "mq_timedreceive"))
		return hinted(view, stack, hop, WAIT_EVENT);
	/* PostgreSQL waits for a row's lock in epoll_wait. */
	if (syscall_polls(call) && kind != WAIT_PEER)
		return hinted(view, stack, hop, kind);
	return kind;
}

enum wait_kind wait_kind_of(const struct view *view, const struct view_stack *stack,
			    const struct view_hop *hop)
{
	switch (hop->state) {
	case STATE_RUNNABLE:
		return WAIT_CPU;
	case STATE_THROTTLED:
		return WAIT_THROTTLED;
	case STATE_STOPPED:
	case STATE_FROZEN:
		return WAIT_HALTED;
	case STATE_IOWAIT:
		return WAIT_DISK;
	case STATE_SLEEPING:
	case STATE_UNINTERRUPTIBLE:
		return by_call(view, stack, hop);
	default:
		return WAIT_NONE;
	}
}
