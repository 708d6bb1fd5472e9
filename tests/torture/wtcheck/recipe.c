// SPDX-License-Identifier: GPL-2.0
/* WTS_IOC_RECIPE and WTS_START_HOLD, on a child of ours with a list in its memory. */
#include <sys/syscall.h>

#include "client.h"

#define NODES 3
#define TAG 5
#define HEAD_WORDS 4 /* the thread pointer, and one for each step before the list */
#define NODE_WORDS 3

struct node {
	uintptr_t next;
	uint64_t value;
	uint64_t *far;
};

static uintptr_t first;

static struct wts_recipe list_recipe(void)
{
	return (struct wts_recipe){
		.size = sizeof(struct wts_recipe),
		.nr_steps = HEAD_WORDS - 1 + NODE_WORDS,
		.space = 1,
		.steps = { { (intptr_t)&first, WTS_BASE_NONE, 0 },
			   { 0, WTS_BASE_THREAD, 0 },
			   { (int64_t)0xffffffff81000000, WTS_BASE_NONE, 0 },
			   { offsetof(struct node, next), WTS_BASE_NODE, WTS_BASE_STEP(0) },
			   { offsetof(struct node, far), WTS_BASE_NODE, 0 },
			   { 0, WTS_BASE_STEP(4), 0 } },
	};
}

/* A valid recipe but for these assignments to "request" gets this errno, or 0. */
#define SETS(fd, change, error)                                    \
	do {                                                       \
		struct wts_recipe request = list_recipe();         \
		change;                                            \
		FAILS(ioctl(fd, WTS_IOC_RECIPE, &request), error); \
	} while (0)

static void check_refusals(int fd)
{
	SETS(fd, request.nr_steps = WTS_MAX_STEPS, 0);
	SETS(fd, request.nr_steps = WTS_MAX_STEPS + 1, EINVAL);
	SETS(fd, request.space = 2, ESRCH);
	SETS(fd, request.steps[0].offset++, EINVAL);
	SETS(fd, request.steps[0].base = WTS_BASE_NODE, EINVAL);
	SETS(fd, request.steps[5].base = WTS_BASE_STEP(5), EINVAL);
	SETS(fd, request.steps[5].base = UINT32_MAX, EINVAL);
	SETS(fd, request.steps[3].head = WTS_BASE_NODE, EINVAL);
	SETS(fd, request.steps[3].head = WTS_BASE_STEP(3), EINVAL);
	SETS(fd, request.nr_steps = 0, 0);
}

/* The nodes' far pointers lead to a value, to nothing, and to a page that is never touched. */
static pid_t start_child(struct node *nodes, bool loops, bool spins)
{
	uint64_t *absent = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	pid_t child;

	nodes[0] = (struct node){ (uintptr_t)&nodes[1] | TAG, 42, &nodes[0].value };
	nodes[1] = (struct node){ (uintptr_t)&nodes[2], 0, NULL };
	nodes[2] = (struct node){ loops ? (uintptr_t)nodes : 0, 0, absent };
	first = (uintptr_t)nodes;
	child = fork_child();
	if (child) {
		CHECK(!munmap(absent, PAGE));
		return child;
	}
	for (;;) {
		if (!spins)
			pause();
		__asm__ volatile("");
	}
}

/* Either one points to itself: the list, since it is empty. */
static uint64_t thread_base(void)
{
#ifdef __aarch64__
	uint64_t list, size;

	CHECK(!syscall(SYS_get_robust_list, 0, &list, &size));
	return list;
#else
	return pthread_self();
#endif
}

static void check_words(const struct client *client, const struct node *nodes)
{
	const uint64_t values[NODES] = { 42, 0, WTS_ABSENT }, *words = client->stream.copied;
	size_t most = client->stream.start.ring_size / 4 / sizeof(*words);
	size_t rows = nodes[NODES - 1].next ? (most - HEAD_WORDS) / NODE_WORDS : NODES;

	EQUAL(client->stream.nr_copied, HEAD_WORDS + rows * NODE_WORDS);
	EQUAL(words[0], thread_base());
	EQUAL(words[1], first);
	EQUAL(words[2], thread_base());
	EQUAL(words[3], WTS_ABSENT);
	words += HEAD_WORDS;
	for (size_t row = 0; row < rows; row++, words += NODE_WORDS) {
		EQUAL(words[0], nodes[row % NODES].next);
		EQUAL(words[1], nodes[row % NODES].far);
		EQUAL(words[2], values[row % NODES]);
	}
}

/* With a hold, the very first sample has the words. Without, a sleeper is sampled again. */
static void check_list(bool loops, bool spins, bool holds)
{
	static struct node nodes[NODES];
	struct wts_begin begin = { .size = sizeof(begin) };
	struct wts_start start = own_request();
	pid_t child = start_child(nodes, loops, spins);
	struct client client;

	start.pids = (uintptr_t)&child;
	start.flags |= holds ? WTS_START_HOLD : 0;
	client_start(&client, start);
	if (holds)
		check_refusals(client.fd);
	else
		client_read_samples(&client, 1);
	SETS(client.fd, (void)0, 0);
	CHECK(!ioctl(client.fd, WTS_IOC_BEGIN, &begin) && begin.start_ns);
	EQUAL(client.stream.start.start_ns, holds ? 0 : begin.start_ns);
	while (!client.stream.nr_copied)
		CHECK(client_read(&client));
	client_finish(&client);
	check_words(&client, nodes);
	if (holds)
		EQUAL(client.stream.samples_copied, client.stream.counts[WTS_RECORD_SAMPLE]);
	client_close(&client);
	kill_child(child);
}

/* A hold ends with a stop, or with the file. */
static void check_hold_ends(void)
{
	struct wts_start start = own_request();
	struct client client;

	start.flags |= WTS_START_HOLD;
	client_start(&client, start);
	client_close(&client);
	client_start(&client, start);
	client_finish(&client);
	CHECK(client.stream.counts[WTS_RECORD_MAP]);
	client_close(&client);
}

void check_recipes(char **arguments)
{
	for (int choice = 0; choice < 8; choice++)
		check_list(choice & 1, choice & 2, choice & 4);
	check_hold_ends();
}
