// SPDX-License-Identifier: GPL-2.0
#include "unwind/unwind.h"

#include <sys/param.h>

#include "base/memory.h"
#include "base/vec.h"
#include "unwind/generated.h"
#include "unwind/go.h"
#include "unwind/libunwind_engine.h"
#include "unwind/rule_cache.h"
#include "unwind/step.h"

#define FIRST_FRAMES 256
#define CACHE_LINE 64
#define PREFETCH_AHEAD 1536
#define STACK_ALIGNMENT 16
#define MAX_TRAMPOLINE_SIZE 32
#define MAX_TRAMPOLINE_PUSHES 3
#define MAX_ARGUMENTS (1 << 20)
#define NO_FRAME SIZE_MAX
#define FAST_REGS (REG_BIT(DWARF_SP) | REG_BIT(DWARF_PC) | REG_BIT(DWARF_FP))

struct unwinder {
	struct rule_cache rules;
	struct generated generated;
	struct libunwind_engine *libunwind; /* NULL with the libdw engine */
	VEC(struct walk_frame) frames;
	VEC(uint64_t) offsets;
};

/* A walk in progress. */
struct walker {
	struct unwinder *unwinder;
	struct space *space;
	struct frame_state state;
	bool fast;
	bool has_jit;
	bool may_have_skipped;
	bool at_last_stop; /* the walk has ended at an address that a coroutine may return to */
	unsigned int callee_flags; /* of the rule that led to this frame */
	size_t doubted; /* the frame whose instructions are believed over its CFI, or NO_FRAME */
	struct go_walk go;
	size_t certain; /* how many frames precede the first inferred step; 0 if there was none */
};

static const struct rule no_rule = { .kind = RULE_NONE };

/*
 * Another CPU has just written the stack, and each read of it depends on the one before, so cache
 * misses would otherwise take longer than all the rest. An offset past the end does no harm.
 */
static void prefetch(const uint8_t *stack, uint64_t offset)
{
	__builtin_prefetch((const void *)((uintptr_t)stack + offset));
}

/*
 * Nearly every frame is an ordinary call whose CFA counts from sp or the frame pointer. This loop
 * takes those, with all that it needs in machine registers, and stops at anything else. It does
 * not restore the other callee-saved registers: the rare walk that needs one is done again.
 */
static void walk_ordinary_frames(struct walker *walker)
{
	struct unwinder *unwinder = walker->unwinder;
	struct frame_state *state = &walker->state;
	const struct rule_cache rules = unwinder->rules;
	const uint8_t *stack = state->snapshot->stack;
	const uint64_t base = state->snapshot->stack_base, size = state->snapshot->stack_size;
	struct walk_frame *first = unwinder->frames.items + unwinder->frames.count, *frame = first;
	const struct walk_frame *limit = unwinder->frames.items + unwinder->frames.capacity;
	uint64_t pc = state->regs[DWARF_PC], sp = state->regs[DWARF_SP], fp = state->regs[DWARF_FP];
	uint64_t back = !state->interrupted, owner = 0, mask = code_mask(state->regs);
	const struct rule *last = &no_rule;
	struct mapping mapping = {};

	for (; frame < limit; frame++, back = 1) {
		const struct rule *rule;
		uint64_t top, pc_depth, fp_depth, keep, saved;

		if (!mapping_holds(&mapping, pc - back)) {
			const struct mapping *found = space_find(walker->space, pc - back);

			if (!found)
				break;
			mapping = *found;
			owner = mapping.object->id * 2;
		}
		/* A free entry holds a RULE_NONE. */
		rule = &rule_cache_probe(&rules, owner + !back, pc - mapping.bias)->rule;
		if (!(rule->flags & RULE_ORDINARY))
			break;
		top = (rule->cfa_reg == DWARF_SP ? sp : fp) + rule->cfa_offset - base;
		/* A pushed return address is always in the first slot, which saves a load. */
		pc_depth = (uint64_t)(HAS_LINK_REGISTER ? rule->return_slot : 1) * WORD_SIZE;
		fp_depth = (uint64_t)rule->slots[0] * WORD_SIZE;
		if (top > size ||
		    top < (HAS_LINK_REGISTER ? MAX(fp_depth, pc_depth) : fp_depth + pc_depth) ||
		    top + base <= sp)
			break;
		*frame = (struct walk_frame){ mapping.object, pc - back - mapping.bias };
		last = rule;
		sp = top + base;
		for (size_t line = 0; line < 3; line++)
			prefetch(stack, top + PREFETCH_AHEAD - line * CACHE_LINE);
		memcpy(&pc, stack + top - pc_depth, WORD_SIZE);
		pc &= mask;
		/* Without a branch, which would be mispredicted at every other frame. */
		keep = -(uint64_t)!fp_depth;
		memcpy(&saved, stack + top - fp_depth - (keep & WORD_SIZE), WORD_SIZE);
		fp = (fp & keep) | (saved & ~keep);
	}
	if (frame == first)
		return;
	unwinder->frames.count += frame - first;
	state->regs[DWARF_PC] = pc;
	state->regs[DWARF_SP] = sp;
	state->regs[DWARF_FP] = fp;
	state->known = FAST_REGS;
	state->interrupted = false;
	walker->callee_flags = last->flags;
}

static void note_tentative_step(struct walker *walker)
{
	if (!walker->certain)
		walker->certain = walker->unwinder->frames.count;
}

static bool is_generated(const struct object *object)
{
	return object->kind == OBJECT_JIT || object->kind == OBJECT_OPAQUE;
}

/*
 * Besides generated code, this takes the part of its runtime that is written in the same way, and
 * what the runtime has mapped from files of its own format.
 */
static bool step_without_rule(struct walker *walker, const struct mapping *mapping)
{
	struct unwinder *unwinder = walker->unwinder;
	struct frame_state *state = &walker->state;
	const struct snapshot *sample = state->sample;
	size_t index = unwinder->frames.count - 1;
	enum object_kind kind = mapping->object->kind;
	enum generated_step how;

	if (kind == OBJECT_JIT && sample->stepper) {
		bool has_stepped;

		sample->stepper->declined = false;
		has_stepped = sample->stepper->step(sample->stepper, state, index);
		if (!sample->stepper->declined)
			return has_stepped;
	}
	if (!space_has_jit(walker->space) || (kind == OBJECT_OPAQUE && !sample->memory))
		return state_fail(state, WALK_END_NO_RULE);
	if (kind != OBJECT_JIT)
		note_tentative_step(walker);
	if (!sample->memory) {
		walker->may_have_skipped |=
			generated_may_skip_unread(&unwinder->generated, walker->space, state);
		return step_by_frame_pointer(state);
	}
	how = generated_step(&unwinder->generated, walker->space, mapping, state,
			     index && !is_generated(unwinder->frames.items[index - 1].object));
	if (how == GENERATED_BY_SP)
		note_tentative_step(walker);
	return how != GENERATED_FAILED;
}

static bool step(struct walker *walker, const struct mapping *mapping, const struct rule *rule)
{
	struct libunwind_engine *libunwind = walker->unwinder->libunwind;
	struct frame_state *state = &walker->state;
	uint64_t result;

	walker->callee_flags = rule->flags;
	walker->go.in_scheduler |= !!(rule->flags & RULE_SCHEDULES);
	if (rule->flags & RULE_AFTER_CLONE && state_register(state, DWARF_RESULT, &result) &&
	    !result)
		return state_fail(state, WALK_END_OUTERMOST);
	if (libunwind && libunwind_can_step(rule, state))
		return libunwind_step(libunwind, walker->space, mapping, rule, state);
	if (rule->flags & RULE_FROM_CODE)
		note_tentative_step(walker);

	switch (rule->kind) {
	case RULE_OUTERMOST:
		return state_fail(state, WALK_END_OUTERMOST);
	case RULE_STACK_SWITCH:
		return state_fail(state, WALK_END_STACK_SWITCH);
	case RULE_GO_CROSSING:
		return go_step(state, rule, &walker->go);
	case RULE_IN_TRANSIT:
		return state_fail(state, WALK_END_IN_TRANSIT);
	case RULE_NONE:
		return step_without_rule(walker, mapping);
	default:
		return step_by_rule(state, rule);
	}
}

/* Whether the word at @slot is the start of a mapping other than @mapping. */
static bool returns_elsewhere(struct walker *walker, uint64_t slot, const struct mapping *mapping)
{
	const struct mapping *other;
	uint64_t word;

	return snapshot_read(walker->state.snapshot, slot, WORD_SIZE, &word) &&
	       (other = space_find(walker->space, word)) && other != mapping &&
	       other->start == word;
}

/*
 * A uretprobe makes a function return to a trampoline, at the start of a page of the kernel's. A
 * thread that is inside the trampoline has just popped that address, and may have pushed a little.
 */
static void undo_return_probe(struct walker *walker)
{
	struct frame_state *state = &walker->state;
	const struct snapshot *sample = state->sample;
	uint64_t pc = state->regs[DWARF_PC], slot = state->regs[DWARF_SP] - CALL_PUSHES;
	const struct mapping *mapping = space_find(walker->space, pc);

	if (!mapping || mapping->object->kind != OBJECT_JIT ||
	    pc - mapping->start > (state->interrupted ? MAX_TRAMPOLINE_SIZE : 0))
		return;
	for (size_t i = 0; i < sample->return_count; i++) {
		if (sample->returns[i].slot - slot >
			    (state->interrupted ? MAX_TRAMPOLINE_PUSHES * CALL_PUSHES : 0) ||
		    (CALL_PUSHES && returns_elsewhere(walker, sample->returns[i].slot, mapping)))
			continue;
		state->regs[DWARF_PC] = sample->returns[i].address & code_mask(sample->regs);
		state->regs[DWARF_SP] = sample->returns[i].slot + CALL_PUSHES;
		state->interrupted = false;
		return;
	}
}

/* Records the frame that the state is at, and steps to its caller. */
static bool walk_any_frame(struct walker *walker)
{
	struct unwinder *unwinder = walker->unwinder;
	struct frame_state *state = &walker->state;
	const struct rule *rule = &no_rule;
	const struct mapping *mapping;
	uint64_t pc;

	if (state->sample->return_count)
		undo_return_probe(walker);
	pc = state->regs[DWARF_PC];
	mapping = space_find(walker->space, pc - !state->interrupted);
	if (!mapping) {
		walker->at_last_stop = !pc && !state->interrupted;
		return state_fail(state, WALK_END_NO_MAPPING);
	}
	pc -= mapping->bias;
	if (mapping->object->kind == OBJECT_JIT)
		walker->has_jit = true;
	else if (mapping->object->kind != OBJECT_OPAQUE)
		rule = rule_cache_get(&unwinder->rules, mapping->object, pc, state->interrupted,
				      unwinder->frames.count == walker->doubted);
	if (rule->kind == RULE_NOT_A_RETURN || rule->kind == RULE_LAST_STOP) {
		walker->at_last_stop = rule->kind == RULE_LAST_STOP;
		return state_fail(state, WALK_END_BAD_FRAME);
	}
	if (unwinder->frames.count >= WALK_MAX_FRAMES)
		return state_fail(state, WALK_END_TOO_DEEP);
	if (!state->interrupted && !(rule->flags & RULE_TRAMPOLINE))
		pc--;
	if (state->sample->wants_offsets)
		*vec_at(&unwinder->offsets, unwinder->frames.count) =
			state->regs[DWARF_SP] - state->sample->regs[DWARF_SP];
	vec_push(&unwinder->frames, (struct walk_frame){ mapping->object, pc });
	if (state->sample->is_32bit)
		return state_fail(state, WALK_END_32BIT);
	return step(walker, mapping, rule);
}

static void begin_walk(struct walker *walker, const struct snapshot *snapshot)
{
	struct frame_state *state = &walker->state;

	walker->callee_flags = 0;
	walker->certain = 0;
	walker->at_last_stop = walker->may_have_skipped = false;
	walker->go = (struct go_walk){};
	state->sample = state->snapshot = snapshot;
	memcpy(state->regs, snapshot->regs, sizeof(state->regs));
	state->known = DWARF_ALL_REGS;
	state->interrupted = true;
	state->expression_steps = 0;
	state->other_stack = state->wanted_register = state->met_absent_page = false;
}

static enum walk_end walk_on(struct walker *walker)
{
	struct frame_state *state = &walker->state;

	do {
		if (walker->fast && state->known >> DWARF_FP & 1 && !state->snapshot->absent)
			walk_ordinary_frames(walker);
	} while (walk_any_frame(walker));

	if (walker->callee_flags & RULE_MAY_SWITCH && state->failure != WALK_END_ABSENT_PAGE)
		return WALK_END_STACK_SWITCH;
	return state->failure;
}

static enum walk_end walk_frames(struct walker *walker, const struct snapshot *snapshot)
{
	enum walk_end end = WALK_END_NO_MAPPING;

	walker->unwinder->frames.count = 0;
	begin_walk(walker, snapshot);
	if (walker->space)
		end = walk_on(walker);
	return snapshot->is_32bit ? WALK_END_32BIT : end;
}

/* Whether the walk ended in a way that shows some step to have been wrong. */
static bool went_astray(const struct walker *walker, enum walk_end end)
{
	return end == WALK_END_BAD_FRAME || end == WALK_END_NO_MAPPING ||
	       (end == WALK_END_OTHER_STACK && !walker->state.other_stack);
}

/* Whether the instructions of a frame's function show a rule other than its CFI's. */
static bool contradicts_cfi(struct unwinder *unwinder, size_t index)
{
	const struct walk_frame *frame = &unwinder->frames.items[index];
	uint64_t pc = frame->address + !!index;
	struct rule told = *rule_cache_get(&unwinder->rules, frame->object, pc, !index, false);
	const struct rule *shown =
		rule_cache_get(&unwinder->rules, frame->object, pc, !index, true);

	return told.flags & RULE_FROM_CFI && rule_contradicts(shown, &told);
}

/*
 * Hand-written functions sometimes push registers without saying so, as glibc's __mpn_addmul_1 does
 * inside printf("%f"). The fault is the last frame's or, if a stale return address lay there, the
 * innermost's. This walks again, and takes that step by what the instructions show.
 */
static enum walk_end doubt_cfi(struct walker *walker, const struct snapshot *snapshot,
			       enum walk_end end)
{
	size_t last = walker->unwinder->frames.count - 1;

	if (contradicts_cfi(walker->unwinder, 0))
		walker->doubted = 0;
	else if (contradicts_cfi(walker->unwinder, last))
		walker->doubted = last;
	else
		return end;
	walker->fast = false;
	return walk_frames(walker, snapshot);
}

/*
 * A coroutine library plants its first function's return address: 0, or code that ends the
 * coroutine. A wrong step finds zeros too, so the last ones must have been sure.
 */
static bool began_as_coroutine(const struct walker *walker)
{
	return walker->at_last_stop && walker->callee_flags & RULE_FROM_CFI &&
	       !(walker->state.regs[DWARF_SP] % STACK_ALIGNMENT) &&
	       (!walker->certain || walker->unwinder->frames.count - walker->certain >= 2);
}

/* On arm64, musl's entry point jumps on with 0 for a return address. There lie argc and argv. */
static bool began_as_process(const struct walker *walker)
{
	const struct frame_state *state = &walker->state;
	uint64_t sp = state->regs[DWARF_SP], count, first;

	return !state->regs[DWARF_PC] && walker->at_last_stop &&
	       snapshot_read(state->snapshot, sp, WORD_SIZE, &count) &&
	       snapshot_read(state->snapshot, sp + WORD_SIZE, WORD_SIZE, &first) &&
	       count - 1 < MAX_ARGUMENTS && first - sp - count * WORD_SIZE < WTS_MAX_STACK_SIZE;
}

void unwinder_walk(struct unwinder *unwinder, struct space *space, const struct snapshot *snapshot,
		   struct walk *walk)
{
	struct walker walker;
	uint64_t used;

	for (size_t offset = 2 * CACHE_LINE; offset < PREFETCH_AHEAD; offset += CACHE_LINE)
		prefetch(snapshot->stack, offset);
	walker.unwinder = unwinder;
	walker.space = space;
	walker.has_jit = false;
	walker.doubted = NO_FRAME;
	walker.fast = !unwinder->libunwind && !snapshot->is_32bit && !snapshot->wants_offsets;
	walk->end = walk_frames(&walker, snapshot);
	if (walker.fast && walker.state.wanted_register) {
		walker.fast = false;
		walk->end = walk_frames(&walker, snapshot);
	}
	if (went_astray(&walker, walk->end) && walker.callee_flags & RULE_FROM_CFI)
		walk->end = doubt_cfi(&walker, snapshot, walk->end);
	if (began_as_coroutine(&walker))
		walk->end = WALK_END_STACK_SWITCH;
	if (HAS_LINK_REGISTER && began_as_process(&walker))
		walk->end = WALK_END_OUTERMOST;
	if (walker.may_have_skipped && walk_end_mark(walk->end) == WALK_COMPLETE)
		walk->end = WALK_END_UNCHECKED;
	if (went_astray(&walker, walk->end) && walker.certain) {
		unwinder->frames.count = walker.certain;
		walk->end = WALK_END_NO_RULE;
	}

	used = walker.state.regs[DWARF_SP] - snapshot->stack_base;
	walk->stack_used = walker.state.snapshot == snapshot && used < snapshot->stack_size ?
				   used :
				   snapshot->stack_size;
	walk->frames = unwinder->frames.items;
	walk->offsets = snapshot->wants_offsets ? unwinder->offsets.items : NULL;
	walk->count = unwinder->frames.count;
	walk->has_jit = walker.has_jit;
}

const struct rule *unwinder_rule(struct unwinder *unwinder, struct object *object, uint64_t pc,
				 bool interrupted)
{
	return rule_cache_get(&unwinder->rules, object, pc, interrupted, false);
}

struct unwinder *unwinder_create(enum unwind_engine engine)
{
	struct unwinder *unwinder = xcalloc(1, sizeof(*unwinder));

	rule_cache_init(&unwinder->rules);
	vec_reserve(&unwinder->frames, FIRST_FRAMES);
	if (engine == UNWIND_LIBUNWIND)
		unwinder->libunwind = libunwind_create();
	return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	libunwind_destroy(unwinder->libunwind);
	rule_cache_deinit(&unwinder->rules);
	generated_deinit(&unwinder->generated);
	vec_free(&unwinder->frames);
	vec_free(&unwinder->offsets);
	free(unwinder);
}
