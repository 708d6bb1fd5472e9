// SPDX-License-Identifier: GPL-2.0
/* Prints a seed for fuzz_record.c: a short capture with valid records of every type. */
#include <netinet/in.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "wtsample.h"

#define CODE 0x400000
#define OWN_CODE 0x500000
#define OWN_HANDLE 3 /* which fuzz_record.c opens */
#define STACK 0x7ffe0000
#define REGISTER_BP 6
#define REGISTER_SP 7
#define REGISTER_IP 16

/* A record, with room for the text or the bytes that follow it. */
union padded {
	struct wts_record head;
	struct wts_map map;
	struct wts_ksym ksym;
	struct wts_link link;
	struct wts_sample sample;
	char bytes[512];
};

static void put(int type, int flags, const void *record, size_t size)
{
	size_t words = (size - sizeof(struct wts_record)) / 8;

	printf("%c%c%c%c", type, flags & 0xff, flags >> 8, (int)words);
	fwrite((const struct wts_record *)record + 1, 8, words, stdout);
}

#define PUT(type, name, ...) \
	put(WTS_RECORD_##type, 0, &(struct name){ __VA_ARGS__ }, sizeof(struct name))

static void put_map(int flags, __u64 start, __u64 file)
{
	union padded record = {};

	record.map = (struct wts_map){
		.space = 1, .start = start, .end = start + 0x4000, .file = file, .inode = file
	};
	memcpy(record.bytes + sizeof(record.map), "/bin/a", sizeof("/bin/a"));
	put(WTS_RECORD_MAP, flags, &record, sizeof(record.map) + 8);
}

static void put_sample(int flags, __u64 tick, __u64 ip, const struct wts_object *object)
{
	const __u32 kernel[2] = { 1, 2 };
	/* Two frames that are chained by frame pointers, and a word for the bitmap of holes. */
	const __u64 stack[5] = { STACK + 16, CODE + 0x8010, 0, CODE + 0x20 };
	union padded record = {};
	char *end = record.bytes + sizeof(record.sample);

	record.sample = (struct wts_sample){
		.thread = 1,
		.tick = tick,
		.space = 1,
		.stack_base = STACK,
		.stack_size = 32,
		.object_size = sizeof(*object) + 8,
		.nr_kernel = 2,
		.state = tick % (WTS_STOPPED + 1),
		.registers = { [REGISTER_BP] = STACK, [REGISTER_SP] = STACK, [REGISTER_IP] = ip },
	};
	end = mempcpy(end, kernel, sizeof(kernel));
	end = mempcpy(end, object, sizeof(*object));
	end = mempcpy(end, "/tmp/ab", 8);
	end = mempcpy(end, stack, sizeof(stack));
	put(WTS_RECORD_SAMPLE, flags, &record, end - record.bytes);
}

/* A sample with no stack of its own, but a return address and one more stack, with holes. */
static void put_sequel(__u64 tick)
{
	struct {
		struct wts_sample sample;
		struct wts_sequel sequel;
		struct wts_return probed;
		struct wts_stack stack;
		__u64 words[3];
	} record = {
		.sample = { .thread = 1,
			    .tick = tick,
			    .space = 1,
			    .registers = { [REGISTER_SP] = STACK, [REGISTER_IP] = CODE + 0x8000 } },
		.sequel = { sizeof(record) - sizeof(record.sample), 1, 1, { .system_sp = STACK } },
		.probed = { STACK - 8, CODE + 0x20 },
		.stack = { STACK, 16, WTS_SAMPLE_HOLES },
	};

	put(WTS_RECORD_SAMPLE, WTS_SAMPLE_USER | WTS_SAMPLE_SEQUEL, &record, sizeof(record));
}

/* Maps the page of this program's entry point, and returns the address that that has there. */
static __u64 put_own_map(void)
{
	extern const char __executable_start[]; /* NOLINT: the linker's name */
	__u64 offset = getauxval(AT_ENTRY) - (__u64)__executable_start;
	union padded record = {};
	struct stat status = {};

	stat("/proc/self/exe", &status);
	record.map = (struct wts_map){
		.space = 1,
		.start = OWN_CODE,
		.end = OWN_CODE + WTS_PAGE_SIZE,
		.offset = offset - offset % WTS_PAGE_SIZE,
		.file = OWN_HANDLE,
		.inode = status.st_ino,
		.device = status.st_dev,
		.file_size = status.st_size,
		.mtime_ns = status.st_mtim.tv_sec * 1000000000ULL + status.st_mtim.tv_nsec,
	};
	memcpy(record.bytes + sizeof(record.map), "/bin/b", sizeof("/bin/b"));
	put(WTS_RECORD_MAP, 0, &record, sizeof(record.map) + 8);
	return OWN_CODE + offset % WTS_PAGE_SIZE;
}

/* A wait in an outermost frame, with a pattern's id unless that is 0. */
static void put_wait(__u64 tick, __u64 ip, __u64 pattern, __u32 stack_size)
{
	const __u64 tail[2] = { 1, pattern }; /* a kernel frame comes first */
	union padded record = {};

	record.sample = (struct wts_sample){
		.thread = 1,
		.tick = tick,
		.space = 1,
		.stack_base = STACK,
		.stack_size = stack_size,
		.nr_kernel = 1,
		.state = WTS_SLEEPING,
		.registers = { [REGISTER_SP] = STACK, [REGISTER_IP] = ip },
	};
	memcpy(record.bytes + sizeof(record.sample), tail, sizeof(tail));
	put(WTS_RECORD_SAMPLE, WTS_SAMPLE_USER | (pattern ? WTS_SAMPLE_PATTERN : 0), &record,
	    sizeof(record.sample) + sizeof(tail) + stack_size);
}

/* Seen twice and so taught; recalled twice; checked; and an id that was never taught. */
static void put_patterns(__u64 tick)
{
	__u64 ip = put_own_map();

	put_wait(tick, ip, 0, 8);
	put_wait(tick, ip, 0, 8);
	put_wait(tick, ip, 1, 0);
	put_wait(tick, ip, 1, 0);
	put_wait(tick, ip, 1, 8);
	put_wait(tick, ip, 2, 0);
}

/* A wait for either of two threads of a process outside the target, and its waker. */
static void put_chain(__u64 tick)
{
	union padded record = { .link = { .thread = 1,
					  .tick = tick,
					  .end = 5,
					  .progress = 1,
					  .kind = WTS_LINK_PIPE,
					  .count = 1 } };
	const __u64 other = 2;

	for (__u32 id = 2; id <= 3; id++) {
		struct wts_thread thread = { .thread = id, .tick = tick, .pid = 9, .tid = 7 + id };

		put(WTS_RECORD_THREAD, WTS_THREAD_OUTSIDE, &thread, sizeof(thread));
		PUT(LOST, wts_mark, .thread = id, .tick = tick);
	}
	memcpy(record.bytes + sizeof(record.link), &other, sizeof(other));
	for (; record.link.progress < 3; record.link.progress++)
		put(WTS_RECORD_LINK, WTS_LINK_PROCESSES, &record,
		    sizeof(record.link) + sizeof(other));
	PUT(WAKE, wts_wake, .thread = 1, .tick = tick, .waker = other, .comm = "waker");
}

int main(void)
{
	static const int families[] = { AF_UNIX, AF_INET, AF_INET6 };
	union padded symbol = { .ksym.id = 1 };
	__u64 tick = 0;

	memcpy(symbol.bytes + offsetof(struct wts_ksym, name), "f [module]", sizeof("f [module]"));
	put(WTS_RECORD_KSYM, WTS_KSYM_RESET, &symbol, 24);
	PUT(SPACE, wts_space, .space = 1, .root = 1, .pid = 7, .own_pid = 7);
	put_map(0, CODE, 2);
	put_map(WTS_MAP_VDSO, CODE + 0x4000, 0);
	put_map(0, CODE + 0x8000, 0);
	PUT(THREAD, wts_thread, .thread = 1, .pid = 7, .tid = 7, .comm = "seed");
	for (int kind = WTS_OBJECT_FILE; kind <= WTS_OBJECT_ANONYMOUS; kind++) {
		for (int i = 0; i < 3; i++, tick++)
			put_sample(WTS_SAMPLE_USER | 1 << tick % 9, tick, CODE + 0x4000 * i,
				   &(struct wts_object){ .kind = kind, .family = families[i] });
	}
	put_sequel(tick);
	put_patterns(tick);
	put_chain(tick);
	PUT(GAP, wts_gap, .tick = tick, .next = tick + 3);
	tick += 3;
	PUT(STATE, wts_state, .thread = 1, .tick = tick, .state = WTS_RUNNABLE);
	PUT(LOST, wts_mark, .thread = 1, .tick = tick + 1);
	PUT(TICK, wts_tick, .ticks = tick + 2, .settled = tick);
	PUT(UNMAP, wts_unmap, .space = 1, .start = CODE + 0x1000, .end = CODE + 0x2000);
	PUT(EXIT, wts_mark, .thread = 1, .tick = tick + 2);
	PUT(SPACE_EXIT, wts_space_exit, .space = 1);
	PUT(END, wts_end, .ticks = tick + 2);
	return 0;
}
