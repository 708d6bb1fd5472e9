// SPDX-License-Identifier: GPL-2.0
/* Wrong mapping requests, and a consumer's page that makes no sense. */
#include "client.h"

#define READ_WRITE (PROT_READ | PROT_WRITE)

static void check_shapes(int fd, size_t whole)
{
	FAILS(mmap(NULL, 2 * PAGE, PROT_READ, MAP_SHARED, fd, 0), EINVAL);
	FAILS(mmap(NULL, PAGE + whole, PROT_READ, MAP_SHARED, fd, 0), EINVAL);
	FAILS(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, PAGE), EINVAL);
	FAILS(mmap(NULL, whole - PAGE, PROT_READ, MAP_SHARED, fd, PAGE), EINVAL);
	FAILS(mmap(NULL, whole + PAGE, PROT_READ, MAP_SHARED, fd, PAGE), EINVAL);
	FAILS(mmap(NULL, whole, PROT_READ, MAP_SHARED, fd, 2 * PAGE), EINVAL);
	/* Offsets that are 0 and 1 when cut to 32 bits of pages. */
	FAILS(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, PAGE << 32), EINVAL);
	FAILS(mmap(NULL, whole, PROT_READ, MAP_SHARED, fd, (PAGE << 32) + PAGE), EINVAL);
	FAILS(mmap(NULL, PAGE, READ_WRITE, MAP_PRIVATE, fd, 0), EINVAL);
	FAILS(mmap(NULL, whole, PROT_READ, MAP_PRIVATE, fd, PAGE), EINVAL);
	FAILS(mmap(NULL, whole, READ_WRITE, MAP_SHARED, fd, PAGE), EACCES);
	FAILS(mmap(NULL, whole, PROT_READ | PROT_EXEC, MAP_SHARED, fd, PAGE), EACCES);
	FAILS(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0), EACCES);
}

static void check_changes(const struct client *client, size_t whole)
{
	int memory = open("/proc/self/mem", O_RDWR);
	pid_t child;

	FAILS(mprotect(client->producer, whole, READ_WRITE), EACCES);
	FAILS(mprotect(client->producer, whole, PROT_READ | PROT_EXEC), EACCES);
	FAILS(mprotect(client->consumer, PAGE, PROT_READ | PROT_EXEC), EACCES);
	FAILS(mremap(client->consumer, PAGE, 2 * PAGE, MREMAP_MAYMOVE), EFAULT);
	FAILS(mremap(client->producer, whole, whole + PAGE, MREMAP_MAYMOVE), EFAULT);
	/* A debugger's write. */
	FAILS(pwrite(memory, "x", 1, (off_t)(uintptr_t)client->producer), EIO);

	child = fork_child();
	if (!child) {
		FAILS(msync(client->consumer, PAGE, MS_ASYNC), ENOMEM);
		FAILS(msync(client->producer, whole, MS_ASYNC), ENOMEM);
		_exit(0);
	}
	await_success(child);
}

/* The pages must not tell what they held before. */
static void check_fresh_pages(void)
{
	struct wts_start request = own_request();
	struct client client;
	const char *data;

	request.ring_size = 1 << 20;
	request.flags = WTS_START_ONCE;
	client_start(&client, request);
	while (client_read(&client))
		;
	data = (const char *)client.producer + PAGE;
	for (size_t i = sizeof(client.position); i < PAGE; i++)
		EQUAL(((const char *)client.consumer)[i] | ((const char *)client.producer)[i], 0);
	/* A sample that was begun and given up may lie just past the last record. */
	for (size_t i = client.position + request.stack_size + PAGE; i < request.ring_size; i++)
		EQUAL(data[i], 0);
	CHECK(!memcmp(data, data + request.ring_size, request.ring_size));
	client_close(&client);
}

void check_mappings(char **arguments)
{
	struct wts_start request = own_request();
	size_t whole = data_mapping_size(&request);
	struct client client;

	FAILS(mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, open_device(), 0), ENXIO);
	client_start(&client, request);
	check_shapes(client.fd, whole);
	check_changes(&client, whole);
	client_read_samples(&client, 10);
	client_finish(&client);
	client_close(&client);
	check_fresh_pages();
}

/* Ticks must go on, and nothing may be written over the unread records. */
static void check_counts_as_full(struct client *client, uint64_t nonsense)
{
	uint64_t lost, head;

	client_read_samples(client, 20);
	client->consumer->position = nonsense;
	for (int wait = 0; wait < 2; wait++) {
		head = client->producer->position;
		lost = read_stats(client->fd).lost_ring;
		while (read_stats(client->fd).lost_ring == lost)
			sleep_ns(5 * MS);
	}
	EQUAL(client->producer->position, head);
	client->consumer->position = client->position;
}

/* Positions near the producer's are believed, so records are overwritten: read none of them. */
static void scribble(struct client *client, uint64_t samples)
{
	uint64_t size = client->stream.start.ring_size, head = 0;
	volatile uint64_t *words = (void *)client->consumer;

	while (read_stats(client->fd).samples < samples) {
		uint64_t now = __atomic_load_n(&client->producer->position, __ATOMIC_ACQUIRE);

		CHECK(now >= head && now % 8 == 0);
		head = now;
		for (int i = 0; i < 1000; i++) {
			words[random() % (PAGE / 8)] = (uint64_t)random() << 33 ^ random();
			words[0] = head + size / 4 - random() % (2 * size);
		}
		sleep_ns(MS);
	}
}

void check_consumer(char **arguments)
{
	struct client client;

	start_napper();
	client_start(&client, own_request());
	check_counts_as_full(&client, UINT64_MAX - WTS_MIN_RING_SIZE);
	check_counts_as_full(&client, 1ULL << 63);
	check_counts_as_full(&client, client.position + (1ULL << 32));
	client_read_samples(&client, 20);
	client_finish(&client);
	client_close(&client);

	client_start(&client, own_request());
	scribble(&client, atoi(arguments[0]));
	/* END can never be written, and closing must not wait for that. */
	client.consumer->position = 1ULL << 63;
	CHECK(!ioctl(client.fd, WTS_IOC_STOP, 0));
	sleep_ns(20 * MS);
	client_close(&client);
}
