/* SPDX-License-Identifier: GPL-2.0 */
/* Walks from the code of an untrusted file with both engines, over a stack that leads back in. */
#ifndef FUZZ_WALKS_H
#define FUZZ_WALKS_H

#include <stdlib.h>
#include <sys/mman.h>

#include "../unit/support/lone_object.h"
#include "unwind/unwind.h"

#define STACK_BASE 0x7ff000000000ULL
#define STACK_WORDS 64
#define WALKS 8

/* A byte stands for an address in the code or, with its top bit set, in the stack. */
static uint64_t word_for(uint8_t byte, uint64_t code)
{
	return byte & 0x80 ? STACK_BASE + (byte & 0x7fULL) * 8 : code + byte;
}

static void check_walk(const struct walk *walk, const struct snapshot *snapshot)
{
	if (walk->end >= WALK_END_COUNT || walk->count > WALK_MAX_FRAMES ||
	    walk->stack_used > snapshot->stack_size ||
	    (!walk->count && walk_end_mark(walk->end) == WALK_COMPLETE))
		abort();
	for (size_t i = 0; i < walk->count; i++)
		if (!walk->frames[i].object->id)
			abort();
}

/* The process's memory is the file, over and over, with every fourth page absent. */
struct repeated_file {
	struct live_memory memory;
	const uint8_t *bytes;
	size_t size;
};

static size_t read_repeated(const struct live_memory *memory, uint64_t address, void *buffer,
			    size_t size)
{
	const struct repeated_file *file = (const struct repeated_file *)memory;
	size_t done = 0;

	for (; done < size && (address + done) / SNAPSHOT_PAGE_SIZE % 4 != 3; done++)
		((uint8_t *)buffer)[done] = file->bytes[(address + done) % file->size];
	return done;
}

/* The file's last bytes also choose the stack's words, the registers and where walks begin. */
static void walk_in_file(const uint8_t *file, size_t size)
{
	struct unwinder *engines[2];
	int fd = memfd_create("input", 0);
	struct spaces *spaces;
	struct object *object;
	struct space *space;
	uint64_t stack[STACK_WORDS], code;
	struct snapshot snapshot = { .stack_base = STACK_BASE,
				     .stack = (const uint8_t *)stack,
				     .stack_size = sizeof(stack) };
	struct repeated_file memory = { { .read = read_repeated }, file, size };
	struct snapshot other = snapshot;
	struct wts_return probed;
	size_t taken = 0;

	if (write(fd, file, size) != (ssize_t)size)
		abort();
	object = lone_object(&spaces, MAP_KIND_FILE, fd, "/bin/input", -1, 0);
	space = spaces_find(spaces, 1);
	code = space_find(space, 1ULL << 40)->bias + object->entry;
	/* With generated code in the process, that is unwound too. */
	if (size % 2)
		space_map(space, &(struct map_info){ .kind = MAP_KIND_ANONYMOUS,
						     .start = code + 0x60,
						     .end = code + 0x78 });
	for (size_t i = 0; i < STACK_WORDS; i++)
		stack[i] = word_for(file[size - 1 - taken++ % size], code);
	for (size_t i = 0; i < DWARF_REG_COUNT; i++)
		snapshot.regs[i] = word_for(file[size - 1 - taken++ % size] ^ 0x80, code);
	snapshot.regs[DWARF_SP] = STACK_BASE + 16;
	/* The stack's words also lie just above it, as another stack, and say what Go has noted. */
	other.stack_base += sizeof(stack);
	probed = (struct wts_return){ stack[1], stack[2] };
	snapshot.others = &other;
	snapshot.returns = &probed;
	snapshot.other_count = snapshot.return_count = size / 2 % 2;
	snapshot.go = (struct wts_go_thread){ stack[3], STACK_BASE, stack[4], stack[5], stack[6] };
	snapshot.memory = size % 8 == 1 ? NULL : &memory.memory;

	engines[UNWIND_LIBDW] = unwinder_create(UNWIND_LIBDW);
	engines[UNWIND_LIBUNWIND] = unwinder_create(UNWIND_LIBUNWIND);
	for (size_t i = 0; i < WALKS; i++) {
		snapshot.regs[DWARF_PC] = code + ((i * 16) ^ file[size - 1 - taken++ % size]) % 128;
		snapshot.reached_top = i % 2;
		for (size_t engine = 0; engine < 2; engine++) {
			struct walk walk;

			unwinder_walk(engines[engine], space, &snapshot, &walk);
			check_walk(&walk, &snapshot);
		}
	}
	unwinder_destroy(engines[UNWIND_LIBDW]);
	unwinder_destroy(engines[UNWIND_LIBUNWIND]);
	spaces_destroy(spaces);
	close(fd);
}

#endif
