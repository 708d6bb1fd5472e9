// SPDX-License-Identifier: GPL-2.0
/*
 * Time per frame of three unwinders on the same snapshots, once they know every address. The
 * snapshots are of this process, interrupted by a timer while it wanders through 256 functions and
 * the C library. Fails if the unwinders differ on any frame, or if a goal is missed.
 */
#include <elfutils/libdwfl.h>
#include <err.h>
#include <libunwind.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "support/process.h"

#define SNAPSHOTS 400
#define STACK_LIMIT (256 << 10)
#define MAX_FRAMES 256
#define ROUNDS 30
#define LIBUNWIND_CACHE 4096

#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
			unw_proc_info_t *info, int need_unwind_info, void *context);

static struct process process;
static struct snapshot snapshots[SNAPSHOTS];
static volatile sig_atomic_t taken;

/* ---- The program that is sampled ---- */

static unsigned int wander(unsigned int depth, unsigned int seed);

static int compare(const void *left, const void *right)
{
	char text[32];

	return snprintf(text, sizeof(text), "%d", *(const int *)left - *(const int *)right) - 2;
}

static unsigned int at_bottom(unsigned int seed)
{
	int numbers[8];

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		numbers[i] = (int)(seed >> i & 63);
	qsort(numbers, ARRAY_SIZE(numbers), sizeof(*numbers), compare);
	return numbers[0];
}

/* Frames of many sizes, which save different registers. */
#define DEFINE(n)                                                                \
	static unsigned int function_##n(unsigned int depth, unsigned int seed)  \
	{                                                                        \
		volatile char local[8 + 0x##n];                                  \
                                                                                 \
		local[0] = 1;                                                    \
		return wander(depth, seed) * (0x##n & 1 ? seed : 3) + local[0] + \
		       (0x##n & 2 ? depth : 0);                                  \
	}
#define LIST(n) function_##n,
// clang-format off
#define SIXTEEN(m, n) \
	m(n##0) m(n##1) m(n##2) m(n##3) m(n##4) m(n##5) m(n##6) m(n##7) \
	m(n##8) m(n##9) m(n##a) m(n##b) m(n##c) m(n##d) m(n##e) m(n##f)
#define ALL(m) \
	SIXTEEN(m, 0) SIXTEEN(m, 1) SIXTEEN(m, 2) SIXTEEN(m, 3) SIXTEEN(m, 4) SIXTEEN(m, 5) \
	SIXTEEN(m, 6) SIXTEEN(m, 7) SIXTEEN(m, 8) SIXTEEN(m, 9) SIXTEEN(m, a) SIXTEEN(m, b) \
	SIXTEEN(m, c) SIXTEEN(m, d) SIXTEEN(m, e) SIXTEEN(m, f)
// clang-format on

ALL(DEFINE)

static unsigned int wander(unsigned int depth, unsigned int seed)
{
	static unsigned int (*const functions[])(unsigned int, unsigned int) = { ALL(LIST) };

	seed = seed * 1664525 + 1013904223;
	return depth ? functions[seed >> 24](depth - 1, seed) : at_bottom(seed);
}

/* It may allocate, since the code that it interrupts never does. */
static void take_snapshot(int number, siginfo_t *info, void *context)
{
	(void)number, (void)info;
	if (taken < SNAPSHOTS)
		process_snapshot_context(&process, context, STACK_LIMIT, &snapshots[taken++]);
}

static void capture(void)
{
	struct sigaction action = { .sa_sigaction = take_snapshot, .sa_flags = SA_SIGINFO };
	struct itimerval timer = { { .tv_usec = 200 }, { .tv_usec = 200 } };

	sigaction(SIGALRM, &action, NULL);
	setitimer(ITIMER_REAL, &timer, NULL);
	for (unsigned int seed = 0; taken < SNAPSHOTS; seed++)
		wander(12 + seed % 16, seed * 2654435761U);
	setitimer(ITIMER_REAL, &(struct itimerval){}, NULL);
}

/* ---- The unwinders. Each gives the addresses to look up, and returns how many ---- */

struct replay {
	const struct snapshot *snapshot;
	uint64_t *addresses; /* NULL when only the time matters */
	size_t count;
};

static struct replay replay;
static size_t libunwind_misses;
static bool skip_signal_masks;

static void note_frame(uint64_t pc)
{
	if (replay.addresses && replay.count < MAX_FRAMES)
		replay.addresses[replay.count] = pc - (replay.count > 0);
	replay.count++;
}

/* The stack as it was; anything else, which is unwind information, as it is. */
static uint64_t read_word(uint64_t address)
{
	uint64_t offset = address - replay.snapshot->stack_base, word;

	memcpy(&word,
	       offset < replay.snapshot->stack_size ? replay.snapshot->stack + offset :
						      (const void *)address,
	       sizeof(word));
	return word;
}

static uint64_t bias_of(const struct object *object)
{
	vec_for_each(region, &process.regions) {
		const struct mapping *mapping = space_find(process.space, region->start);

		if (mapping && mapping->object == object)
			return mapping->bias;
	}
	return 0;
}

static void run_ours(void)
{
	static struct unwinder *unwinder;
	struct walk walk;

	if (!unwinder)
		unwinder = unwinder_create(UNWIND_LIBDW);
	unwinder_walk(unwinder, process.space, replay.snapshot, &walk);
	replay.count = walk.count;
	for (size_t i = 0; replay.addresses && i < walk.count && i < MAX_FRAMES; i++)
		replay.addresses[i] = walk.frames[i].address + bias_of(walk.frames[i].object);
}

static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info, int need,
			  void *context)
{
	const struct mapping *mapping = space_find(process.space, ip);
	uint64_t header = mapping->object->eh_frame_hdr + mapping->bias;
	unw_dyn_info_t table = { .start_ip = mapping->start,
				 .end_ip = mapping->end,
				 .format = UNW_INFO_FORMAT_REMOTE_TABLE,
				 .u.rti = { .segbase = header,
					    .table_data = header + 12,
					    .table_len = (uint32_t)read_word(header + 8) } };

	libunwind_misses++;
	return search_unwind_table(space, ip, &table, info, need, context);
}

static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *context)
{
	(void)space, (void)info, (void)context;
}

static int no_dynamic_info(unw_addr_space_t space, unw_word_t *list, void *context)
{
	(void)space, (void)list, (void)context;
	return -UNW_ENOINFO;
}

static int access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
		      void *context)
{
	(void)space, (void)write, (void)context;
	*value = read_word(address);
	return 0;
}

static int access_reg(unw_addr_space_t space, unw_regnum_t reg, unw_word_t *value, int write,
		      void *context)
{
	(void)space, (void)write, (void)context;
	*value = replay.snapshot->regs[reg];
	return 0;
}

static void run_libunwind(void)
{
	static unw_accessors_t accessors = { .find_proc_info = find_proc_info,
					     .put_unwind_info = put_unwind_info,
					     .get_dyn_info_list_addr = no_dynamic_info,
					     .access_mem = access_mem,
					     .access_reg = access_reg };
	static unw_addr_space_t space;
	unw_cursor_t cursor;
	unw_word_t pc;

	if (!space) {
		space = unw_create_addr_space(&accessors, 0);
		unw_set_caching_policy(space, UNW_CACHE_GLOBAL);
		/* Only a change of size takes effect, and the first call makes none. */
		unw_set_cache_size(space, LIBUNWIND_CACHE / 2, 0);
		unw_set_cache_size(space, LIBUNWIND_CACHE, 0);
	}
	unw_init_remote(&cursor, space, &replay);
	do {
		unw_get_reg(&cursor, UNW_REG_IP, &pc);
		note_frame(pc);
	} while (unw_step(&cursor) > 0);
}

/* libunwind blocks signals around each look in its cache. This takes the C library's place. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): its names are reserved
int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
	return skip_signal_masks ? 0 : pthread_sigmask(how, set, old);
}

static void run_libunwind_unmasked(void)
{
	skip_signal_masks = true;
	run_libunwind();
	skip_signal_masks = false;
}

static pid_t next_thread(Dwfl *dwfl, void *context, void **thread)
{
	bool first = !*thread;

	(void)dwfl;
	*thread = context;
	return first ? process.pid : 0;
}

static bool memory_read(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *value, void *context)
{
	(void)dwfl, (void)context;
	*value = read_word(address);
	return true;
}

static bool set_initial_registers(Dwfl_Thread *thread, void *context)
{
	(void)context;
	return dwfl_thread_state_registers(thread, 0, DWARF_REG_COUNT, replay.snapshot->regs);
}

static int on_dwfl_frame(Dwfl_Frame *frame, void *context)
{
	Dwarf_Addr pc;

	(void)context;
	if (!dwfl_frame_pc(frame, &pc, NULL))
		return DWARF_CB_ABORT;
	note_frame(pc);
	return DWARF_CB_OK;
}

static void run_dwfl(void)
{
	static const Dwfl_Callbacks files = { .find_elf = dwfl_linux_proc_find_elf,
					      .find_debuginfo = dwfl_build_id_find_debuginfo };
	static const Dwfl_Thread_Callbacks threads = {
		.next_thread = next_thread,
		.memory_read = memory_read,
		.set_initial_registers = set_initial_registers,
	};
	static Dwfl *dwfl;

	if (!dwfl) {
		dwfl = dwfl_begin(&files);
		if (!dwfl || dwfl_linux_proc_report(dwfl, process.pid) ||
		    dwfl_report_end(dwfl, NULL, NULL) ||
		    !dwfl_attach_state(dwfl, NULL, process.pid, &threads, &replay))
			errx(1, "libdw: %s", dwfl_errmsg(-1));
	}
	dwfl_getthread_frames(dwfl, process.pid, on_dwfl_frame, NULL);
}

/* ---- Measuring ---- */

static struct contender {
	const char *name;
	void (*run)(void);
	double goal; /* times our own time; 0 for none */
	double cold_ns; /* with its own caches filled, but the CPU's holding another's data */
	double warm_ns;
} contenders[] = {
	{ "wtread (libdw rules, cached)", run_ours, 0, INFINITY, INFINITY },
	{ "libunwind, 4096-entry cache", run_libunwind, 15, INFINITY, INFINITY },
	{ "  less its two system calls", run_libunwind_unmasked, 0, INFINITY, INFINITY },
	{ "dwfl_getthread_frames", run_dwfl, 20, INFINITY, INFINITY },
};

/* Also warms the caches. Returns the number of frames. */
static size_t check_agreement(void)
{
	uint64_t addresses[ARRAY_SIZE(contenders)][MAX_FRAMES];
	size_t frames = 0;

	for (size_t i = 0; i < SNAPSHOTS; i++) {
		memset(addresses, 0, sizeof(addresses));
		for (size_t c = 0; c < ARRAY_SIZE(contenders); c++) {
			replay = (struct replay){ &snapshots[i], addresses[c], 0 };
			contenders[c].run();
			if (memcmp(addresses[0], addresses[c], sizeof(addresses[0])) != 0)
				errx(1, "%s differs on snapshot %zu", contenders[c].name, i);
		}
		frames += replay.count;
	}
	return frames;
}

static double time_one_pass(const struct contender *contender)
{
	struct timespec start, end;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
	for (size_t i = 0; i < SNAPSHOTS; i++) {
		replay = (struct replay){ .snapshot = &snapshots[i] };
		contender->run();
	}
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
	return (double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec);
}

int main(void)
{
	bool missed = false;
	size_t frames;

	unsetenv("DEBUGINFOD_URLS");
	process_init(&process, getpid());
	capture();
	frames = check_agreement();
	libunwind_misses = 0;
	/* In turns, so that a busy moment of the machine costs each the same. */
	for (size_t i = 0; i < ROUNDS * ARRAY_SIZE(contenders); i++) {
		struct contender *contender = &contenders[i % ARRAY_SIZE(contenders)];

		contender->cold_ns = fmin(contender->cold_ns, time_one_pass(contender));
		contender->warm_ns = fmin(contender->warm_ns, time_one_pass(contender));
	}
	if (libunwind_misses)
		errx(1, "libunwind's cache missed %zu times, so the comparison is unfair",
		     libunwind_misses);

	printf("%d snapshots, %zu frames, all agreeing; best of %d passes\n", SNAPSHOTS, frames,
	       ROUNDS);
	printf("%-30s %9s %7s %9s %7s %10s\n", "ns a frame", "cold", "ratio", "warm", "ratio",
	       "warm goal");
	for (size_t c = 0; c < ARRAY_SIZE(contenders); c++) {
		const struct contender *contender = &contenders[c];
		double ratio = contender->warm_ns / contenders[0].warm_ns;

		printf("%-30s %9.1f %7.1f %9.1f %7.1f", contender->name,
		       contender->cold_ns / (double)frames,
		       contender->cold_ns / contenders[0].cold_ns,
		       contender->warm_ns / (double)frames, ratio);
		if (contender->goal)
			printf(" %10.0f%s", contender->goal,
			       ratio < contender->goal ? " MISSED" : "");
		putchar('\n');
		missed |= ratio < contender->goal;
	}
	return missed;
}
