// SPDX-License-Identifier: GPL-2.0
#include "runtimes/go/copies.h"

#include <sys/param.h>

/* A batch ends with the stack that takes it past this. */
#define BATCH_BYTES (1U << 20)

void copier_deinit(struct copier *copier)
{
	vec_free(&copier->ranges);
	vec_free(&copier->bytes);
}

static uint64_t word_at(const uint8_t *g, size_t offset)
{
	uint64_t word;

	memcpy(&word, g + offset, sizeof(word));
	return word;
}

/* COPY_WHOLE means that it has a stack to copy. */
static enum copy_result decode(const struct go_version *version, const uint8_t *g, uint64_t address,
			       struct goroutine *state)
{
	/* During a system call, the runtime uses the saved place for its own ends. */
	bool in_call = word_at(g, version->syscallsp);

	*state = (struct goroutine){
		.id = word_at(g, version->goid),
		.low = word_at(g, GO_G_STACK_LO),
		.high = word_at(g, GO_G_STACK_HI),
		.sp = word_at(g, in_call ? version->syscallsp : GO_G_SCHED_SP),
		.pc = word_at(g, in_call ? version->syscallpc : GO_G_SCHED_PC),
		.link = word_at(g, version->syscallsp + GO_G_SCHED_LINK),
		.gopc = word_at(g, version->gopc),
		.startpc = word_at(g, version->startpc),
		.status = (uint32_t)word_at(g, version->atomicstatus) & ~GO_GSCAN,
		.waitreason = g[version->waitreason],
	};
	switch (state->status) {
	case GO_GIDLE:
	case GO_GDEAD:
	case GO_GDEADEXTRA:
		return COPY_DEAD;
	case GO_GRUNNING:
		return COPY_RUNNING;
	case GO_GCOPYSTACK:
		return COPY_CHANGED;
	case GO_GRUNNABLE:
	case GO_GSYSCALL:
	case GO_GWAITING:
	case GO_GPREEMPTED:
	case GO_GLEAKED:
		if (word_at(g, GO_G_SCHED_G) != address)
			return COPY_CORRUPT;
		return state->low <= state->sp && state->sp < state->high ? COPY_WHOLE :
									    COPY_CHANGED;
	default:
		return COPY_CORRUPT;
	}
}

static void add_range(struct copier *copier, uint64_t address, size_t size)
{
	for (size_t done = 0; done < size; done += WTS_MAX_RANGE_SIZE)
		vec_push(&copier->ranges,
			 (struct wts_range){ address + done, MIN(size - done, WTS_MAX_RANGE_SIZE),
					     0 });
	copier->bytes.count += size;
}

static void read_ranges(struct copier *copier)
{
	vec_reserve(&copier->bytes, copier->bytes.count);
	runtime_read_ranges(copier->program->process, copier->ranges.items, copier->ranges.count,
			    copier->bytes.items);
	copier->ranges.count = copier->bytes.count = 0;
}

/* Steps over the ranges of @size bytes, and returns how many of those come before a hole. */
static size_t take_ranges(const struct wts_range **range, size_t size)
{
	size_t present = size;

	for (size_t done = 0; done < size; done += (*range)++->size) {
		size_t skip = (*range)->address % WTS_PAGE_SIZE;

		if ((*range)->holes && present == size)
			present =
				done +
				MAX((size_t)__builtin_ctz((*range)->holes) * WTS_PAGE_SIZE, skip) -
				skip;
	}
	return present;
}

static void check_stacks(struct copier *copier, struct goroutine_copy *copies, size_t count)
{
	const struct wts_range *range = copier->ranges.items;
	const uint8_t *bytes = copier->bytes.items;

	for (struct goroutine_copy *copy = copies; copy < copies + count; copy++) {
		size_t size = copy->stack_size, present;
		struct goroutine later;

		if (copy->result != COPY_WHOLE)
			continue;
		present = take_ranges(&range, size);
		take_ranges(&range, GO_G_SIZE);
		take_ranges(&range, size);
		if (decode(copier->program->version, bytes + size, copy->address, &later) !=
			    COPY_WHOLE ||
		    memcmp(&later, &copy->state, sizeof(later)) != 0 ||
		    memcmp(bytes, bytes + size + GO_G_SIZE, present) != 0)
			copy->result = COPY_CHANGED;
		copy->stack = bytes;
		copy->stack_size = present;
		copy->has_holes = present < size;
		bytes += 2 * size + GO_G_SIZE;
	}
}

size_t copier_copy(struct copier *copier, struct goroutine_copy *copies, size_t count)
{
	size_t taken = 0;

	for (size_t i = 0; i < count; i++)
		add_range(copier, copies[i].address, GO_G_SIZE);
	read_ranges(copier);
	for (size_t i = 0; i < count; i++) {
		copies[i] = (struct goroutine_copy){ .address = copies[i].address,
						     .result = COPY_ABSENT };
		if (!copier->ranges.items[i].holes)
			copies[i].result = decode(copier->program->version,
						  copier->bytes.items + i * GO_G_SIZE,
						  copies[i].address, &copies[i].state);
	}

	for (; taken < count && copier->bytes.count < BATCH_BYTES; taken++) {
		struct goroutine_copy *copy = &copies[taken];

		if (copy->result != COPY_WHOLE)
			continue;
		copy->stack_size = MIN(copy->state.high - copy->state.sp, copier->stack_limit);
		copier->copied += copy->stack_size;
		add_range(copier, copy->state.sp, copy->stack_size);
		add_range(copier, copy->address, GO_G_SIZE);
		add_range(copier, copy->state.sp, copy->stack_size);
	}
	read_ranges(copier);
	check_stacks(copier, copies, taken);
	return taken;
}
