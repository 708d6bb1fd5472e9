// SPDX-License-Identifier: GPL-2.0
#include "runtimes/hotspot/frames.h"

#include <sys/param.h>

#include "unwind/step.h"

#define MAX_CACHED_BYTES (32U << 20)
#define MAX_FOUND (2 * WALK_MAX_FRAMES)
#define MAX_HELD 64
#define PARK_DEPTH 4 /* Java frames from a park to the lock's own method */

const char frames_unreadable[] =
	"the JVM's description of some code was swapped out, or was gone before it was read";
static const char in_heap[] = "a virtual thread's outer frames were still in the heap; "
			      "jcmd PID Thread.dump_to_file shows them";

/* What the frame being left can return to. */
enum callee {
	JAVA_CALLEE, /* only places from which Java is called */
	STUB_CALLEE, /* any call, in the JVM's C++ too */
};

static void forget_walk(struct frames *frames)
{
	frames->found.count = frames->next_index = frames->java_depth = 0;
	frames->is_waiting = false;
	frames->locks = (struct lock_evidence){ .held = frames->locks.held };
	frames->locks.held.count = 0;
}

static void clear_caches(struct frames *frames)
{
	blobs_clear(&frames->blobs);
	methods_clear(&frames->methods);
	frames->vm->cached_bytes = 0;
}

void frames_begin(struct frames *frames, uint64_t tick)
{
	frames->tick = tick;
	reader_check(&frames->vm->reader);
	blobs_tidy(&frames->blobs);
	if (frames->vm->cached_bytes > MAX_CACHED_BYTES)
		clear_caches(frames);
	frames->vm->reader.met_stale = false;
	forget_walk(frames);
}

bool frames_confirm(struct frames *frames)
{
	reader_check(&frames->vm->reader);
	return !frames->vm->reader.met_stale;
}

void frames_deinit(struct frames *frames)
{
	clear_caches(frames);
	interpreter_clear(&frames->interpreter);
	vec_free(&frames->found);
	vec_free(&frames->locks.held);
}

static void add_frame(struct frames *frames, struct java_frame frame)
{
	frame.index = frames->next_index - 1;
	vec_push(&frames->found, frame);
}

static void add_missing(struct frames *frames, const char *why)
{
	add_frame(frames, (struct java_frame){ .why_missing = why });
}

static void add_stub(struct frames *frames, const struct runtime_function *name)
{
	add_frame(frames, (struct java_frame){ .function = name,
					       .why_missing = frames_unreadable,
					       .flags = FRAME_INTERPRETER });
}

static void add_method(struct frames *frames, const struct method *method, uint32_t line,
		       bool inlined)
{
	add_frame(frames,
		  (struct java_frame){ .function = method->function,
				       .why_missing = frames_unreadable,
				       .line = line,
				       .is_new = frames->tick < method->facts.first_tick,
				       .flags = FRAME_SCRIPT | (inlined ? FRAME_INLINED : 0) });
	if (method->role == ROLE_ACQUIRE && frames->java_depth < PARK_DEPTH)
		frames->locks.acquirer = method->class;
	frames->is_waiting |= method->role == ROLE_WAIT;
	frames->java_depth++;
}

/*
 * For the monitors of the frame just added, the innermost first. A thread in Object.wait still
 * lists the monitor that it has let go of, and which one that is does not show.
 */
static void add_monitor(struct frames *frames, uint64_t object, bool is_innermost)
{
	struct lock_evidence *locks = &frames->locks;

	if (locks->is_entering && frames->java_depth == 1 && is_innermost)
		locks->wanted = object;
	else if (object && !frames->is_waiting && locks->held.count < MAX_HELD)
		vec_push(&locks->held, object);
}

static uint64_t stack_word(const struct frame_state *state, uint64_t address, size_t size)
{
	uint64_t value;

	return snapshot_read(state->snapshot, address, size, &value) ? value : 0;
}

static void add_landmark(struct frames *frames, const struct frame_state *state, uint64_t address)
{
	struct landmarks *marks = &frames->locks.landmarks;

	if (!frames->wants_locks || marks->count == MAX_LANDMARKS)
		return;
	marks->addresses[marks->count++] = address;
	marks->digest = landmarks_mix(marks->digest, stack_word(state, address, WORD_SIZE));
}

static uint64_t monitor_object(struct vm *vm, const struct frame_state *state,
			       const struct monitor_place *place)
{
	size_t size = place->is_narrow ? sizeof(uint32_t) : WORD_SIZE;
	uint64_t value = state->regs[DWARF_FP];

	vm->reader.failed = false;
	if (place->kind == IN_CODE)
		return vm_word(vm, place->at);
	if (place->kind == IN_STACK)
		value = stack_word(state, state->regs[DWARF_SP] + place->at, size);
	return place->is_narrow ? vm_widen(vm, (uint32_t)value) : value;
}

static void add_scopes(struct frames *frames, const struct frame_state *state,
		       const struct scope *scope)
{
	if (!scope->method) {
		add_missing(frames, frames_unreadable);
		return;
	}
	for (; scope; scope = scope->caller) {
		add_method(frames, scope->method, scope->line, scope->caller);
		for (size_t i = frames->wants_locks ? scope->monitor_count : 0; i--;)
			add_monitor(frames, monitor_object(frames->vm, state, &scope->monitors[i]),
				    i + 1 == scope->monitor_count);
	}
}

static const struct site *find_site(struct frames *frames, struct blob *blob, uint64_t pc,
				    bool interrupted)
{
	const struct sites_options options = { &frames->methods, frames->dense };

	return site_find(frames->vm, &options, blob, pc, interrupted);
}

/* A frame whose code has been thrown away returns to a handler instead, and keeps its pc aside. */
static const struct site *return_site(struct frames *frames, const struct frame_state *state,
				      struct blob *blob, uint64_t pc, uint64_t sp)
{
	if (pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1])
		pc = stack_word(state, sp + blob->original_pc, WORD_SIZE);
	return pc >= blob->start && pc <= blob->end ? find_site(frames, blob, pc, false) : NULL;
}

static bool is_call_stub(struct frames *frames, uint64_t pc)
{
	if (!frames->call_stub_return) {
		frames->vm->reader.failed = false;
		frames->call_stub_return = vm_fetch(frames->vm, 0, CALL_STUB_RETURN);
		frames->call_stub = runtime_function(frames->vm->reader.process, "call_stub", NULL);
	}
	return pc && pc == frames->call_stub_return;
}

/*
 * With @is_unsure, a compiled caller's own return address must be good too, which vouches for sp.
 */
static bool can_return_to(struct frames *frames, const struct frame_state *state,
			  const struct caller *caller, enum callee callee, bool is_unsure)
{
	struct blob *blob = blobs_find(&frames->blobs, frames->vm, caller->pc - 1);
	const struct site *site;
	struct caller next = {};

	if (!blob)
		return callee == STUB_CALLEE &&
		       !blobs_hold(&frames->blobs, frames->vm, caller->pc) &&
		       space_find(frames->vm->reader.process->space, caller->pc);
	if (blob->kind == BLOB_INTERPRETER || is_call_stub(frames, caller->pc))
		return caller->fp >= caller->sp;
	if (blob->kind == BLOB_CONTINUATION)
		return true;
	site = return_site(frames, state, blob, caller->pc, caller->sp);
	if (!site)
		return false;
	if (!site->is_described)
		return site->shape.follows_call &&
		       (callee == STUB_CALLEE || blob->kind == BLOB_NATIVE ||
			blob->kind == BLOB_UPCALL);
	next.sp = caller->sp + blob->frame_size;
	next.fp = stack_word(state, next.sp - 2UL * WORD_SIZE, WORD_SIZE);
	next.pc = stack_word(state, next.sp - WORD_SIZE, WORD_SIZE) & code_mask(state->regs);
	return !is_unsure || can_return_to(frames, state, &next, JAVA_CALLEE, false);
}

static bool take_step(struct frames *frames, struct frame_state *state,
		      const struct guesses *guesses, enum callee callee)
{
	static const struct rule plain = { .kind = RULE_OFFSETS };

	for (size_t i = 0; i < guesses->count; i++) {
		const struct caller *caller = &guesses->callers[i];
		uint64_t regs[DWARF_REG_COUNT] = {
			[DWARF_PC] = caller->pc, [DWARF_SP] = caller->sp, [DWARF_FP] = caller->fp
		};

		if (can_return_to(frames, state, caller, callee,
				  state->interrupted && guesses->count > 1) &&
		    step_commit(state, &plain, regs, REG_BIT(DWARF_FP)))
			return true;
	}
	if (state->failure != WALK_END_SNAPSHOT && state->failure != WALK_END_ABSENT_PAGE)
		state->failure = WALK_END_BAD_FRAME;
	return false;
}

/* Each is a lock and then its object. The slot holds where they end, or since 22 its distance. */
static void add_interpreted_monitors(struct frames *frames, const struct frame_state *state)
{
	const uint64_t fp = state->regs[DWARF_FP], size = 2UL * WORD_SIZE;
	uint64_t end = fp + SLOT_MONITORS * WORD_SIZE;
	uint64_t start = stack_word(state, end, WORD_SIZE);
	bool is_innermost = true;

	if ((int64_t)start < 0)
		start = fp + start * WORD_SIZE;
	if (end - start > MAX_HELD * size || (end - start) % size)
		return;
	for (; start < end; start += size) {
		uint64_t object = stack_word(state, start + WORD_SIZE, WORD_SIZE);

		if (object)
			add_monitor(frames, object, is_innermost);
		is_innermost &= !object;
	}
}

static void add_interpreted(struct frames *frames, const struct frame_state *state)
{
	struct vm *vm = frames->vm;
	uint64_t fp = state->regs[DWARF_FP], bci;
	const struct method *method = methods_find(
		&frames->methods, vm, stack_word(state, fp + SLOT_METHOD * WORD_SIZE, WORD_SIZE));

	if (!method) {
		add_missing(frames, frames_unreadable);
		return;
	}
	bci = stack_word(state, fp + SLOT_BYTECODE * WORD_SIZE, WORD_SIZE) - method->code;
	/* Then the class has been unloaded since the sample, and this is another one's method. */
	if (method->code_size && bci > method->code_size) {
		add_missing(frames, frames_unreadable);
		return;
	}
	if (state->interrupted &&
	    machine_bytecode_pointer(state) - method->code < method->code_size)
		bci = machine_bytecode_pointer(state) - method->code;
	add_method(frames, method, method_line(method, bci), false);
	add_landmark(frames, state, fp + SLOT_BYTECODE * WORD_SIZE);
	add_landmark(frames, state, fp + WORD_SIZE);
	if (frames->wants_locks && method->code_size)
		add_interpreted_monitors(frames, state);
}

static bool step_interpreted(struct frames *frames, struct frame_state *state,
			     const struct blob *blob)
{
	struct vm *vm = frames->vm;
	const struct codelet *codelet = NULL;
	struct guesses guesses = {};

	if (!frames->java_depth || state->interrupted)
		codelet = interpreter_find(&frames->interpreter, vm, state->regs[DWARF_PC]);
	if (codelet ? machine_guess_in_interpreter(vm, state, codelet, &guesses) :
		      state->interrupted) {
		add_stub(frames, blob->name);
		return take_step(frames, state, &guesses, JAVA_CALLEE);
	}
	frames->locks.is_entering |= codelet && codelet->enters_monitor && !state->interrupted;
	if (state->regs[DWARF_SP] == frames->locks.java_sp)
		frames->locks.operand_bytes = state->regs[DWARF_FP] - state->regs[DWARF_SP];
	guess_by_fp(state, &guesses);
	/* An adapter may have put arguments between this frame and a compiled caller's. */
	if (guesses.count && !state_read(state, state->regs[DWARF_FP] + SLOT_SENDER_SP * WORD_SIZE,
					 WORD_SIZE, &guesses.callers[0].sp))
		guesses.count = 0;
	if (guesses.count)
		add_interpreted(frames, state);
	else
		add_stub(frames, blob->name);
	return take_step(frames, state, &guesses, JAVA_CALLEE);
}

/*
 * Any code fits a thread that was interrupted. A return address must be one of the code's own
 * calls, which is proof enough until the JVM is seen to free code or classes: copies look alike.
 */
static bool may_be_later_code(const struct frames *frames, const struct frame_state *state,
			      const struct blob *blob, const struct site *site)
{
	bool is_call = !state->interrupted && site->is_described &&
		       (!frames->dense || site->shape.follows_call);

	return frames->tick < blob->facts.first_tick &&
	       (!is_call || frames->blobs.were_replaced ||
		frames->tick < frames->vm->turnovers[TURNOVER_CLASSES].calm_tick);
}

static void add_compiled(struct frames *frames, const struct frame_state *state,
			 const struct blob *blob, const struct site *site)
{
	const struct scope *scope = &site->scope;
	size_t first = frames->found.count;
	struct java_frame *innermost;

	add_scopes(frames, state, scope);
	innermost = &frames->found.items[first];
	innermost->is_new |= may_be_later_code(frames, state, blob, site);
	innermost->is_rough = blob->kind == BLOB_COMPILED && !site->is_described &&
			      !frames->dense && scope->method &&
			      (scope->caller || scope->method->may_call);
	/* One mark serves for them all, and so stays where inlined methods are hidden. */
	while (++first < frames->found.count)
		innermost->is_new |= frames->found.items[first].is_new;
}

static bool step_nmethod(struct frames *frames, struct frame_state *state, struct blob *blob)
{
	uint64_t pc = state->regs[DWARF_PC], sp = state->regs[DWARF_SP];
	const struct site *site;
	struct guesses guesses = {};

	/* On the way from one of its calls to the interpreter, so its own frame is the next. */
	if (state->interrupted && pc >= blob->stubs) {
		machine_guess_frameless(state, false, &guesses);
		return take_step(frames, state, &guesses, JAVA_CALLEE);
	}
	site = state->interrupted ? find_site(frames, blob, pc, true) :
				    return_site(frames, state, blob, pc, sp);
	if (!site) {
		add_missing(frames, frames_unreadable);
		return state_fail(state, WALK_END_BAD_FRAME);
	}
	add_compiled(frames, state, blob, site);
	add_landmark(frames, state, sp + blob->frame_size - WORD_SIZE);
	if (blob->kind == BLOB_NATIVE && !state->interrupted)
		guess_by_fp(state, &guesses);
	else if (site->is_described && !state->interrupted)
		guess_by_size(state, sp, blob->frame_size, &guesses);
	else
		machine_guess_in_nmethod(state, blob, &site->shape, &guesses);
	return take_step(frames, state, &guesses, JAVA_CALLEE);
}

static bool step_stub(struct frames *frames, struct frame_state *state, struct blob *blob)
{
	uint64_t pc = state->regs[DWARF_PC];
	struct guesses guesses = {};
	const struct site *site;

	/* A frame returns here if its callers have yet to be copied back to the stack. */
	if (blob->kind == BLOB_CONTINUATION && frames->java_depth) {
		add_missing(frames, in_heap);
		guess_by_fp(state, &guesses);
		return take_step(frames, state, &guesses, JAVA_CALLEE);
	}
	if (is_call_stub(frames, pc)) {
		add_stub(frames, frames->call_stub);
		return machine_step_call_stub(state);
	}
	add_stub(frames, blob->name);
	vec_last(&frames->found)->is_new = frames->tick < blob->facts.first_tick;
	frames->locks.is_entering |= blob->kind == BLOB_MONITOR && !frames->java_depth;
	if (!state->interrupted)
		guess_by_size(state, state->regs[DWARF_SP], blob->frame_size, &guesses);
	site = find_site(frames, blob, pc, state->interrupted);
	if (site)
		guess_by_rule(state, &site->shape.rule, &guesses);
	if (site && state->interrupted && !guesses.count)
		machine_guess_frameless(state, blob->kind == BLOB_ADAPTERS, &guesses);
	else if (blob->kind == BLOB_UPCALL)
		guess_by_fp(state, &guesses);
	return take_step(frames, state, &guesses,
			 blob->kind == BLOB_ADAPTERS ? JAVA_CALLEE : STUB_CALLEE);
}

bool frames_step(struct code_stepper *stepper, struct frame_state *state, size_t index)
{
	struct frames *frames = (struct frames *)stepper;
	uint64_t pc = state->regs[DWARF_PC] - !state->interrupted;
	struct blob *blob = blobs_find(&frames->blobs, frames->vm, pc);

	if (index < frames->next_index)
		forget_walk(frames);
	if (!frames->next_index) {
		frames->locks.java_sp = state->regs[DWARF_SP];
		frames->locks.java_pc = pc;
	}
	frames->next_index = index + 1;
	state->failure = WALK_END_BAD_FRAME;
	if (frames->found.count > MAX_FOUND)
		return state_fail(state, WALK_END_TOO_DEEP);
	/* Not the JVM's: a library in the process generates code too. */
	if (!blob && frames->blobs.heaps.count && !blobs_hold(&frames->blobs, frames->vm, pc)) {
		add_frame(frames, (struct java_frame){});
		stepper->declined = true;
		return false;
	}
	if (!blob) {
		add_missing(frames, frames_unreadable);
		return false;
	}
	if (blob->kind == BLOB_INTERPRETER)
		return step_interpreted(frames, state, blob);
	if (blob->kind == BLOB_COMPILED || blob->kind == BLOB_NATIVE)
		return step_nmethod(frames, state, blob);
	return step_stub(frames, state, blob);
}
