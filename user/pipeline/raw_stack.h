/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stacks that are unwound but not yet named. The draining thread makes them; a repeated stack is
 * the same raw_stack again, so the naming thread works once for each distinct one.
 */
#ifndef PIPELINE_RAW_STACK_H
#define PIPELINE_RAW_STACK_H

#include "base/map.h"
#include "base/vec.h"
#include "pipeline/mutex_wait.h"
#include "unwind/unwind.h"

struct runtime_function;

#define RAW_INTERPRETER (1ULL << 63) /* in an object's id: the frame has FRAME_INTERPRETER */
#define RAW_FUNCTION (1U << 31) /* among the flags: it is a function, with its line above them */

/* Compared as bytes. The id is there because an object's memory can be reused, and its id not. */
struct raw_frame {
	uint64_t object_id; /* 0 if the frame is already named */
	union {
		struct object *object;
		const char *name; /* a kernel symbol or a remark; equal names are one pointer */
		const struct runtime_function *function;
	};
	uint64_t address; /* in the object; or a named frame's FRAME_ flags */
};

typedef VEC(struct raw_frame) raw_frame_vec;

static inline struct raw_frame raw_frame_of(const struct walk_frame *frame)
{
	return (struct raw_frame){ frame->object->id, { frame->object }, frame->address };
}

static inline bool raw_frame_equal(const struct raw_frame *a, const struct raw_frame *b)
{
	return a->object_id == b->object_id && a->object == b->object && a->address == b->address;
}

struct raw_stack {
	unsigned int holds; /* atomic */
	unsigned int references; /* atomic: the table's, and one for all the holds */
	uint32_t depth;
	uint32_t object_count;
	struct object **objects; /* each once */

	/* The naming thread's own, and zero at first. */
	uint64_t epoch; /* the next three are valid if this equals stack_names.epoch */
	uint32_t feed_id;
	uint32_t last_leaf; /* the feed's stack for the leaf that this stack last had */
	uint32_t with_last_leaf; /* and for the two together */
	enum futex_use futex_use;

	struct raw_frame frames[]; /* innermost first */
};

/*
 * The stacks seen lately. All zeros is an empty table. It holds no object, since that would keep
 * the files of dead processes open, and it empties itself at a fixed size.
 */
struct raw_stacks {
	struct map by_hash;
	size_t bytes;
	VEC(struct object *) distinct;
};

/*
 * Returns a hold on the stack with these frames, and with it on their objects. A stack whose names
 * can change, as JIT code's do, must not be shared.
 */
struct raw_stack *raw_stacks_hold(struct raw_stacks *table, const struct raw_frame *frames,
				  size_t depth, bool shared);

void raw_stack_first_hold(struct raw_stack *stack);
void raw_stack_last_release(struct raw_stack *stack);

/* Another hold on a stack that the caller holds. */
static inline struct raw_stack *raw_stack_hold(struct raw_stack *stack)
{
	if (!__atomic_fetch_add(&stack->holds, 1, __ATOMIC_RELAXED))
		raw_stack_first_hold(stack);
	return stack;
}

/* Held stacks stay valid. Leaves an empty table. */
void raw_stacks_free(struct raw_stacks *table);

/* The memory of all stacks that are held or in a table. On any thread. */
size_t raw_stacks_live_bytes(void);

/* Ends a hold, on any thread. Accepts NULL. */
static inline void raw_stack_release(struct raw_stack *stack)
{
	if (stack && !__atomic_sub_fetch(&stack->holds, 1, __ATOMIC_ACQ_REL))
		raw_stack_last_release(stack);
}

#endif
