// SPDX-License-Identifier: GPL-2.0
#include "client.h"

#include <poll.h>
#include <sys/stat.h>

#define POLL_MS 20

int open_device(void)
{
	int fd = open(WTS_DEVICE, O_RDWR | O_CLOEXEC);

	CHECK(fd >= 0);
	return fd;
}

struct wts_start own_request(void)
{
	static pid_t pid;

	pid = getpid();
	return (struct wts_start){ .size = sizeof(struct wts_start),
				   .flags = WTS_START_OBJECTS | WTS_START_LOCKS,
				   .frequency = 1000,
				   .stack_size = 16 << 10,
				   .ring_size = WTS_MIN_RING_SIZE,
				   .pids = (uintptr_t)&pid,
				   .nr_pids = 1 };
}

struct wts_stats read_stats(int fd)
{
	struct wts_stats stats = { .size = sizeof(stats) };

	CHECK(!ioctl(fd, WTS_IOC_STATS, &stats));
	return stats;
}

int module_users(void)
{
	int fd = open("/sys/module/wtsample/refcnt", O_RDONLY);
	char text[16] = "";

	CHECK(fd >= 0 && read(fd, text, sizeof(text) - 1) > 0 && !close(fd));
	return atoi(text);
}

static void *nap(void *unused)
{
	for (;;)
		sleep_ns(3 * MS);
	return unused;
}

void start_napper(void)
{
	start_thread(nap, NULL);
}

void client_attach(struct client *client, int fd, const struct wts_start *request)
{
	*client = (struct client){ .fd = fd, .stream.start = *request };
	client->stream.many_cpus = sysconf(_SC_NPROCESSORS_CONF) > 1;
	client->consumer = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	client->producer = mmap(NULL, data_mapping_size(request), PROT_READ, MAP_SHARED, fd, PAGE);
	CHECK(client->consumer != MAP_FAILED && client->producer != MAP_FAILED);
}

void client_start(struct client *client, struct wts_start request)
{
	int fd = open_device();

	CHECK(!ioctl(fd, WTS_IOC_START, &request));
	client_attach(client, fd, &request);
}

static void check_handle(const struct client *client, const struct wts_map *map)
{
	struct wts_open request = { .size = sizeof(request), .handle = map->file };
	int fd = ioctl(client->fd, WTS_IOC_OPEN, &request);
	struct stat status;

	if (fd < 0) {
		EQUAL(errno, ESTALE); /* we have fallen seconds behind */
		return;
	}
	EQUAL(fcntl(fd, F_GETFL) & O_ACCMODE, O_RDONLY);
	EQUAL(fcntl(fd, F_GETFD), FD_CLOEXEC);
	CHECK(!fstat(fd, &status) && S_ISREG(status.st_mode));
	EQUAL(status.st_ino, map->inode);
	close(fd);
}

bool client_read(struct client *client)
{
	const char *data = (const char *)client->producer + PAGE;
	struct pollfd device = { .fd = client->fd, .events = POLLIN };
	uint64_t size = client->stream.start.ring_size, head;

	CHECK(poll(&device, 1, POLL_MS) >= 0 || errno == EINTR);
	EQUAL(device.revents & ~POLLIN, 0);
	head = __atomic_load_n(&client->producer->position, __ATOMIC_ACQUIRE);
	CHECK(head - client->position <= size);
	while (client->position < head) {
		const struct wts_record *record = (const void *)(data + client->position % size);
		const struct wts_map *map = (const void *)record;

		stream_check(&client->stream, record, head - client->position);
		if (record->type == WTS_RECORD_MAP && map->file)
			check_handle(client, map);
		if (record->type == WTS_RECORD_SAMPLE && client->teaches)
			client_teach(client, (const void *)record);
		client->position += record->size;
		__atomic_store_n(&client->consumer->position, client->position, __ATOMIC_RELEASE);
	}
	return !stream_ended(&client->stream);
}

void client_read_samples(struct client *client, uint64_t count)
{
	const uint64_t *samples = &client->stream.counts[WTS_RECORD_SAMPLE];

	for (count += *samples; *samples < count;)
		CHECK(client_read(client));
}

void client_finish(struct client *client)
{
	CHECK(!ioctl(client->fd, WTS_IOC_STOP, 0));
	while (!stream_ended(&client->stream))
		client_read(client);
	client->stats = read_stats(client->fd);
	stream_check_stats(&client->stream, &client->stats);
	EQUAL(client->producer->position, client->position);
}

void client_close(struct client *client)
{
	CHECK(!munmap(client->consumer, PAGE));
	CHECK(!munmap(client->producer, data_mapping_size(&client->stream.start)));
	CHECK(!close(client->fd));
	stream_deinit(&client->stream);
}
