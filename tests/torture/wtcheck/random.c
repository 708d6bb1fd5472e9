// SPDX-License-Identifier: GPL-2.0
/*
 * Random calls on one descriptor, from several threads of two processes, while it is replaced
 * under them. Arguments are valid ones with a few words spoilt, so that many get past the checks.
 */
#include <poll.h>

#include "client.h"

#define THREADS 2
#define RING_SIZE (2 * WTS_MIN_RING_SIZE)

struct tally {
	unsigned int starts, handles, mappings, refusals;
};

static int device, cgroup, calls;
static struct tally *tally; /* shared with the child */
static __thread unsigned int seed;

#define COUNT(field) __atomic_add_fetch(&tally->field, 1, __ATOMIC_RELAXED)

static uint32_t below(uint32_t limit)
{
	return rand_r(&seed) % limit;
}

static uint32_t odd_number(void)
{
	switch (below(4)) {
	case 0:
		return below(4) - 2;
	case 1:
		return below(200);
	case 2:
		return (1U << below(32)) + below(3) - 1;
	default:
		return (uint32_t)rand_r(&seed) << 16 ^ rand_r(&seed);
	}
}

static void note_refusal(void)
{
	static const int documented[] = { EINVAL, E2BIG,  EFAULT, ENOTTY, ENXIO,  EALREADY, ESRCH,
					  EBADF,  ENOSPC, EBUSY,  ESTALE, EACCES, EOVERFLOW };
	size_t i = 0;

	while (i < ARRAY_SIZE(documented) && documented[i] != errno)
		i++;
	CHECK(i < ARRAY_SIZE(documented));
	COUNT(refusals);
}

union argument {
	struct wts_info info;
	struct wts_start start;
	struct wts_open open;
	struct wts_cgroup cgroup;
	struct wts_stats stats;
	struct wts_teach teach;
	struct wts_charge charge;
	struct wts_read read;
	struct wts_recipe recipe;
	struct wts_begin begin;
	uint32_t words[WTS_PAGE_SIZE / 4];
};

/* For where our own threads wait or call, so that the module does read these words. */
static struct wts_teach random_pattern(void)
{
	static __thread struct wts_word words[4];
	uint64_t ip = below(2) ? (uintptr_t)poll : (uintptr_t)ioctl;

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		words[i] = (struct wts_word){ (int32_t)odd_number(), -(int32_t)below(2), below(2) };
		if (!below(4))
			words[i].offset = WTS_WORD_REGISTER((int32_t)below(WTS_MAX_REGISTERS + 1));
	}
	return (struct wts_teach){ .size = sizeof(struct wts_teach),
				   .nr_words = below(ARRAY_SIZE(words) + 1),
				   .words = (uintptr_t)words,
				   .id = below(16),
				   .space = 1 + below(2),
				   .first_ip = ip - ip % WTS_PATTERN_BLOCK,
				   .last_ip = ip | (WTS_PATTERN_BLOCK - 1) };
}

static struct wts_read random_read(void)
{
	static __thread struct wts_range ranges[2];
	static char buffer[WTS_MAX_READ_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++)
		ranges[i] = (struct wts_range){ (uintptr_t)ranges + (int32_t)odd_number(),
						odd_number(), 0 };
	return (struct wts_read){ .size = sizeof(struct wts_read),
				  .nr_ranges = below(ARRAY_SIZE(ranges) + 1),
				  .space = 1 + below(2),
				  .ranges = (uintptr_t)ranges,
				  .buffer = (uintptr_t)buffer,
				  .flags = below(2) };
}

/* From our threads' control blocks, which are full of pointers and point to themselves. */
static struct wts_recipe random_recipe(void)
{
	struct wts_recipe recipe = { .size = sizeof(recipe),
				     .nr_steps = below(WTS_MAX_STEPS + 1),
				     .space = 1 + below(2),
				     .steps[0].base = WTS_BASE_THREAD };

	for (uint32_t n = 1; n < recipe.nr_steps; n++) {
		struct wts_step *step = &recipe.steps[n];

		step->offset = 8 * (int64_t)(below(4) ? below(4) : odd_number());
		step->head = below(4) ? 0 : WTS_BASE_STEP(below(n));
		step->base = step->head ? WTS_BASE_NODE : WTS_BASE_STEP(below(n));
	}
	return recipe;
}

static void make_valid(union argument *argument, unsigned int command)
{
	if (command == WTS_IOC_START) {
		argument->start = own_request();
		argument->start.flags = below(2 * WTS_START_WAKERS);
		if (argument->start.flags >= WTS_START_CHAINS)
			argument->start.flags |= WTS_START_STATES | WTS_START_CHAINS;
		argument->start.flags |= below(4) ? 0 : WTS_START_HOLD;
		argument->start.frequency = 1 + below(WTS_MAX_FREQUENCY);
		argument->start.stack_size = below(RING_SIZE);
		argument->start.ring_size = RING_SIZE;
		argument->start.max_ticks = below(2) * below(100);
		argument->start.cgroup_fd = cgroup;
	} else if (command == WTS_IOC_OPEN) {
		argument->open = (struct wts_open){ sizeof(argument->open), 0, below(4) };
	} else if (command == WTS_IOC_CGROUP) {
		argument->cgroup = (struct wts_cgroup){ sizeof(argument->cgroup), cgroup };
	} else if (command == WTS_IOC_TEACH) {
		argument->teach = random_pattern();
	} else if (command == WTS_IOC_CHARGE) {
		argument->charge = (struct wts_charge){ sizeof(argument->charge), 0, odd_number() };
	} else if (command == WTS_IOC_READ) {
		argument->read = random_read();
	} else if (command == WTS_IOC_RECIPE) {
		argument->recipe = random_recipe();
	} else if (command == WTS_IOC_BEGIN) {
		argument->begin.size = sizeof(argument->begin);
	} else if (command == WTS_IOC_STATS) {
		argument->stats.size = below(2) ? sizeof(argument->stats) : WTS_STATS_FIRST_SIZE;
	} else {
		argument->info.size = sizeof(argument->info);
	}
}

static void request_at_random(void)
{
	unsigned int command = WTS_IOC_INFO + below(WTS_IOC_BEGIN - WTS_IOC_INFO + 1);
	union argument argument = {};
	void *pointer = &argument;
	int result;

	make_valid(&argument, command);
	while (below(2))
		argument.words[below(sizeof(argument.start) / 4 + 2)] = odd_number();
	/* The module writes through these, so spoilt ones must not point into our own memory. */
	if (command == WTS_IOC_READ) {
		struct wts_read valid = random_read();

		argument.read.nr_ranges = MIN(argument.read.nr_ranges, valid.nr_ranges);
		argument.read.ranges = argument.read.ranges == valid.ranges ? valid.ranges : 0;
		argument.read.buffer = argument.read.buffer == valid.buffer ? valid.buffer : 0;
	}
	/*
	 * Always of our own type: the kernel would act on some others before the device saw them.
	 */
	if (!below(16))
		command = (odd_number() & ~0xff00U) | WTS_IOC_TYPE << 8;
	if (!below(command == WTS_IOC_STOP ? 8 : 32))
		pointer = NULL;
	result = ioctl(device, command, pointer);
	if (result < 0)
		note_refusal();
	else if (command == WTS_IOC_START)
		COUNT(starts);
	else if (command == WTS_IOC_OPEN && COUNT(handles))
		CHECK(!close(result));
}

/* These may fail as they like. Afterwards a page may be absent, so nothing touches one. */
static void disturb(char *mapping, size_t size)
{
	static const int advice[] = { MADV_DONTNEED, MADV_WILLNEED, MADV_REMOVE,  MADV_DOFORK,
				      MADV_DODUMP,   MADV_COLD,	    MADV_PAGEOUT, MADV_HUGEPAGE };
	size_t skip = below(size / PAGE) * PAGE;

	madvise(mapping + skip, size - skip, advice[below(ARRAY_SIZE(advice))]);
	mprotect(mapping + skip, PAGE, (int)below(8));
	if (!below(4))
		mlock(mapping, size);
}

static void map_at_random(void)
{
	bool consumer = below(2);
	size_t size =
		below(4) ? (consumer ? PAGE : PAGE + 2 * RING_SIZE) : 1 + below(4 * RING_SIZE);
	off_t offset = (off_t)((below(4) ? !consumer : odd_number()) * PAGE);
	int protection = below(4) ? PROT_READ | (consumer ? PROT_WRITE : 0) : (int)below(8);
	char *mapping =
		mmap(NULL, size, protection, below(8) ? MAP_SHARED : MAP_PRIVATE, device, offset);

	if (mapping == MAP_FAILED) {
		note_refusal();
		return;
	}
	COUNT(mappings);
	if (protection & PROT_WRITE) {
		EQUAL(offset, 0);
		*(volatile uint64_t *)mapping = below(2) ? below(4 * RING_SIZE) : odd_number();
	}
	disturb(mapping, roundup(size, PAGE));
	CHECK(!munmap(mapping, size));
}

static void replace_device(void)
{
	int fd = open_device();

	CHECK(dup2(fd, device) == device && !close(fd));
}

static void *call_at_random(void *first_seed)
{
	seed = *(unsigned int *)first_seed;
	for (int i = 0; i < calls; i++) {
		struct pollfd polled = { .fd = device, .events = POLLIN };
		uint32_t choice = below(200);

		if (!choice)
			replace_device();
		else if (choice < 10)
			CHECK(poll(&polled, 1, 2) >= 0);
		else if (choice < 50)
			map_at_random();
		else
			request_at_random();
	}
	return NULL;
}

void check_random(char **arguments)
{
	unsigned int seeds[THREADS];
	pthread_t threads[THREADS];
	pid_t child;

	tally = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	calls = atoi(arguments[1]) / (2 * THREADS);
	cgroup = open(CGROUP_ROOT, O_RDONLY);
	device = open_device();
	child = fork_child();
	for (int i = 0; i < THREADS; i++) {
		seeds[i] = (atoi(arguments[0]) * 2 + !child) * THREADS + i;
		threads[i] = start_thread(call_at_random, &seeds[i]);
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	if (!child)
		_exit(0);
	await_success(child);
	printf("{\"starts\": %u, \"handles\": %u, \"mappings\": %u, \"refusals\": %u}\n",
	       tally->starts, tally->handles, tally->mappings, tally->refusals);
}
