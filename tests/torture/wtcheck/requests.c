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

static void check_envelope(int fd, unsigned long command, uint32_t size)
{
	char *pages = guarded_pages();
	uint32_t *first = (void *)pages, *last = (void *)(pages + 2 * PAGE - sizeof(*last));

	FAILS(ioctl(fd, command, NULL), EFAULT);
	FAILS(ioctl(fd, command, KERNEL_ADDRESS), EFAULT);
	*last = size;
	FAILS(ioctl(fd, command, last), EFAULT);
	for (*first = 0; *first < size; ++*first)
		FAILS(ioctl(fd, command, first), EINVAL);
	*first = UINT32_MAX;
	FAILS(ioctl(fd, command, first), E2BIG);
	*first = size + 8;
	pages[size + 7] = 1; /* a field from the future */
	FAILS(ioctl(fd, command, first), E2BIG);
	munmap(pages, 3 * PAGE);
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
	FAILS(ioctl(fd, WTS_IOC_STATS + 1, &stats), ENOTTY);
	FAILS(ioctl(fd, _IOR(WTS_IOC_TYPE, _IOC_NR(WTS_IOC_STATS), stats), &stats), ENOTTY);
	for (unsigned long command = WTS_IOC_STOP; command <= WTS_IOC_STATS; command++)
		FAILS(ioctl(fd, command, &stats), ENXIO);
	FAILS(read(fd, &stats, sizeof(stats)), EINVAL);
	FAILS(write(fd, &stats, sizeof(stats)), EINVAL);
	EQUAL(poll(&device, 1, 0), 1);
	EQUAL(device.revents, POLLERR);
}

static void check_start_values(int fd)
{
	for (uint32_t flag = WTS_START_ONCE * 2; flag; flag *= 2)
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

static void check_started(int fd)
{
	struct wts_cgroup cgroup = { sizeof(cgroup), open(CGROUP_ROOT, O_RDONLY) };
	struct wts_open handle = { .size = sizeof(handle) };

	REFUSED(fd, (void)0, EALREADY, WTS_REFUSED_OTHER);
	FAILS(ioctl(fd, WTS_IOC_STOP, 1), EINVAL);
	check_envelope(fd, WTS_IOC_OPEN, sizeof(handle));
	check_envelope(fd, WTS_IOC_CGROUP, sizeof(cgroup));
	check_envelope(fd, WTS_IOC_STATS, sizeof(struct wts_stats));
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
	client_read_samples(&client, 10);
	client_finish(&client);
	EQUAL(client.stream.end_reason, WTS_END_STOPPED);
	check_started(fd);
	client_close(&client);
}
