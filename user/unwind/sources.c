// SPDX-License-Identifier: GPL-2.0
#include "base/map.h"
#include "base/memory.h"
#include "elf/cache.h"
#include "unwind/arch.h"
#include "unwind/cfi.h"
#include "unwind/flow.h"
#include "unwind/frame_table.h"
#include "unwind/go.h"
#include "unwind/row_cache.h"
#include "unwind/sources.h"

struct sources {
	struct object *object;
	uint64_t charged; /* for @eh_rows and @switches; the tables count their own memory */
	struct frame_table *eh_frame;
	struct frame_table *debug_frame;
	struct golang *go;
	struct sections *go_file; /* which @go borrows */
	struct row_cache eh_rows;
	struct map switches; /* by block of code: 2 if it has a switch, 1 if not */
	bool tried_debug_frame;
	bool tried_go;
};

static void destroy_sources(void *data)
{
	struct sources *sources = data;

	frame_table_destroy(sources->eh_frame);
	frame_table_destroy(sources->debug_frame);
	free(sources->go);
	sections_destroy(sources->go_file);
	row_cache_deinit(&sources->eh_rows);
	map_free(&sources->switches);
	cache_charge(&sources->charged, 0);
	free(sources);
}

/* Follow it with put_sources(). */
static struct sources *take_sources(struct object *object)
{
	struct sources *sources = cache_take(&object->unwind);

	if (!sources) {
		sources = xcalloc(1, sizeof(*sources));
		sources->object = object;
		sources->eh_frame = frame_table_load_eh(object);
	}
	return sources;
}

static void put_sources(struct sources *sources)
{
	if (!cache_charge(&sources->charged,
			  sources->eh_rows.rows.capacity * sizeof(struct row) +
				  sources->switches.capacity * sizeof(struct map_entry))) {
		row_cache_deinit(&sources->eh_rows);
		map_free(&sources->switches);
	}
	cache_put(&sources->object->unwind, sources, destroy_sources);
}

static struct frame_table *get_debug_frame(struct sources *sources)
{
	if (!sources->tried_debug_frame)
		sources->debug_frame = frame_table_load_debug(sources->object);
	sources->tried_debug_frame = true;
	return sources->debug_frame;
}

static struct golang *get_go(struct sources *sources)
{
	struct sections *file;

	if (sources->tried_go)
		return sources->go;
	sources->tried_go = true;
	file = object_open_sections(sources->object);
	sources->go = golang_create(file);
	if (sources->go)
		sources->go_file = file;
	else
		sections_destroy(file);
	return sources->go;
}

bool sources_find_fde(struct object *object, uint64_t address, struct fde *fde)
{
	struct sources *sources = take_sources(object);
	bool found = frame_table_find(sources->eh_frame, object, address, fde) ||
		     frame_table_find(get_debug_frame(sources), object, address, fde);

	put_sources(sources);
	return found;
}

/* Hand-written code may have an entry that says nothing, whatever the function does. */
static bool omits_pushes(const struct fde *fde, const struct object *object)
{
	vec_for_each(byte, &fde->instructions)
		if (*byte) /* DW_CFA_nop */
			return false;
	return flow_moves_sp(&(struct code){ .object = object }, fde->start,
			     fde->start + fde->size);
}

/* The entry of glibc's resolver on arm64 shows the PLT's push only from its second instruction. */
static bool begins_after_push(const struct fde *fde, uint64_t address)
{
	struct rule next;
	uint64_t end;
	bool does;

	if (!HAS_LINK_REGISTER || address != fde->start ||
	    !cfi_rule(fde, address + INSN_ALIGNMENT, &next, &end))
		return false;
	does = next.flags & RULE_OMITS_PUSHES;
	rule_clear(&next);
	return does;
}

static bool rule_from_table(const struct frame_table *table, const struct object *object,
			    uint64_t address, struct rule *rule, uint64_t *end)
{
	struct fde fde;
	bool found;

	if (!frame_table_find(table, object, address, &fde))
		return false;
	found = cfi_rule(&fde, address, rule, end);
	if (found && rule->kind == RULE_OFFSETS &&
	    (omits_pushes(&fde, object) || begins_after_push(&fde, address)))
		rule->flags |= RULE_OMITS_PUSHES;
	fde_deinit(&fde);
	return found;
}

static bool rule_from_eh_frame(struct sources *sources, uint64_t address, struct rule *rule)
{
	uint64_t end;

	if (row_cache_find(&sources->eh_rows, address, rule))
		return true;
	if (!rule_from_table(sources->eh_frame, sources->object, address, rule, &end))
		return false;
	row_cache_add(&sources->eh_rows, &(struct row){ address, end, *rule });
	return true;
}

/*
 * Go's own table comes before its .debug_frame, which is made from it: it also says where stacks
 * begin, is not compressed, and is still there after `-s -w`.
 */
static bool rule_from_tables(struct object *object, const struct code_site *site, struct rule *rule,
			     bool *is_go)
{
	uint64_t address = site->pc - !site->interrupted, end;
	struct sources *sources = take_sources(object);
	bool found = rule_from_eh_frame(sources, address, rule);

	*is_go = !found && go_table_rule(get_go(sources), site, rule);
	found = found || *is_go ||
		rule_from_table(get_debug_frame(sources), object, address, rule, &end);
	put_sources(sources);
	return found;
}

static bool is_near_switch(struct object *object, const struct code_site *site)
{
	struct sources *sources = take_sources(object);
	bool found = false;

	for (int side = -1; side <= 1; side += 2) {
		uint64_t block = (site->pc + (int64_t)side * SWITCH_REACH) / SWITCH_BLOCK;
		struct map_entry *entry = map_insert(&sources->switches, block);

		if (!entry->value)
			entry->value = 1 + arch_block_has_switch(&site->code, block * SWITCH_BLOCK);
		found |= entry->value > 1;
	}
	put_sources(sources);
	return found;
}

/* Leaves @start and @end alone if no entry covers @address. */
static bool find_bounds(struct object *object, uint64_t address, uint64_t *start, uint64_t *end)
{
	struct fde fde;

	if (!sources_find_fde(object, address, &fde))
		return false;
	*start = fde.start;
	*end = fde.start + fde.size;
	fde_deinit(&fde);
	return true;
}

/* A rule that counts from another register is that of a frame which the code switches to. */
static bool rule_from_own_return(const struct code_site *site, uint64_t start, uint64_t end,
				 struct rule *rule)
{
	if (flow_rule_from_returns(site, start, end, rule) && rule->kind == RULE_OFFSETS &&
	    rule->cfa_reg != DWARF_SP && rule->cfa_reg != DWARF_FP)
		rule_clear(rule);
	return rule->kind != RULE_NONE;
}

static struct rule rule_against_cfi(struct object *object, const struct code_site *site)
{
	struct rule rule = { .kind = RULE_NONE };
	uint64_t start, end;

	if (!find_bounds(object, site->pc - !site->interrupted, &start, &end))
		return rule;
	/*
	 * After a call that never returns comes other code, so there the way in is the surer;
	 * unless that code gives itself away, by returning through the link register.
	 */
	if (((site->interrupted || HAS_LINK_REGISTER) &&
	     rule_from_own_return(site, start, end, &rule)) ||
	    flow_rule_from_start(site, start, end, &rule) ||
	    rule_from_own_return(site, start, end, &rule))
		rule.flags = RULE_FROM_CODE;
	return rule;
}

struct rule rule_find_against_cfi(struct object *object, uint64_t pc, bool interrupted)
{
	struct code_site site;
	struct rule rule;

	code_site_init(&site, &(struct code){ .object = object }, pc, interrupted);
	rule = rule_against_cfi(object, &site);
	if (is_near_switch(object, &site))
		arch_note_switch(&site, &rule);
	return rule;
}

static void correct_cfi(struct object *object, const struct code_site *site, struct rule *rule)
{
	struct rule shown = rule_against_cfi(object, site);

	rule->flags &= ~RULE_OMITS_PUSHES;
	if (shown.kind == RULE_NONE)
		rule->flags = RULE_FROM_CODE; /* to have the step checked */
	else if (shown.kind == RULE_GENERAL || rule_contradicts(&shown, rule))
		*rule = shown;
}

static enum rule_kind kind_without_call(struct object *object, const struct code_site *site)
{
	uint64_t start = 0, end = UINT64_MAX;

	find_bounds(object, site->pc, &start, &end);
	return flow_is_last_stop(site, start, end) ? RULE_LAST_STOP : RULE_NOT_A_RETURN;
}

/* A runtime plants the return address of a stack's first function without making a call. */
static bool needs_no_call(const struct rule *rule)
{
	return rule->kind == RULE_OUTERMOST || rule->flags & RULE_TRAMPOLINE;
}

struct rule rule_find(struct object *object, uint64_t pc, bool interrupted)
{
	struct rule rule = { .kind = RULE_NONE };
	struct code_site site;
	bool found, is_go;

	if (object->is_32bit)
		return rule;
	code_site_init(&site, &(struct code){ .object = object }, pc, interrupted);
	found = rule_from_tables(object, &site, &rule, &is_go);
	if (found && rule.flags & RULE_TRAMPOLINE)
		return rule;
	if (arch_is_trampoline(&site)) {
		rule_clear(&rule);
		arch_trampoline_rule(&site, &rule);
		return rule;
	}
	if (!interrupted && !(found && needs_no_call(&rule)) && !arch_follows_call(&site)) {
		rule_clear(&rule);
		rule.kind = kind_without_call(object, &site);
		return rule;
	}
	if (code_starts_greenlet(object, pc - !interrupted)) {
		rule_clear(&rule);
		rule.kind = RULE_STACK_SWITCH;
		return rule;
	}
	if (!found)
		flow_infer_rule(&site, &rule);
	else if (rule.flags & RULE_OMITS_PUSHES)
		correct_cfi(object, &site, &rule);
	if (!is_go && rule.kind != RULE_OUTERMOST && is_near_switch(object, &site))
		arch_note_switch(&site, &rule);
	arch_note_new_stack(&site, &rule);
	return rule;
}
