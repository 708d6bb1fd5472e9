/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What an interpreter or virtual machine implements, and what it may call. Each has a folder here
 * and a row in runtimes.c. All of this runs on the draining thread, so it must never wait for the
 * target, and all that it reads from the target is untrusted.
 */
#ifndef RUNTIMES_RUNTIME_H
#define RUNTIMES_RUNTIME_H

#include "base/vec.h"
#include "profile/session.h"
#include "symbols/doubt.h"
#include "unwind/unwind.h"
#include "wtsample.h"

/* Longer names and paths are cut. */
#define RUNTIME_MAX_NAME 1024

struct runtimes;
struct runtime_type;

/* An address space in which a runtime was found. A runtime reads the first group. */
struct runtime_process {
	struct runtimes *runtimes;
	uint64_t space_id;
	struct space *space;
	const struct runtime_type *type;
	void *state;

	uint64_t object_id; /* of the mapping in which it was found, and that mapping's start */
	uint64_t start;
	size_t name_bytes;
	bool gave_up;
	bool wants_resample;
	uint64_t resampled_ms, resample_wait_ms;
	bool has_second; /* another runtime, which has had its warning */
	bool lacks_stepper; /* that one's */
};

struct runtime_sample {
	uint64_t thread; /* a key, never reused */
	uint64_t tick;
	uint64_t switches; /* tells it from the thread's other samples */
	enum wts_thread_state state;
	int32_t syscall; /* -1 outside one */
	uint64_t sp;
	uint64_t arguments[2]; /* of the system call */
	const struct snapshot *snapshot; /* NULL if the stack was recognised, and not copied */
	const uint64_t *copied; /* what the process's recipe gave; NULL if it had none yet */
	size_t copied_count;
};

/* Equal functions are one pointer. They last as long as the set of runtimes. */
struct runtime_function {
	const char *name;
	const char *file; /* or NULL */
	const char *module;
};

struct runtime_frame {
	struct walk_frame native; /* if function is NULL */
	const struct runtime_function *function;
	uint32_t line;
	uint32_t flags; /* FRAME_ */
};

struct runtime_stack {
	VEC(struct runtime_frame) frames; /* innermost first */
	/* Optional, and zeros at first: for a lock that every sample can tell the owner of. */
	uint64_t lock; /* its address */
	uint64_t identity; /* an address that stands for this thread */
	uint64_t owner; /* the identity of the thread that has the lock, or 0 */
	bool waits; /* this thread is asleep, for want of it */
};

/* Something that the runtime schedules itself, such as a goroutine. */
struct runtime_task {
	uint64_t id; /* 0 if that could not be read */
	enum wts_thread_state state;
	enum walk_end end;
	const struct runtime_stack *stack;
};

struct runtime_lister {
	struct unwinder *unwinder;
	size_t stack_limit; /* the most bytes to copy of one */
	bool (*take)(void *context,
		     const struct runtime_task *task); /* false if it wants no more */
	void *context;
};

struct runtime_type {
	const char *name; /* for messages: "Python" */
	bool needs_stepper; /* without it, a walk through its generated code can skip frames */
	/* Optional. Whether a file of this name is likely to need work before the first tick. */
	bool (*needs_head_start)(const char *path);
	/*
	 * Asked of each mapped ELF file until one runtime accepts. Returns its state, or NULL,
	 * which also holds for that file in every other process. The program may not have started
	 * yet. In a process that has a runtime already, no memory can be read, and the state is
	 * destroyed at once.
	 */
	void *(*detect)(struct runtime_process *process, const struct mapping *mapping);
	/* Optional. After a head start, when all the mappings are known and no tick has begun. */
	void (*start)(void *state);
	void (*destroy)(void *state);
	/* Optional. Before a walk, to set the snapshot's stepper or wants_offsets. */
	void (*prepare)(void *state, const struct runtime_sample *sample,
			struct snapshot *snapshot);
	/*
	 * Optional. After a walk with a stepper. False has it prepared and done again, a few times.
	 */
	bool (*confirm)(void *state);
	/* Optional. Pushes all the user frames that the sample is to have, native ones too. */
	void (*describe)(void *state, const struct runtime_sample *sample, const struct walk *walk,
			 struct runtime_stack *stack);
	/* Optional. Once, after the samples of a single tick, if runtime_wants_tasks(). */
	void (*list_tasks)(void *state, const struct runtime_lister *lister);
	/*
	 * Optional, and only if holders are wanted. After each pass, and before the process goes:
	 * no sample before tick @settled (at last, UINT64_MAX) is to come. This is the time for
	 * runtime_set_holder().
	 */
	void (*settle)(void *state, uint64_t settled);
	/* Comes with settle. The thread may be any process's. */
	void (*thread_exit)(void *state, uint64_t thread, uint64_t tick);
};

/*
 * The process's memory as it is now, which can be a quarter of a second after the sample. A call
 * costs some microseconds, whatever it reads, so ask for many ranges at once. Their bytes go to
 * @buffer, one after another, and there is no limit on their number. A range is at most
 * WTS_MAX_RANGE_SIZE. What could not be read is zeros, and has a bit in .holes. True if none has.
 */
bool runtime_read_ranges(struct runtime_process *process, struct wts_range *ranges, size_t count,
			 void *buffer);
/* One range, of any size. */
bool runtime_read(struct runtime_process *process, uint64_t address, void *buffer, size_t size);

/* Whether the module can read memory at all. If not, this gives up on the process. */
bool runtime_can_read(struct runtime_process *process);
/* The same for recipes as well. */
bool runtime_can_use_recipes(struct runtime_process *process);

/* Has the module copy these words with each sample from now on. Fills in the size and the space. */
void runtime_set_recipe(struct runtime_process *process, struct wts_recipe *recipe);

/*
 * For a process without a recipe: has its sleeping threads sampled again, after this pass. That is
 * dear, so each such request makes the next one wait longer, from a second up to a minute.
 */
void runtime_resample(struct runtime_process *process);

/* Whether any output shows who holds a lock. */
bool runtime_wants_holders(const struct runtime_process *process);
/*
 * From @tick on, the sleep of @thread that has these @switches is a wait for @holder; 0 for none.
 */
void runtime_set_holder(struct runtime_process *process, uint64_t tick, uint64_t thread,
			uint64_t switches, uint64_t holder);

bool runtime_wants_tasks(const struct runtime_process *process);

/* Rises with each pass over the ring. What was read in this pass is newer than its samples. */
uint64_t runtime_pass(const struct runtime_process *process);
/* Samples of this tick and of later ones have yet to be taken. */
uint64_t runtime_ticks_begun(const struct runtime_process *process);
/* Asks for the next pass to come soon, since what is new now is best read before it is gone. */
void runtime_hurry(struct runtime_process *process);

/* The strings are copied. @file may be NULL. NULL once names have taken too much memory. */
const struct runtime_function *runtime_function(struct runtime_process *process, const char *name,
						const char *file);

/* One line for the user, with cause and remedy, on why the process's functions are not shown. */
void runtime_give_up(struct runtime_process *process, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* For the summary: a bit for each enum doubt for which a stack has FRAME_NAME_UNCERTAIN. */
void runtime_count_doubts(struct runtime_process *process, unsigned int doubts);

/* @is_own says that it is the runtime's own C code, which --frames script hides. */
static inline void runtime_push_native(struct runtime_stack *stack, const struct walk_frame *frame,
				       bool is_own)
{
	vec_push(&stack->frames, (struct runtime_frame){ .native = *frame,
							 .flags = is_own ? FRAME_INTERPRETER : 0 });
}

/*
 * @flags is FRAME_SCRIPT, perhaps with FRAME_INLINED; FRAME_INTERPRETER for a stub; or FRAME_PSEUDO
 * for a remark. A NULL @function is pushed as missing.
 */
void runtime_push_function(struct runtime_process *process, struct runtime_stack *stack,
			   const struct runtime_function *function, uint32_t line, uint32_t flags);

/*
 * Pushes "[incomplete]" in the place of frames that could not be read. @why is a constant, with
 * cause and remedy; or NULL after runtime_give_up().
 */
void runtime_push_missing(struct runtime_process *process, struct runtime_stack *stack,
			  const char *why);

#endif
