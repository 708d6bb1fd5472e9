// SPDX-License-Identifier: GPL-2.0
#include "unwind/unwind.h"

#include "base/memory.h"
#include "base/vec.h"
#include "unwind/arch.h"
#include "unwind/libunwind_engine.h"
#include "unwind/rule_cache.h"
#include "unwind/step.h"

#define FIRST_FRAMES 256
#define CACHE_LINE 64
#define PREFETCH_AHEAD 1536
#define FAST_REGS (REG_BIT(DWARF_SP) | REG_BIT(DWARF_PC) | REG_BIT(DWARF_FP))

struct unwinder {
	struct rule_cache rules;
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
	uint8_t callee_flags; /* of the rule that led to this frame */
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
	uint64_t back = !state->interrupted, owner = 0;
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
		if (top > size || top < fp_depth + pc_depth || top + base <= sp)
			break;
		*frame = (struct walk_frame){ mapping.object, pc - back - mapping.bias };
		sp = top + base;
		for (size_t line = 0; line < 3; line++)
			prefetch(stack, top + PREFETCH_AHEAD - line * CACHE_LINE);
		memcpy(&pc, stack + top - pc_depth, WORD_SIZE);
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
	walker->callee_flags = 0;
}

static void note_tentative_step(struct walker *walker)
{
	if (!walker->certain)
		walker->certain = walker->unwinder->frames.count;
}

/*
 * Generated code keeps a frame pointer by convention, as does the part of its runtime that is
 * written in the same way. Elsewhere, a frame pointer is likely some outer function's: following
 * it would drop frames in silence.
 */
static bool step_without_rule(struct walker *walker, const struct object *object)
{
	struct code_stepper *stepper = walker->state.snapshot->stepper;

	if (object->kind == OBJECT_JIT && stepper)
		return stepper->step(stepper, &walker->state, walker->unwinder->frames.count - 1);
	if (object->kind == OBJECT_OPAQUE || !space_has_jit(walker->space))
		return state_fail(&walker->state, WALK_END_NO_RULE);
	if (object->kind != OBJECT_JIT)
		note_tentative_step(walker);
	return step_by_frame_pointer(&walker->state);
}

static bool step(struct walker *walker, const struct mapping *mapping, const struct rule *rule)
{
	struct libunwind_engine *libunwind = walker->unwinder->libunwind;
	struct frame_state *state = &walker->state;
	uint64_t result;

	walker->callee_flags = rule->flags;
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
	case RULE_NONE:
		return step_without_rule(walker, mapping->object);
	default:
		return step_by_rule(state, rule);
	}
}

/* Records the frame that the state is at, and steps to its caller. */
static bool walk_any_frame(struct walker *walker)
{
	struct unwinder *unwinder = walker->unwinder;
	struct frame_state *state = &walker->state;
	uint64_t pc = state->regs[DWARF_PC];
	const struct mapping *mapping = space_find(walker->space, pc - !state->interrupted);
	const struct rule *rule = &no_rule;

	if (!mapping)
		return state_fail(state, WALK_END_NO_MAPPING);
	pc -= mapping->bias;
	if (mapping->object->kind == OBJECT_JIT)
		walker->has_jit = true;
	else if (mapping->object->kind != OBJECT_OPAQUE)
		rule = rule_cache_get(&unwinder->rules, mapping->object, pc, state->interrupted);
	if (rule->kind == RULE_NOT_A_RETURN)
		return state_fail(state, WALK_END_BAD_FRAME);
	if (unwinder->frames.count >= WALK_MAX_FRAMES)
		return state_fail(state, WALK_END_TOO_DEEP);
	if (!state->interrupted && !(rule->flags & RULE_TRAMPOLINE))
		pc--;
	if (state->snapshot->wants_offsets)
		*vec_at(&unwinder->offsets, unwinder->frames.count) =
			state->regs[DWARF_SP] - state->snapshot->regs[DWARF_SP];
	vec_push(&unwinder->frames, (struct walk_frame){ mapping->object, pc });
	if (state->snapshot->is_32bit)
		return state_fail(state, WALK_END_32BIT);
	return step(walker, mapping, rule);
}

static void begin_walk(struct walker *walker, const struct snapshot *snapshot)
{
	struct frame_state *state = &walker->state;

	walker->callee_flags = 0;
	walker->certain = 0;
	state->snapshot = snapshot;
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
		if (walker->fast && state->known >> DWARF_FP & 1)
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

/*
 * Hand-written leaf functions sometimes push registers without saying so, as glibc's __mpn_addmul_1
 * does inside printf("%f"). This takes the first step again by what the instructions show.
 */
static enum walk_end walk_against_cfi(struct walker *walker, const struct snapshot *snapshot)
{
	const struct walk_frame *innermost = walker->unwinder->frames.items;
	enum walk_end end = walker->state.failure;
	struct code_site site;
	struct rule rule;

	code_site_init(&site, innermost->object, innermost->address, true);
	arch_infer_rule(&site, &rule);
	begin_walk(walker, snapshot);
	walker->fast = false;
	if (rule.kind == RULE_OFFSETS && step_by_rule(&walker->state, &rule)) {
		note_tentative_step(walker);
		end = walk_on(walker);
	}
	rule_clear(&rule);
	return end;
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
	walker.fast = !unwinder->libunwind && !snapshot->absent && !snapshot->is_32bit &&
		      !snapshot->wants_offsets;
	walk->end = walk_frames(&walker, snapshot);
	if (walker.fast && walker.state.wanted_register) {
		walker.fast = false;
		walk->end = walk_frames(&walker, snapshot);
	}
	if (went_astray(&walker, walk->end) && unwinder->frames.count == 1 &&
	    walker.callee_flags & RULE_FROM_CFI)
		walk->end = walk_against_cfi(&walker, snapshot);
	if (went_astray(&walker, walk->end) && walker.certain) {
		unwinder->frames.count = walker.certain;
		walk->end = WALK_END_NO_RULE;
	}

	used = walker.state.regs[DWARF_SP] - snapshot->stack_base;
	walk->stack_used = used < snapshot->stack_size ? used : snapshot->stack_size;
	walk->frames = unwinder->frames.items;
	walk->offsets = snapshot->wants_offsets ? unwinder->offsets.items : NULL;
	walk->count = unwinder->frames.count;
	walk->has_jit = walker.has_jit;
}

const struct rule *unwinder_rule(struct unwinder *unwinder, struct object *object, uint64_t pc,
				 bool interrupted)
{
	return rule_cache_get(&unwinder->rules, object, pc, interrupted);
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
	vec_free(&unwinder->frames);
	vec_free(&unwinder->offsets);
	free(unwinder);
}
