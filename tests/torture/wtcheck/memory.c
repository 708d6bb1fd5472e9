// SPDX-License-Identifier: GPL-2.0
/* WTS_IOC_READ, on the memory of a child of ours. */
#include "client.h"

#define PAGES 20
#define ABSENT 2 /* the one page that is never touched */

static char buffer[WTS_MAX_READ_SIZE];
static struct wts_range ranges[WTS_MAX_RANGES];

static struct wts_read one_range(const void *address, uint32_t size)
{
	ranges[0] = (struct wts_range){ (uintptr_t)address, size, ~0U };
	memset(buffer, 0xff, sizeof(buffer));
	return (struct wts_read){ .size = sizeof(struct wts_read),
				  .nr_ranges = 1,
				  .space = 1,
				  .ranges = (uintptr_t)ranges,
				  .buffer = (uintptr_t)buffer };
}

/* A valid request but for these assignments to "request" or "ranges" gets this errno, or 0. */
#define READS(fd, change, error)                                  \
	do {                                                      \
		struct wts_read request = one_range(memory, 100); \
		change;                                           \
		FAILS(ioctl(fd, WTS_IOC_READ, &request), error);  \
	} while (0)

static void fill_ranges(struct wts_read *request, uint32_t count, uint32_t size)
{
	for (request->nr_ranges = 0; request->nr_ranges < count; request->nr_ranges++)
		ranges[request->nr_ranges] = (struct wts_range){ ranges->address, size, 0 };
}

static void check_limits(int fd, const char *memory)
{
	const uint32_t most = WTS_MAX_READ_SIZE / WTS_MAX_RANGE_SIZE;

	READS(fd, request.nr_ranges = 0, 0);
	READS(fd, ranges->size = 0, 0);
	READS(fd, fill_ranges(&request, WTS_MAX_RANGES, 8), 0);
	READS(fd, request.nr_ranges = WTS_MAX_RANGES + 1, EINVAL);
	READS(fd, fill_ranges(&request, most, WTS_MAX_RANGE_SIZE), 0);
	READS(fd, fill_ranges(&request, most + 1, WTS_MAX_RANGE_SIZE), EINVAL);
	READS(fd, ranges->size = WTS_MAX_RANGE_SIZE + 1, EINVAL);
	READS(fd, request.flags = 2 * WTS_READ_ARGUMENTS, EINVAL);
	READS(fd, request.reserved = 1, EINVAL);
	READS(fd, request.ranges = 0, EFAULT);
	READS(fd, request.buffer = 0, EFAULT);
	READS(fd, request.space = 2, ESRCH);
}

static void check_contents(int fd, const char *memory)
{
	const char *hole = memory + ABSENT * PAGE, *from = hole - WTS_PAGE_SIZE - 1;
	const uint32_t hole_bits = ((1U << PAGE / WTS_PAGE_SIZE) - 1) << 2;
	const uint64_t outside[] = { 0, 1ULL << 47, 0xffffffff81000000ULL, -8ULL };

	/* The second time shows that the first has not brought the page in. */
	for (int round = 0; round < 2; round++) {
		struct wts_read request = one_range(from, WTS_MAX_RANGE_SIZE);

		CHECK(!ioctl(fd, WTS_IOC_READ, &request));
		EQUAL(ranges->holes, hole_bits);
		for (size_t i = 0; i < WTS_MAX_RANGE_SIZE; i++)
			EQUAL(buffer[i], (size_t)(from + i - hole) < PAGE ? 0 : from[i]);
		EQUAL(buffer[WTS_MAX_RANGE_SIZE], -1);
	}
	for (size_t i = 0; i < ARRAY_SIZE(outside); i++) {
		READS(fd, ranges->address = outside[i], 0);
		CHECK(ranges->holes & 1 && !buffer[0] && !buffer[99]);
	}
}

static void check_arguments(int fd)
{
	size_t length = strlen(program_invocation_name) + sizeof(" memory");
	struct wts_read request = one_range(NULL, length);

	request.flags = WTS_READ_ARGUMENTS;
	CHECK(!ioctl(fd, WTS_IOC_READ, &request));
	EQUAL(request.arguments_size, length);
	CHECK(request.environment_end > length && !memcmp(buffer, program_invocation_name, length));
}

void check_memory(char **arguments)
{
	char *memory = mmap(NULL, PAGES * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);
	struct wts_start start = own_request();
	struct client client;
	pid_t child;

	CHECK(memory != MAP_FAILED);
	/* PREEMPT_RT has no transparent huge pages to refuse. */
	CHECK(!madvise(memory, PAGES * PAGE, MADV_NOHUGEPAGE) || errno == EINVAL);
	for (size_t i = 0; i < PAGES * PAGE; i++) {
		if (i / PAGE != ABSENT)
			memory[i] = (char)(1 + i % 101);
	}
	child = fork_child();
	while (!child)
		pause();
	start.pids = (uintptr_t)&child;
	client_start(&client, start);
	client_read_samples(&client, 1);
	check_limits(client.fd, memory);
	check_contents(client.fd, memory);
	check_arguments(client.fd);
	client_finish(&client);
	check_contents(client.fd, memory);
	kill_child(child);
	READS(client.fd, (void)0, ESRCH);
	client_close(&client);
}
