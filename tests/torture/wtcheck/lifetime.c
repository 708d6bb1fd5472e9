// SPDX-License-Identifier: GPL-2.0
/* The beginnings and ends of captures, of their targets, and of the module. */
#include <linux/sched.h>
#include <sys/syscall.h>

#include "client.h"

#define RACERS 4
#define CAPTURE_EVERY 20 /* cycles */

struct race {
	int fd;
	pthread_barrier_t gun;
	int winners;
	struct wts_start won;
};

static void *race_to_start(void *data)
{
	struct wts_start request = own_request();
	struct race *race = data;

	pthread_barrier_wait(&race->gun);
	if (ioctl(race->fd, WTS_IOC_START, &request)) {
		EQUAL(errno, EALREADY);
	} else {
		__atomic_add_fetch(&race->winners, 1, __ATOMIC_RELAXED);
		race->won = request;
	}
	return NULL;
}

static void run_race(struct race *race)
{
	pthread_t racers[RACERS];

	*race = (struct race){ .fd = open_device() };
	pthread_barrier_init(&race->gun, NULL, RACERS);
	for (int i = 0; i < RACERS; i++)
		racers[i] = start_thread(race_to_start, race);
	for (int i = 0; i < RACERS; i++)
		pthread_join(racers[i], NULL);
	EQUAL(race->winners, 1);
}

/* Reads a capture whose starter has gone, and then keeps it alive by a mapping alone. */
static void inherit(const struct race *race)
{
	struct client client;
	uint64_t head;

	client_attach(&client, race->fd, &race->won);
	client_read_samples(&client, 10);
	CHECK(!close(client.fd));
	head = client.producer->position;
	while (__atomic_load_n(&client.producer->position, __ATOMIC_ACQUIRE) == head)
		sleep_ns(MS);
	CHECK(module_users() > 0);
}

void check_sharing(char **arguments)
{
	start_napper();
	for (int rounds = atoi(arguments[0]); rounds; rounds--) {
		struct race race;
		pid_t child;

		run_race(&race);
		child = fork_child();
		if (!child) {
			inherit(&race);
			_exit(0);
		}
		CHECK(!close(race.fd));
		await_success(child);
		/* The worker of another capture may be the last to let go of the child's memory. */
		while (module_users())
			sleep_ns(MS);
	}
}

static pid_t start_sleeper(pid_t number)
{
	struct clone_args how = { .exit_signal = SIGCHLD,
				  .set_tid = number ? (uintptr_t)&number : 0,
				  .set_tid_size = !!number };
	pid_t pid = syscall(SYS_clone3, &how, sizeof(how));

	CHECK(pid >= 0);
	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		park();
	}
	return pid;
}

static int threads_with_pid(const struct stream *stream, pid_t pid)
{
	int count = 0;

	for (size_t id = 0; id < stream->nr_threads; id++)
		count += stream->threads[id].pid == (uint32_t)pid;
	return count;
}

/*
 * A stranger that gets a target's number is no target, and to a wider capture it is a new thread.
 */
void check_pid_reuse(char **arguments)
{
	pid_t pids[] = { getpid(), start_sleeper(0) };
	struct wts_start request = own_request();
	struct client by_number, everything;

	start_napper();
	request.pids = (uintptr_t)pids;
	request.nr_pids = ARRAY_SIZE(pids);
	client_start(&by_number, request);
	request.flags |= WTS_START_ALL;
	client_start(&everything, request);
	for (int seen = 1; seen <= 2; seen++) {
		while (threads_with_pid(&everything.stream, pids[1]) < seen ||
		       !threads_with_pid(&by_number.stream, pids[1]))
			CHECK(client_read(&by_number) && client_read(&everything));
		client_read_samples(&by_number, 20);
		kill_child(pids[1]);
		if (seen == 1)
			start_sleeper(pids[1]);
	}
	client_finish(&by_number);
	client_finish(&everything);
	EQUAL(threads_with_pid(&by_number.stream, pids[1]), 1);
	EQUAL(threads_with_pid(&everything.stream, pids[1]), 2);
	client_close(&by_number);
	client_close(&everything);
}

/* Returns whether the allocation that was last doomed has happened. */
static bool doom_allocation(int control, int nth)
{
	char text[16] = "";
	bool happened;

	CHECK(pread(control, text, sizeof(text) - 1, 0) > 0);
	happened = !atoi(text);
	snprintf(text, sizeof(text), "%d", nth);
	CHECK(write(control, text, strlen(text)) > 0);
	return happened;
}

/* Fails each allocation of START in turn. Needs fault injection. Prints how many were refused. */
void check_allocations(char **arguments)
{
	int control = open("/proc/thread-self/fail-nth", O_RDWR), nth = 0, refused = 0;
	bool injected;

	CHECK(control >= 0);
	start_napper();
	do {
		struct wts_start request = own_request();
		int fd = open_device(), error;
		struct client client;

		doom_allocation(control, ++nth);
		error = ioctl(fd, WTS_IOC_START, &request) ? errno : 0;
		injected = doom_allocation(control, 0);
		if (error) {
			CHECK(injected);
			EQUAL(error, ENOMEM);
			refused++;
			close(fd);
			continue;
		}
		/* Some failures can be worked around, and then the capture must be sound. */
		client_attach(&client, fd, &request);
		client_read_samples(&client, 2);
		client_finish(&client);
		client_close(&client);
	} while (injected);
	printf("{\"injected\": %d, \"refused\": %d}\n", nth - 1, refused);
}

static void *knock(void *unused)
{
	for (;;) {
		struct wts_info info = { .size = sizeof(info) };
		int fd = open(WTS_DEVICE, O_RDWR);

		if (fd >= 0)
			CHECK(!ioctl(fd, WTS_IOC_INFO, &info) && !close(fd));
		else
			CHECK(errno == ENOENT || errno == ENODEV || errno == ENXIO);
		sleep_ns(random() % (20 * MS));
	}
	return unused;
}

static int unload(void)
{
	return syscall(SYS_delete_module, "wtsample", O_NONBLOCK);
}

/* Unloads and loads the module while a thread keeps opening the device. */
void check_cycles(char **arguments)
{
	start_thread(knock, NULL);
	for (int cycle = 0; cycle < atoi(arguments[1]); cycle++) {
		int module = open(arguments[0], O_RDONLY);
		struct client client;

		if (cycle % CAPTURE_EVERY == 0) {
			client_start(&client, own_request());
			client_read_samples(&client, 3);
			FAILS(unload(), EWOULDBLOCK);
			client_close(&client); /* in full flight, just before its code goes */
		}
		while (unload())
			EQUAL(errno, EWOULDBLOCK);
		CHECK(!syscall(SYS_finit_module, module, "", 0) && !close(module));
	}
}
