// SPDX-License-Identifier: GPL-2.0
/*
 * Runs a program under ptrace and unwinds it with both engines.
 *
 *	tracer step PROGRAM...       every instruction, from the first
 *	tracer tour PROGRAM...       every instruction between the program's two breakpoints
 *	tracer watch PROGRAM...      the same, for a program that leaves frames without returning
 *	tracer sample N PROGRAM...   every thread, N times, after the program's first line of output
 *	tracer burst N PROGRAM...    the same for the main thread, with some hundred steps each time
 *
 * Each walk is a line: the reason it ended, a tab, and the frames, outermost first. With
 * step, tour and burst, the tracer keeps its own record of calls and returns, which owes nothing to
 * unwind information. A frame that is not in that record, or on which the engines differ, adds a
 * line that begins with WRONG.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/map.h"
#include "base/memory.h"
#include "support/machine.h"
#include "support/process.h"
#include "symbols/symbols.h"

#define STACK_LIMIT (256 << 10)
#define SAMPLE_PERIOD_US 1000
#define TIME_LIMIT_S 300
#define MAX_CALL_LENGTH 9
#define BURST_STEPS 300
#define OTHER_STACKS 2
#define GO_SYSTEM_DEPTH 8192

/* A frame that is waiting for control to come back to @pc, with sp at or above @sp. */
struct caller {
	uint64_t pc;
	uint64_t sp;
	bool exact; /* a signal's trampoline, or what the signal interrupted */
};

struct thread {
	pid_t tid;
	bool started;
	bool signalled; /* the last step delivered a signal */
	bool interrupted;
	struct machine_thread now;
	VEC(struct caller) callers;
};

static struct process process;
static struct unwinder *engines[2];
static struct symbols *symbols;
static struct map threads, seen;
static bool keeps_record = true;

static struct thread *thread_of(pid_t tid)
{
	struct map_entry *entry = map_insert(&threads, tid);

	if (!entry->pointer)
		entry->pointer = xmemdup(&(struct thread){ .tid = tid }, sizeof(struct thread));
	return entry->pointer;
}

static void forget_thread(struct thread *thread)
{
	map_remove(&threads, thread->tid);
	vec_free(&thread->callers);
	free(thread);
}

static uint64_t peek(const struct thread *thread, uint64_t address)
{
	return ptrace(PTRACE_PEEKDATA, thread->tid, address, NULL);
}

static uint64_t address_of(const struct walk_frame *frame, uint64_t near)
{
	const struct mapping *mapping = space_find(process.space, near);

	return mapping && mapping->object == frame->object ? frame->address + mapping->bias : 0;
}

static const char *walk_end_name(enum walk_end end)
{
	static const char *const names[WALK_END_COUNT] = {
		[WALK_END_OUTERMOST] = "outermost frame",
		[WALK_END_STACK_SWITCH] = "base of a runtime's own stack",
		[WALK_END_SNAPSHOT] = "end of the snapshot",
		[WALK_END_TOO_DEEP] = "too many frames",
		[WALK_END_ABSENT_PAGE] = "stack page not in memory",
		[WALK_END_OTHER_STACK] = "caller on another stack",
		[WALK_END_NO_MAPPING] = "address in no known code",
		[WALK_END_NO_RULE] = "no unwind information",
		[WALK_END_BAD_FRAME] = "impossible frame",
		[WALK_END_IN_TRANSIT] = "between two frames",
		[WALK_END_UNCHECKED] = "generated code was not read",
		[WALK_END_32BIT] = "32-bit code",
	};

	return names[end];
}

static void print_walk(const char *label, const struct walk *walk)
{
	printf("%s%s\t", label, walk_end_name(walk->end));
	for (size_t i = walk->count; i--;) {
		const struct symbol_frame *names;

		symbols_resolve(symbols, walk->frames[i].object, walk->frames[i].address, &names);
		printf("%s%s", names->name, i ? ";" : "");
	}
	if (walk->count)
		printf("\t%s+%#" PRIx64, walk->frames->object->name, walk->frames->address);
	putchar('\n');
}

static bool same_frames(const struct walk *a, const struct walk *b)
{
	return a->count == b->count && a->end == b->end &&
	       !memcmp(a->frames, b->frames, a->count * sizeof(*a->frames));
}

static size_t read_memory(const struct live_memory *memory, uint64_t address, void *buffer,
			  size_t size)
{
	struct iovec here = { buffer, size }, there = { (void *)address, size };

	(void)memory;
	return MAX(process_vm_readv(process.pid, &here, 1, &there, 1, 0), 0);
}

/* As the module finds it. */
static struct wts_go_thread find_go_thread(const struct thread *thread)
{
	uint64_t m = peek(thread, thread->now.goroutine + 48);
	uint64_t system = peek(thread, m), g = peek(thread, m + 184);

	if (m == UINT64_MAX || peek(thread, system + 48) != m)
		return (struct wts_go_thread){};
	if (peek(thread, g + 48) != m)
		g = peek(thread, m + 192);
	if (peek(thread, g + 48) != m)
		return (struct wts_go_thread){ .system_sp = peek(thread, system + 56) };
	return (struct wts_go_thread){
		peek(thread, system + 56), peek(thread, g),
		peek(thread, g + 8),	   peek(thread, g + 56),
		peek(thread, g + 64),	   peek(thread, g + 88) ?: peek(thread, g + 96)
	};
}

/* Copies every stack that the module might. */
static void add_sequel(const struct thread *thread, struct snapshot *snapshot,
		       struct snapshot others[OTHER_STACKS])
{
	uint64_t starts[OTHER_STACKS] = {};

	snapshot->go = find_go_thread(thread);
	if (snapshot->go.system_sp) {
		starts[0] = snapshot->go.low + 128;
		starts[1] = snapshot->go.system_sp - GO_SYSTEM_DEPTH;
	}
	vec_for_each(caller, &thread->callers)
		if (caller->exact && !starts[0])
			starts[0] = caller->sp;
	for (size_t i = 0; i < OTHER_STACKS && starts[i]; i++) {
		others[i] = (struct snapshot){ .regs[DWARF_SP] = starts[i] };
		process_copy_stack(&process, &others[i], STACK_LIMIT);
		snapshot->other_count++;
	}
	snapshot->others = others;
}

static struct walk unwind(const struct thread *thread)
{
	struct snapshot snapshot = { .is_32bit = thread->now.is_32bit };
	static struct live_memory memory = { .read = read_memory };
	struct snapshot others[OTHER_STACKS];
	struct walk walk, other;

	memcpy(snapshot.regs, thread->now.regs, sizeof(snapshot.regs));
	memory.age++;
	snapshot.memory = &memory;
	add_sequel(thread, &snapshot, others);
	process_copy_stack(&process, &snapshot, STACK_LIMIT);
	unwinder_walk(engines[UNWIND_LIBDW], process.space, &snapshot, &walk);
	unwinder_walk(engines[UNWIND_LIBUNWIND], process.space, &snapshot, &other);
	print_walk("", &walk);
	if (!same_frames(&walk, &other))
		print_walk("WRONG: libunwind has ", &other);
	snapshot_free(&snapshot);
	while (snapshot.other_count)
		snapshot_free(&others[--snapshot.other_count]);
	return walk;
}

/* With @known_base false, the frames that were there when the record began are not in it. */
static void check_walk(const struct thread *thread, const struct walk *walk, bool known_base)
{
	size_t depth = thread->callers.count + 1;
	bool right = !known_base || walk->count <= depth;

	if (walk_end_mark(walk->end) == WALK_COMPLETE && walk->count < depth)
		right = false;
	for (size_t i = 1; i < walk->count && i < depth; i++) {
		const struct caller *caller = &thread->callers.items[depth - 1 - i];
		uint64_t expected = caller->pc - !caller->exact;

		right &= address_of(&walk->frames[i], expected) == expected;
	}
	if (!right)
		print_walk("WRONG: the calls made differ from ", walk);
}

/* At a function's first instruction. */
static uint64_t return_address(const struct thread *thread)
{
	const uint64_t *regs = thread->now.regs;

	return HAS_LINK_REGISTER ? regs[DWARF_RETURN] : peek(thread, regs[DWARF_SP]);
}

static void note_signal_frame(struct thread *thread)
{
	uint64_t sp = thread->now.regs[DWARF_SP], saved[DWARF_REG_COUNT];
	ucontext_t context = {};

	read_memory(NULL, sp + machine_context_offset, &context, sizeof(context));
	machine_read_context(&context, saved);
	vec_push(&thread->callers, (struct caller){ saved[DWARF_PC], saved[DWARF_SP], true });
	vec_push(&thread->callers,
		 (struct caller){ return_address(thread), sp + CALL_PUSHES, true });
}

static bool has_called(const struct thread *thread, const uint64_t *before)
{
	const uint64_t *regs = thread->now.regs;
	uint64_t back;

	if (regs[DWARF_SP] != before[DWARF_SP] - CALL_PUSHES)
		return false;
	back = return_address(thread);
	if (HAS_LINK_REGISTER && back == before[DWARF_PC] + INSN_ALIGNMENT) {
		uint32_t insn = peek(thread, before[DWARF_PC]);

		return insn >> 26 == 0x25 || insn >> 10 == 0x358fc0; /* bl, blr */
	}
	return !HAS_LINK_REGISTER && back != regs[DWARF_PC] &&
	       back - before[DWARF_PC] - 1 < MAX_CALL_LENGTH;
}

static void note_step(struct thread *thread, const uint64_t *before)
{
	uint64_t pc = thread->now.regs[DWARF_PC], sp = thread->now.regs[DWARF_SP];
	size_t depth = thread->callers.count;

	if (thread->signalled) {
		note_signal_frame(thread);
	} else if (has_called(thread, before)) {
		vec_push(&thread->callers,
			 (struct caller){ return_address(thread), before[DWARF_SP], false });
	} else if (depth && thread->callers.items[depth - 1].pc == pc &&
		   (thread->callers.items[depth - 1].sp <= sp ||
		    sp == before[DWARF_SP] + CALL_PUSHES)) {
		thread->callers.count--;
	} else if (depth && thread->callers.items[0].sp + HAS_LINK_REGISTER <= sp) {
		/* musl's loader enters the program by resetting sp, from inside a call. */
		thread->callers.count = 0;
	}
}

/* A loop comes to the same instruction with the same callers thousands of times. */
static bool is_new_place(const struct thread *thread)
{
	uint64_t hash = thread->now.regs[DWARF_PC] ^ (uint64_t)thread->tid << 48;

	if (!keeps_record)
		hash ^= thread->now.regs[DWARF_SP] * 0x9e3779b97f4a7c15ULL;
	vec_for_each(caller, &thread->callers)
		hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15ULL + caller->pc;
	return !map_insert(&seen, hash)->value++;
}

static void look_at_step(struct thread *thread, bool known_base)
{
	struct machine_thread before = thread->now;
	struct walk walk;

	machine_read_thread(thread->tid, &thread->now);
	if (thread->started && keeps_record)
		note_step(thread, before.regs);
	if (!thread->started || thread->now.syscall >= 0 ||
	    !space_find(process.space, thread->now.regs[DWARF_PC]))
		process_refresh(&process);
	thread->started = true;
	thread->signalled = false;
	if (!is_new_place(thread))
		return;
	walk = unwind(thread);
	if (keeps_record)
		check_walk(thread, &walk, known_base || thread->tid != process.pid);
}

static bool at_breakpoint(pid_t tid)
{
	siginfo_t info;

	return !ptrace(PTRACE_GETSIGINFO, tid, NULL, &info) && info.si_signo == SIGTRAP &&
	       info.si_code == (HAS_LINK_REGISTER ? SI_TKILL : SI_KERNEL);
}

/* The main thread is stopped. */
static void step_all(bool from_start)
{
	pid_t tid = process.pid;
	int status = W_STOPCODE(SIGTRAP);

	do {
		struct thread *thread = thread_of(tid);
		long signal = WSTOPSIG(status);

		if (!WIFSTOPPED(status)) {
			if (status)
				errx(1, "the program ended with status %#x", status);
			forget_thread(thread);
			continue;
		}
		if (!from_start && thread->started && at_breakpoint(tid))
			return;
		if (signal == SIGTRAP) {
			signal = 0;
			/* A thread is also stopped inside clone(), in the middle of its step. */
			if (status >> 16 != PTRACE_EVENT_CLONE)
				look_at_step(thread, from_start);
		} else if (signal == SIGCHLD) {
			signal = 0;
		} else {
			thread->signalled = true;
		}
		machine_step(tid, signal);
	} while ((tid = waitpid(-1, &status, __WALL)) > 0);
}

/* Handles one stop while sampling. False if there is none, or nothing is left. */
static bool handle_stop(int flags)
{
	int status;
	pid_t tid = waitpid(-1, &status, __WALL | flags);
	struct thread *thread;

	if (tid <= 0)
		return false;
	thread = thread_of(tid);
	if (!WIFSTOPPED(status)) {
		forget_thread(thread);
		return true;
	}
	if (thread->interrupted && machine_read_thread(tid, &thread->now))
		unwind(thread);
	thread->interrupted = false;
	ptrace(PTRACE_CONT, tid, NULL, status >> 16 ? 0L : (long)WSTOPSIG(status));
	return true;
}

static bool any_interrupted(void)
{
	map_for_each(entry, &threads)
		if (((struct thread *)entry->pointer)->interrupted)
			return true;
	return false;
}

/* Waits for the main thread's next stop, and lets other threads go on from theirs. */
static int await_main_thread(void)
{
	int status;
	pid_t tid;

	while ((tid = waitpid(-1, &status, __WALL)) != process.pid && tid > 0)
		ptrace(PTRACE_CONT, tid, NULL, status >> 16 ? 0L : (long)WSTOPSIG(status));
	if (tid < 0 || !WIFSTOPPED(status))
		errx(1, "the program ended early");
	return status;
}

static void step_burst(void)
{
	struct thread *thread = thread_of(process.pid);
	int status;

	ptrace(PTRACE_INTERRUPT, process.pid, NULL, NULL);
	status = await_main_thread();
	thread->started = false;
	thread->callers.count = 0;
	for (int steps = BURST_STEPS; steps && WSTOPSIG(status) == SIGTRAP; steps--) {
		look_at_step(thread, false);
		machine_step(process.pid, 0);
		status = await_main_thread();
	}
	ptrace(PTRACE_CONT, process.pid, NULL,
	       WSTOPSIG(status) == SIGTRAP ? 0L : (long)WSTOPSIG(status));
}

static void sample_all(long rounds, int output, bool in_bursts)
{
	char byte = 0;

	thread_of(process.pid);
	ptrace(PTRACE_CONT, process.pid, NULL, NULL);
	while (byte != '\n' && threads.count)
		if (!handle_stop(WNOHANG) && read(output, &byte, 1) != 1)
			usleep(SAMPLE_PERIOD_US);
	while (rounds-- && threads.count) {
		while (handle_stop(WNOHANG))
			;
		usleep(SAMPLE_PERIOD_US);
		if (in_bursts) {
			step_burst();
			continue;
		}
		process_refresh(&process);
		map_for_each(entry, &threads)
			((struct thread *)entry->pointer)->interrupted =
				!ptrace(PTRACE_INTERRUPT, (pid_t)entry->key, NULL, NULL);
		while (any_interrupted() && handle_stop(0))
			;
	}
}

static void run_until_trap(pid_t pid)
{
	int status;

	do {
		ptrace(PTRACE_CONT, pid, NULL, NULL);
		if (waitpid(pid, &status, 0) != pid || !WIFSTOPPED(status))
			errx(1, "the program ended early");
	} while (WSTOPSIG(status) != SIGTRAP);
}

/* Leaves the program stopped in its exec, with its standard output going to @output. */
static pid_t launch(char **command, int *output)
{
	int go[2], out[2], status;
	pid_t pid;
	char byte;

	if (pipe2(go, O_CLOEXEC) || pipe2(out, O_CLOEXEC | O_NONBLOCK))
		err(1, "pipe");
	pid = fork();
	if (!pid) {
		close(go[1]);
		dup2(out[1], STDOUT_FILENO);
		if (read(go[0], &byte, 1) == 1)
			execvp(command[0], command);
		_exit(127);
	}
	if (ptrace(PTRACE_SEIZE, pid, NULL,
		   PTRACE_O_EXITKILL | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC) ||
	    write(go[1], "", 1) != 1 || waitpid(pid, &status, 0) != pid || !WIFSTOPPED(status))
		err(1, "cannot trace %s", command[0]);
	*output = out[0];
	return pid;
}

int main(int argc, char **argv)
{
	bool in_bursts = argc > 3 && !strcmp(argv[1], "burst");
	bool sampling = in_bursts || (argc > 3 && !strcmp(argv[1], "sample"));
	bool touring = argc > 2 && !strcmp(argv[1], "tour");
	int output;

	if (argc > 2 && !strcmp(argv[1], "watch")) {
		touring = true;
		keeps_record = false;
	}
	if (!sampling && !touring && (argc < 3 || strcmp(argv[1], "step") != 0))
		errx(2, "usage: tracer step|tour|watch|sample N|burst N PROGRAM...");
	alarm(TIME_LIMIT_S);
	engines[UNWIND_LIBDW] = unwinder_create(UNWIND_LIBDW);
	engines[UNWIND_LIBUNWIND] = unwinder_create(UNWIND_LIBUNWIND);
	symbols = symbols_create(&(struct symbols_options){});
	process_init(&process, launch(argv + (sampling ? 3 : 2), &output));
	if (touring)
		run_until_trap(process.pid);
	if (sampling)
		sample_all(strtol(argv[2], NULL, 10), output, in_bursts);
	else
		step_all(!touring);
	return 0;
}
