// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <pthread.h>
#include <sys/mman.h>

#include "ring/ring.h"
#include "ring/wait_object.h"
#include "support/unit.h"

#define RING_SIZE WTS_MIN_RING_SIZE
#define RECORDS 20000
#define LONGEST 32768
#define FUTURE_TYPE 999
#define PADDED(size) (((size) + 7) & ~(size_t)7)

union buffer {
	struct wts_record head;
	struct wts_sample sample;
	uint8_t bytes[LONGEST];
};

/* Every part of the nth sample follows from n, so a reader can check it without a copy. */
static void make_sample(union buffer *buffer, unsigned int n)
{
	unsigned int seed = n;
	size_t text = rand_r(&seed) % 40, at = sizeof(buffer->sample);
	struct wts_sample *sample = &buffer->sample;
	struct wts_object *object;
	uint32_t *kernel;

	memset(buffer, 0, sizeof(*buffer));
	sample->head.type = n % 7 ? WTS_RECORD_SAMPLE : FUTURE_TYPE;
	sample->head.flags = n % 3 ? 0 : WTS_SAMPLE_HOLES;
	sample->thread = 1;
	sample->tick = n;
	sample->nr_kernel = rand_r(&seed) % (WTS_MAX_KERNEL_FRAMES + 1);
	sample->object_size = text ? sizeof(*object) + text : 0;
	sample->stack_base = 0x7ffc00000000 + rand_r(&seed) % 8192;
	sample->stack_size = 1 + rand_r(&seed) % (n % 50 ? 300 : 30000);

	kernel = (uint32_t *)(buffer->bytes + at);
	for (size_t i = 0; i < sample->nr_kernel; i++)
		kernel[i] = (n + i) % WTS_MAX_KSYMS;
	at += PADDED(sample->nr_kernel * sizeof(*kernel));
	object = (struct wts_object *)(buffer->bytes + at);
	if (text) {
		object->id = n;
		memset(object->text, 'x', text - 1);
	}
	at += PADDED(sample->object_size);
	memset(buffer->bytes + at, (int)(n % 251), sample->stack_size);
	at += PADDED(sample->stack_size);
	if (sample->head.flags & WTS_SAMPLE_HOLES) {
		*(uint64_t *)(buffer->bytes + at) = n;
		at += sizeof(uint64_t);
	}
	sample->head.size = at;
}

static void check_sample(const struct record *record, unsigned int n)
{
	const struct wts_sample *sample = record->sample;

	assert_int_equal(sample->tick, n);
	for (size_t i = 0; i < sample->nr_kernel; i++)
		assert_int_equal(record->kernel[i], (n + i) % WTS_MAX_KSYMS);
	assert_int_equal(record->object ? record->object->id : n, n);
	assert_int_equal(!!record->object, !!sample->object_size);
	assert_int_equal(record->stack[0], n % 251);
	assert_int_equal(record->stack[sample->stack_size - 1], n % 251);
	assert_int_equal(!record->holes, !!(n % 3));
	assert_int_equal(record->holes ? record->holes[0] : n, n);
}

/* A stand-in for the module, which writes each byte to both halves. */
static struct {
	struct wts_consumer *consumer;
	struct wts_producer *head;
	uint8_t *data;
	struct ring ring;
} producer;

void set_up(void)
{
	const size_t size = 2 * WTS_PAGE_SIZE + 2 * RING_SIZE;
	int fd = memfd_create("ring", 0);
	struct error err;
	uint8_t *memory;

	assert_int_equal(ftruncate(fd, size), 0);
	memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	assert_ptr_not_equal(memory, MAP_FAILED);
	producer.consumer = (struct wts_consumer *)memory;
	producer.head = (struct wts_producer *)(memory + WTS_PAGE_SIZE);
	producer.data = memory + 2UL * WTS_PAGE_SIZE;
	assert_int_equal(ring_map(&producer.ring, fd, RING_SIZE, &err), 0);
	assert_int_equal(close(fd), 0);
}

void tear_down(void)
{
	ring_unmap(&producer.ring);
	munmap(producer.consumer, 2 * WTS_PAGE_SIZE + 2 * RING_SIZE);
}

static void *produce(void *unused)
{
	static union buffer buffer;
	uint64_t position = 0;

	for (unsigned int n = 0; n < RECORDS; n++) {
		make_sample(&buffer, n);
		while (position + buffer.head.size >
		       __atomic_load_n(&producer.consumer->position, __ATOMIC_ACQUIRE) + RING_SIZE)
			usleep(20);
		for (size_t i = 0; i < buffer.head.size; i++, position++) {
			producer.data[position % RING_SIZE] = buffer.bytes[i];
			producer.data[position % RING_SIZE + RING_SIZE] = buffer.bytes[i];
		}
		__atomic_store_n(&producer.head->position, position, __ATOMIC_RELEASE);
	}
	return unused;
}

TEST(every_record_arrives_once_and_whole)
{
	struct ring *ring = &producer.ring;
	struct record record;
	unsigned int n = 0;
	pthread_t thread;

	assert_int_equal(pthread_create(&thread, NULL, produce, NULL), 0);
	while (n < RECORDS) {
		for (ring_begin(ring); ring_has_more(ring); n++) {
			assert_int_equal(ring_next(ring, &record),
					 n % 7 ? RECORD_VALID : RECORD_UNKNOWN);
			/* The record that is in use has not been handed back. */
			assert_true(ring->consumer->position <= ring->position - record.head->size);
			if (n % 7)
				check_sample(&record, n);
		}
		ring_release(ring);
		usleep(20);
	}
	pthread_join(thread, NULL);
	assert_true(ring->position > 100UL * RING_SIZE);
}

TEST(a_senseless_ring_does_not_move)
{
	static const struct {
		uint64_t position;
		uint32_t size;
	} cases[] = { { RING_SIZE + 8, 8 }, { -8ULL, 8 }, { 4, 8 }, { 64, 0 },
		      { 64, 12 },	    { 64, 72 } };
	struct record record;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		producer.head->position = cases[i].position;
		*(struct wts_record *)producer.data = (struct wts_record){ .size = cases[i].size };
		ring_begin(&producer.ring);
		assert_int_equal(ring_next(&producer.ring, &record), RECORD_UNFRAMED);
		assert_int_equal(producer.ring.position, 0);
	}
}

TEST(a_sample_that_is_cut_is_malformed)
{
	static union buffer buffer;
	struct record record;

	for (unsigned int n = 1; n < 7; n++) {
		make_sample(&buffer, n);
		while ((buffer.head.size -= 8)) {
			AUTO_FREE void *exact = xmemdup(&buffer, buffer.head.size);

			assert_int_equal(record_decode(exact, buffer.head.size, &record),
					 RECORD_MALFORMED);
		}
	}
}

TEST(values_out_of_range_are_malformed)
{
	static union buffer buffer;
	struct wts_ksym *symbol = (struct wts_ksym *)&buffer;
	struct record record;

	make_sample(&buffer, 1);
	buffer.sample.state = WTS_STOPPED + 1;
	assert_int_equal(record_decode(&buffer, LONGEST, &record), RECORD_MALFORMED);
	make_sample(&buffer, 1);
	*(uint32_t *)(&buffer.sample + 1) = WTS_MAX_KSYMS;
	assert_int_equal(record_decode(&buffer, LONGEST, &record), RECORD_MALFORMED);

	*symbol = (struct wts_ksym){ { 16, WTS_RECORD_KSYM, 0 }, 5 };
	memcpy(symbol->name, "abc", 4);
	assert_int_equal(record_decode(symbol, 16, &record), RECORD_VALID);
	symbol->name[3] = 'd';
	assert_int_equal(record_decode(symbol, 16, &record), RECORD_MALFORMED);
}

static void check_text(const struct wts_object *fixed, const char *text, const char *expected)
{
	AUTO_FREE struct wts_object *object = xmalloc(sizeof(*fixed) + strlen(text) + 1);
	AUTO_FREE char *actual = NULL;

	*object = *fixed;
	memcpy(object->text, text, strlen(text) + 1);
	actual = wait_object_text(object);
	assert_string_equal(actual, expected);
}

static void check_socket(int family, int protocol, const char *host, int peer, const char *expected)
{
	struct wts_object socket = { .kind = WTS_OBJECT_SOCKET,
				     .family = family,
				     .protocol = protocol,
				     .local_port = 80,
				     .remote_port = peer };

	assert_int_equal(inet_pton(family, host, socket.local), 1);
	assert_int_equal(inet_pton(family, host, socket.remote), 1);
	check_text(&socket, "", expected);
}

TEST(wait_objects_read_well)
{
	const struct wts_object local = { .kind = WTS_OBJECT_SOCKET, .family = AF_UNIX, .id = 9 };

	check_text(&(struct wts_object){ .kind = WTS_OBJECT_FILE }, "/var/log/x", "/var/log/x");
	check_text(&(struct wts_object){ .kind = WTS_OBJECT_FILE, .fd = 3 }, "", "fd 3");
	check_text(&(struct wts_object){ .kind = WTS_OBJECT_PIPE, .id = 812 }, "", "pipe:[812]");
	check_text(&(struct wts_object){ .kind = WTS_OBJECT_PIPE }, "/run/fifo", "/run/fifo");
	check_text(&(struct wts_object){ .kind = WTS_OBJECT_FUTEX, .id = 0x7f40 }, "",
		   "futex 0x7f40");
	check_text(&local, "/run/db.sock", "unix /run/db.sock");
	check_text(&local, "", "unix socket:[9]");
	check_socket(AF_INET, IPPROTO_TCP, "127.0.0.1", 5555, "tcp 127.0.0.1:80->127.0.0.1:5555");
	check_socket(AF_INET, IPPROTO_UDP, "0.0.0.0", 0, "udp 0.0.0.0:80");
	check_socket(AF_INET6, IPPROTO_TCP, "::1", 7, "tcp [::1]:80->[::1]:7");
	check_socket(AF_INET6, IPPROTO_TCP, "::ffff:10.0.0.1", 7, "tcp 10.0.0.1:80->10.0.0.1:7");
}
