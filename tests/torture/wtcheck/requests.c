// SPDX-License-Identifier: GPL-2.0
/* Each way for an ioctl to be wrong, and the errno that it must get. */
#include <poll.h>

#include "client.h"

#define KERNEL_ADDRESS 0xffffffff81000000UL
#define KTHREADD 2

/* A valid request but for these assignments to "request" must fail, and say why. */
#define REFUSED(fd, change, error, why)                           \
	do {                                                      \
		struct wts_start request = own_request();         \
		request.refusal = ~0U;                            \
		change;                                           \
		FAILS(ioctl(fd, WTS_IOC_START, &request), error); \
		EQUAL(request.refusal, why);                      \
	} while (0)
#define INVALID(fd, change) REFUSED(fd, change, EINVAL, WTS_REFUSED_OTHER)

/* Two zeroed pages, followed by one that faults. */
static char *guarded_pages(void)
{
	char *pages =
		mmap(NULL, 3 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(pages != MAP_FAILED && !mprotect(pages + 2 * PAGE, PAGE, PROT_NONE));
	return pages;
}

/* least is the size that the argument had in its first version. */
static void check_grown_envelope(int fd, unsigned long command, uint32_t least, uint32_t size)
{
	char *pages = guarded_pages();
	uint32_t *first = (void *)pages, *last = (void *)(pages + 2 * PAGE - sizeof(*last));

	FAILS(ioctl(fd, command, NULL), EFAULT);
	FAILS(ioctl(fd, command, KERNEL_ADDRESS), EFAULT);
	*last = size;
	FAILS(ioctl(fd, command, last), EFAULT);
	for (*first = 0; *first < least; ++*first)
		FAILS(ioctl(fd, command, first), EINVAL);
	*first = UINT32_MAX;
	FAILS(ioctl(fd, command, first), E2BIG);
	*first = size + 8;
	pages[size + 7] = 1; /* a field from the future */
	FAILS(ioctl(fd, command, first), E2BIG);
	munmap(pages, 3 * PAGE);
}

static void check_envelope(int fd, unsigned long command, uint32_t size)
{
	check_grown_envelope(fd, command, size, size);
}

static void check_info(int fd)
{
	struct wts_info *info = (void *)guarded_pages();
	const char *excess = (const char *)(info + 1);

	memset(info, 0xff, PAGE);
	memset(info + 1, 0, 8);
	info->size = sizeof(*info) + 8;
	CHECK(!ioctl(fd, WTS_IOC_INFO, info));
	EQUAL(info->abi, WTS_ABI);
	EQUAL(info->features & ~WTS_FEATURE_EVENTS,
	      WTS_FEATURE_PATTERNS | WTS_FEATURE_GAPS | WTS_FEATURE_CHAINS | WTS_FEATURE_READ |
		      WTS_FEATURE_RECIPES | WTS_FEATURE_SEQUEL | WTS_FEATURE_MOVED_CODE);
	EQUAL(info->reserved, 0);
	EQUAL(excess[8], -1);
	CHECK(info->version[0]);
	for (size_t i = strlen(info->version); i < sizeof(info->version); i++)
		EQUAL(info->version[i], 0);
	CHECK(!mprotect(info, PAGE, PROT_READ));
	FAILS(ioctl(fd, WTS_IOC_INFO, info), EFAULT);
}

static void check_unstarted(int fd)
{
	struct pollfd device = { .fd = fd, .events = POLLIN };
	struct wts_stats stats = { .size = sizeof(stats) };

	FAILS(ioctl(fd, WTS_IOC_INFO - 1, &stats), ENOTTY);
	FAILS(ioctl(fd, WTS_IOC_BEGIN + 1, &stats), ENOTTY);
	FAILS(ioctl(fd, _IOR(WTS_IOC_TYPE, _IOC_NR(WTS_IOC_STATS), stats), &stats), ENOTTY);
	for (unsigned long command = WTS_IOC_STOP; command <= WTS_IOC_BEGIN; command++)
		FAILS(ioctl(fd, command, &stats), ENXIO);
	FAILS(read(fd, &stats, sizeof(stats)), EINVAL);
	FAILS(write(fd, &stats, sizeof(stats)), EINVAL);
	EQUAL(poll(&device, 1, 0), 1);
	EQUAL(device.revents, POLLERR);
}

static void check_start_values(int fd)
{
	for (uint32_t flag = WTS_START_MERGE * 2; flag; flag *= 2)
		/* The flags that need another are invalid alone. */
		if (!(flag & (WTS_START_STATES | WTS_START_SEQUEL | WTS_START_HOLD |
			      WTS_START_MOVED_CODE)))
			INVALID(fd, request.flags = flag);
	INVALID(fd, request.frequency = 0);
	INVALID(fd, request.frequency = WTS_MAX_FREQUENCY + 1);
	INVALID(fd, request.stack_size = WTS_MAX_STACK_SIZE + 1);
	INVALID(fd, request.ring_size = 0);
	INVALID(fd, request.ring_size = WTS_MIN_RING_SIZE - 1);
	INVALID(fd, request.nr_pids = 0);
	INVALID(fd, request.nr_pids = WTS_MAX_PIDS + 1);
	REFUSED(fd, request.ring_size = 1ULL << 40, ENOSPC, WTS_REFUSED_RING_MEMORY);
	REFUSED(fd, request.ring_size = (1ULL << 63) + 1, ENOSPC, WTS_REFUSED_RING_MEMORY);
	REFUSED(fd, request.ring_size = UINT64_MAX, ENOSPC, WTS_REFUSED_RING_MEMORY);
	REFUSED(fd, request.pids = 0, EFAULT, WTS_REFUSED_OTHER);
	REFUSED(fd, request.pids = KERNEL_ADDRESS, EFAULT, WTS_REFUSED_OTHER);
}

static void check_bad_pid(int fd, pid_t pid, int error, enum wts_refusal why)
{
	struct wts_start request = own_request();
	pid_t pids[] = { getpid(), pid };

	request.pids = (uintptr_t)pids;
	request.nr_pids = ARRAY_SIZE(pids);
	FAILS(ioctl(fd, WTS_IOC_START, &request), error);
	EQUAL(request.refusal, why);
	EQUAL(request.culprit, pid);
}

static void check_start_targets(int fd)
{
	const int not_cgroups[] = { -1, INT32_MAX, fd, open("/tmp", O_RDONLY),
				    open(CGROUP_ROOT "/cgroup.procs", O_RDONLY) };
	pid_t zombie = fork_child();
	const pid_t nobody[] = { 0, -1, INT32_MIN, INT32_MAX, zombie };
	siginfo_t death;

	if (!zombie)
		_exit(0);
	CHECK(!waitid(P_PID, zombie, &death, WEXITED | WNOWAIT));
	for (size_t i = 0; i < ARRAY_SIZE(nobody); i++)
		check_bad_pid(fd, nobody[i], ESRCH, WTS_REFUSED_NO_PROCESS);
	check_bad_pid(fd, KTHREADD, EINVAL, WTS_REFUSED_KERNEL_THREAD);
	for (size_t i = 0; i < ARRAY_SIZE(not_cgroups); i++)
		REFUSED(fd, (request.flags = WTS_START_CGROUP, request.cgroup_fd = not_cgroups[i]),
			EBADF, WTS_REFUSED_CGROUP);
}

/* A caller that knows fewer counters gets no more than those. */
static void check_older_stats(int fd)
{
	for (uint32_t size = WTS_STATS_FIRST_SIZE; size <= sizeof(struct wts_stats); size++) {
		struct wts_stats stats[2];

		memset(stats, 0xff, sizeof(stats));
		stats->size = size;
		CHECK(!ioctl(fd, WTS_IOC_STATS, stats));
		EQUAL(stats->size, size);
		EQUAL(stats->births_missed, 0);
		for (size_t i = size; i < sizeof(stats); i++)
			EQUAL(((uint8_t *)stats)[i], 0xff);
	}
}

/* For a space that no capture reaches. */
static struct wts_teach idle_pattern(const struct wts_word *words, uint32_t count)
{
	return (struct wts_teach){ .size = sizeof(struct wts_teach),
				   .nr_words = count,
				   .words = (uintptr_t)words,
				   .id = 1,
				   .space = INT32_MAX,
				   .last_ip = WTS_PATTERN_BLOCK - 1 };
}

/* A valid pattern but for these assignments to "request" or "word" gets this errno, or 0. */
#define TAUGHT(fd, change, error)                                  \
	do {                                                       \
		struct wts_word word = { .value = 1 };             \
		struct wts_teach request = idle_pattern(&word, 1); \
		change;                                            \
		FAILS(ioctl(fd, WTS_IOC_TEACH, &request), error);  \
	} while (0)

static void check_teach(int fd)
{
	const int32_t reach = WTS_MAX_STACK_SIZE;
	char *pages = guarded_pages();

	check_envelope(fd, WTS_IOC_TEACH, sizeof(struct wts_teach));
	TAUGHT(fd, request.nr_words = 0, 0);
	TAUGHT(fd, request.nr_words = WTS_MAX_PATTERN_WORDS + 1, EINVAL);
	TAUGHT(fd, request.nr_words = UINT32_MAX, EINVAL);
	TAUGHT(fd, request.words = 0, EFAULT);
	TAUGHT(fd, request.words = KERNEL_ADDRESS, EFAULT);
	TAUGHT(fd, request.words = (uintptr_t)pages + 2 * PAGE - sizeof(word) + 1, EFAULT);
	TAUGHT(fd, request.space = KERNEL_ADDRESS, EINVAL);
	TAUGHT(fd, request.last_ip++, EINVAL);
	TAUGHT(fd, (request.first_ip = 2, request.last_ip = 1), EINVAL);
	TAUGHT(fd, request.first_ip = request.last_ip++, EINVAL);
	TAUGHT(fd, word.relative = -1, 0);
	TAUGHT(fd, word.relative = 1, EINVAL);
	TAUGHT(fd, word.offset = reach - 8, 0);
	TAUGHT(fd, word.offset = 8 - reach, 0);
	TAUGHT(fd, word.offset = 4, EINVAL);
	TAUGHT(fd, word.value = 0, EINVAL);
	TAUGHT(fd, word.offset = reach, EINVAL);
	TAUGHT(fd, word.offset = -reach - 8, EINVAL);
	TAUGHT(fd, word.offset = INT32_MAX, EINVAL);
	TAUGHT(fd, word.offset = WTS_WORD_REGISTER(WTS_MAX_REGISTERS - 1), 0);
	TAUGHT(fd, word.offset = WTS_WORD_REGISTER(WTS_MAX_REGISTERS), EINVAL);
	munmap(pages, 3 * PAGE);
}

/* The limit holds, and forgetting gives the room back. */
static void check_pattern_limit(struct client *client)
{
	static const struct wts_word words[] = { [0 ... WTS_MAX_PATTERN_WORDS - 1].value = 1 };
	const size_t most = WTS_MAX_PATTERN_BYTES / sizeof(words);
	struct wts_teach request = idle_pattern(words, ARRAY_SIZE(words));
	struct wts_teach forget = { .size = sizeof(forget) };

	for (request.unmaps = 1; !ioctl(client->fd, WTS_IOC_TEACH, &request); request.unmaps++)
		CHECK(request.unmaps <= most);
	EQUAL(errno, ENOSPC);
	CHECK(request.unmaps > most - 4);
	CHECK(!ioctl(client->fd, WTS_IOC_TEACH, &forget));
	while (ioctl(client->fd, WTS_IOC_TEACH, &request)) {
		EQUAL(errno, ENOSPC);
		CHECK(client_read(client));
	}
}

/* Whatever a reader says that it has spent, its capture can be ended. */
static void check_charge(void)
{
	static const uint64_t claims[] = { 3600ULL * SECOND, INT64_MAX, UINT64_MAX };

	for (size_t i = 0; i < ARRAY_SIZE(claims); i++) {
		struct wts_charge charge = { sizeof(charge), 1, claims[i] };
		struct wts_start request = own_request();
		struct client client;

		request.flags |= WTS_START_GAPS;
		client_start(&client, request);
		FAILS(ioctl(client.fd, WTS_IOC_CHARGE, &charge), EINVAL);
		charge.reserved = 0;
		CHECK(!ioctl(client.fd, WTS_IOC_CHARGE, &charge));
		client_read(&client);
		client_finish(&client);
		client_close(&client);
	}
}

static void check_started(int fd)
{
	struct wts_cgroup cgroup = { sizeof(cgroup), open(CGROUP_ROOT, O_RDONLY) };
	struct wts_open handle = { .size = sizeof(handle) };

	REFUSED(fd, (void)0, EALREADY, WTS_REFUSED_OTHER);
	FAILS(ioctl(fd, WTS_IOC_STOP, 1), EINVAL);
	check_envelope(fd, WTS_IOC_OPEN, sizeof(handle));
	check_envelope(fd, WTS_IOC_CGROUP, sizeof(cgroup));
	check_envelope(fd, WTS_IOC_CHARGE, sizeof(struct wts_charge));
	check_envelope(fd, WTS_IOC_RECIPE, sizeof(struct wts_recipe));
	check_envelope(fd, WTS_IOC_BEGIN, sizeof(struct wts_begin));
	check_envelope(fd, WTS_IOC_READ, sizeof(struct wts_read));
	check_grown_envelope(fd, WTS_IOC_STATS, WTS_STATS_FIRST_SIZE, sizeof(struct wts_stats));
	check_older_stats(fd);
	check_teach(fd);
	FAILS(ioctl(fd, WTS_IOC_CGROUP, &cgroup), EINVAL); /* not started on a cgroup */
	FAILS(ioctl(fd, WTS_IOC_OPEN, &handle), ESTALE);
	handle.handle = UINT64_MAX;
	FAILS(ioctl(fd, WTS_IOC_OPEN, &handle), ESTALE);
	handle.reserved = 1;
	FAILS(ioctl(fd, WTS_IOC_OPEN, &handle), EINVAL);
}

void check_requests(char **arguments)
{
	struct wts_start request = own_request();
	int fd = open_device();
	struct client client;

	check_envelope(fd, WTS_IOC_INFO, sizeof(struct wts_info));
	check_envelope(fd, WTS_IOC_START, sizeof(request));
	check_info(fd);
	check_start_values(fd);
	check_start_targets(fd);
	check_unstarted(fd);

	/* No refusal has used the descriptor up, and values at their limits are fitted. */
	request.frequency = WTS_MAX_FREQUENCY;
	request.stack_size = WTS_MAX_STACK_SIZE;
	request.ring_size = WTS_MIN_RING_SIZE + 1;
	request.max_ticks = UINT64_MAX;
	CHECK(!ioctl(fd, WTS_IOC_START, &request));
	EQUAL(request.ring_size, 2 * WTS_MIN_RING_SIZE);
	CHECK(request.stack_size < request.ring_size);
	client_attach(&client, fd, &request);
	check_started(fd);
	check_pattern_limit(&client);
	client_read_samples(&client, 10);
	client_finish(&client);
	EQUAL(client.stream.end_reason, WTS_END_STOPPED);
	check_started(fd);
	client_close(&client);
	check_charge();
}
