// SPDX-License-Identifier: GPL-2.0
#include "unwind/generated.h"

#include "base/memory.h"
#include "unwind/arch.h"
#include "unwind/step.h"

#define MAX_PLACES 32768
#define MAX_UNEXPLAINED_BYTES (16 << 10) /* between sp and the frame pointer */

struct place {
	uint64_t owner, pc; /* as in the rule cache */
	uint64_t age; /* of the memory, when @fingerprint was last found to match */
	uint64_t fingerprint; /* of the bytes around the pc */
	bool readable, follows_call, has_rule;
	struct rule rule;
};

/* One step in progress. */
struct inquiry {
	struct generated *generated;
	struct space *space;
	const struct live_memory *memory;
};

void generated_deinit(struct generated *generated)
{
	map_for_each(entry, &generated->places) {
		rule_clear(&((struct place *)entry->pointer)->rule);
		free(entry->pointer);
	}
	map_free(&generated->places);
}

static bool has_file(const struct object *object)
{
	return object->kind == OBJECT_ELF || object->kind == OBJECT_VDSO;
}

static void read_site(const struct inquiry *inquiry, const struct mapping *mapping, uint64_t pc,
		      bool interrupted, struct code_site *site)
{
	struct code code = { mapping->object, has_file(mapping->object) ? NULL : inquiry->memory,
			     mapping->bias };

	code_site_init(site, &code, pc - mapping->bias, interrupted);
}

static uint64_t fingerprint_of(const struct code_site *site)
{
	uint64_t hash = 0, word;

	for (size_t at = 0; at < sizeof(site->bytes); at += sizeof(word)) {
		memcpy(&word, site->bytes + at, sizeof(word));
		hash = (hash ^ hash >> 29 ^ word) * 0x9e3779b97f4a7c15ULL;
	}
	return hash;
}

static bool counts_from_frame_pointer(const struct rule *rule)
{
	return rule->kind == RULE_OFFSETS && rule->cfa_reg == DWARF_FP;
}

/*
 * In ages. Most places are calls from an ordinary frame, and new code seldom has a call from
 * another kind of frame at the very same address.
 */
static uint64_t lifetime(const struct place *place)
{
	return !(place->owner & 1) && counts_from_frame_pointer(&place->rule) ? 16 : 1;
}

/* Valid until the next call. What a process that has gone had there is kept. */
static struct place *find_place(const struct inquiry *inquiry, const struct mapping *mapping,
				uint64_t pc, bool interrupted)
{
	struct map *places = &inquiry->generated->places;
	uint64_t owner = mapping->object->id * 2 + interrupted, address = pc - mapping->bias;
	struct map_entry *entry;
	struct code_site site;
	struct place *place;
	bool is_known;

	if (places->count > MAX_PLACES)
		generated_deinit(inquiry->generated);
	entry = map_insert(places, address + owner * 0x9e3779b97f4a7c15ULL);
	if (!entry->pointer)
		entry->pointer = xcalloc(1, sizeof(*place));
	place = entry->pointer;
	is_known = place->owner == owner && place->pc == address;
	if (is_known &&
	    (has_file(mapping->object) || inquiry->memory->age - place->age < lifetime(place)))
		return place;
	read_site(inquiry, mapping, pc, interrupted, &site);
	if (!is_known || (site.readable && place->fingerprint != fingerprint_of(&site))) {
		rule_clear(&place->rule);
		*place = (struct place){ .owner = owner,
					 .pc = address,
					 .fingerprint = fingerprint_of(&site),
					 .readable = site.readable,
					 .follows_call = arch_follows_call(&site) };
	}
	place->age = inquiry->memory->age;
	return place;
}

/* Code that cannot be read counts as @if_unreadable. */
static bool is_return_address(const struct inquiry *inquiry, uint64_t pc, bool if_unreadable)
{
	const struct mapping *mapping = space_find(inquiry->space, pc - 1);
	const struct place *place;

	if (!mapping)
		return false;
	place = find_place(inquiry, mapping, pc, false);
	return place->readable ? place->follows_call : if_unreadable;
}

/*
 * A function that has not set the frame pointer has its return address between sp and there, or
 * in the link register. So if no word there can be one, following the frame pointer skips no
 * caller.
 */
static bool may_skip_caller(const struct inquiry *inquiry, const struct frame_state *state)
{
	uint64_t sp = state->regs[DWARF_SP], fp = state->regs[DWARF_FP], word;

	if (!(state->known >> DWARF_FP & 1) || fp - sp > MAX_UNEXPLAINED_BYTES)
		return true;
	if (HAS_LINK_REGISTER && state->interrupted &&
	    (!snapshot_read(state->snapshot, fp + WORD_SIZE, WORD_SIZE, &word) ||
	     (word ^ state->regs[DWARF_RETURN]) & code_mask(state->regs)))
		return true;
	/* Past the end of the copy, the step itself fails, and says why. */
	for (; sp < fp && snapshot_read(state->snapshot, sp, WORD_SIZE, &word); sp += WORD_SIZE)
		if (is_return_address(inquiry, word & code_mask(state->regs), true))
			return true;
	return sp < fp && snapshot_read(state->snapshot, fp, WORD_SIZE, &word);
}

static size_t read_nothing(const struct live_memory *memory __attribute__((unused)),
			   uint64_t address __attribute__((unused)),
			   void *buffer __attribute__((unused)),
			   size_t size __attribute__((unused)))
{
	return 0;
}

bool generated_may_skip_unread(struct generated *generated, struct space *space,
			       const struct frame_state *state)
{
	static const struct live_memory none = { .read = read_nothing };

	return may_skip_caller(&(struct inquiry){ generated, space, &none }, state);
}

enum generated_step generated_step(struct generated *generated, struct space *space,
				   const struct mapping *mapping, struct frame_state *state,
				   bool called_file)
{
	struct inquiry inquiry = { generated, space, state->sample->memory };
	struct place *place =
		find_place(&inquiry, mapping, state->regs[DWARF_PC], state->interrupted);
	struct frame_state next;
	enum generated_step how;

	state->failure = WALK_END_NO_RULE;
	next = *state;
	/* No call was made from here: a tracer's trampoline has taken the caller's place. */
	if (called_file && !state->interrupted && place->readable && !place->follows_call)
		return GENERATED_FAILED;
	if (!place->has_rule && place->readable) {
		struct code_site site;

		read_site(&inquiry, mapping, state->regs[DWARF_PC], state->interrupted, &site);
		arch_generated_rule(&site, &place->rule);
		place->has_rule = site.readable;
	}
	if (place->rule.kind == RULE_IN_TRANSIT) {
		state->failure = WALK_END_IN_TRANSIT;
		return GENERATED_FAILED;
	}
	how = counts_from_frame_pointer(&place->rule) ? GENERATED_BY_FRAME_POINTER :
							GENERATED_BY_SP;
	if (place->rule.kind != RULE_NONE) {
		/* An interpreter pushes return addresses without making calls. */
		if (step_by_rule(&next, &place->rule) &&
		    (how == GENERATED_BY_FRAME_POINTER ||
		     is_return_address(&inquiry, next.regs[DWARF_PC], false))) {
			*state = next;
			return how;
		}
		state->wanted_register |= next.wanted_register;
		if (next.failure == WALK_END_SNAPSHOT || next.failure == WALK_END_ABSENT_PAGE) {
			state->failure = next.failure;
			return GENERATED_FAILED;
		}
	}
	if (may_skip_caller(&inquiry, state) || !step_by_frame_pointer(state))
		return GENERATED_FAILED;
	return HAS_LINK_REGISTER ? GENERATED_BY_SP : GENERATED_BY_FRAME_POINTER;
}
