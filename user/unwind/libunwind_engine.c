// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>
#include <libunwind.h>

#include "base/memory.h"
#include "unwind/libunwind_engine.h"
#include "unwind/sources.h"
#include "unwind/step.h"

/* Exported for remote unwinders, but declared in no installed header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
			unw_proc_info_t *info, int need_unwind_info, void *context);

/* Where libunwind is told that its table lies: no process can have memory there. */
#define TABLE_ADDRESS 0x8000000000000000ULL

/*
 * libunwind may make this many reads in one step, plus two for each byte of the table. It fetches
 * each byte of an expression through access_mem(), so the limit also ends an expression that loops.
 */
#define SPARE_READS 8192

#define CACHE_SIZE 4096

struct libunwind_engine {
	unw_addr_space_t address_space;
	uint64_t space_version; /* what its cache was filled from */

	/* The step in progress. */
	struct frame_state *state;
	const struct mapping *mapping;
	byte_vec table; /* a search table of one entry, then that entry's .eh_frame */
	size_t reads;
};

static int find_proc_info(unw_addr_space_t address_space, unw_word_t ip, unw_proc_info_t *info,
			  int need_unwind_info, void *context)
{
	struct libunwind_engine *engine = context;
	const struct mapping *mapping = engine->mapping;
	unw_dyn_info_t table = { .format = UNW_INFO_FORMAT_IP_OFFSET };
	int32_t entry[2] = {};
	struct fde fde;

	/* Not UNW_ENOINFO, after which libunwind would guess. */
	if (!sources_find_fde(mapping->object, ip - mapping->bias, &fde))
		return -UNW_EINVAL;
	engine->table.count = 0;
	vec_extend(&engine->table, sizeof(entry));
	entry[1] = (int32_t)fde_encode(&fde, mapping->bias, &engine->table);
	memcpy(engine->table.items, entry, sizeof(entry));
	table.start_ip = fde.start + mapping->bias;
	table.end_ip = table.start_ip + fde.size;
	table.u.rti.segbase = table.u.rti.table_data = TABLE_ADDRESS;
	table.u.rti.table_len = 1; /* in words */
	fde_deinit(&fde);
	if (ip < table.start_ip || ip >= table.end_ip ||
	    search_unwind_table(address_space, ip, &table, info, need_unwind_info, context) < 0)
		return -UNW_EINVAL;
	return 0;
}

/* libunwind frees what its own table search allocated. */
static void put_unwind_info(unw_addr_space_t address_space, unw_proc_info_t *info, void *context)
{
	(void)address_space, (void)info, (void)context;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the type is libunwind's
static int get_dyn_info_list_addr(unw_addr_space_t address_space, unw_word_t *list, void *context)
{
	(void)address_space, (void)list, (void)context;
	return -UNW_ENOINFO;
}

static int access_mem(unw_addr_space_t address_space, unw_word_t address, unw_word_t *value,
		      int write, void *context)
{
	struct libunwind_engine *engine = context;
	uint64_t offset = address - TABLE_ADDRESS;

	(void)address_space;
	if (write || ++engine->reads > 2 * engine->table.count + SPARE_READS)
		return -UNW_EINVAL;
	if (offset < engine->table.count && engine->table.count - offset >= sizeof(*value)) {
		memcpy(value, engine->table.items + offset, sizeof(*value));
		return 0;
	}
	/* On arm64 it looks at the code for a signal's trampoline, and guesses if it cannot. */
	if (HAS_LINK_REGISTER && engine->state->regs[DWARF_PC] - address < sizeof(*value)) {
		*value = 0;
		return 0;
	}
	return state_read(engine->state, address, sizeof(*value), value) ? 0 : -UNW_EINVAL;
}

_Static_assert((int)UNW_REG_SP == (int)DWARF_SP, "libunwind numbers the registers as DWARF does");

static int access_reg(unw_addr_space_t address_space, unw_regnum_t reg, unw_word_t *value,
		      int write, void *context)
{
	struct frame_state *state = ((struct libunwind_engine *)context)->state;

	(void)address_space;
	if (write || !state_register(state, reg, value))
		return -UNW_EBADREG;
	/* libunwind never treats a cursor's first pc as a return address, so step into the call. */
	if (reg == DWARF_PC && !state->interrupted)
		(*value)--;
	return 0;
}

struct libunwind_engine *libunwind_create(void)
{
	unw_accessors_t accessors = { .find_proc_info = find_proc_info,
				      .put_unwind_info = put_unwind_info,
				      .get_dyn_info_list_addr = get_dyn_info_list_addr,
				      .access_mem = access_mem,
				      .access_reg = access_reg };
	struct libunwind_engine *engine = xcalloc(1, sizeof(*engine));

	engine->address_space = unw_create_addr_space(&accessors, 0);
	if (engine->address_space) {
		unw_set_caching_policy(engine->address_space, UNW_CACHE_GLOBAL);
		unw_set_cache_size(engine->address_space, CACHE_SIZE, 0);
	}
	return engine;
}

void libunwind_destroy(struct libunwind_engine *engine)
{
	if (!engine)
		return;
	if (engine->address_space)
		unw_destroy_addr_space(engine->address_space);
	vec_free(&engine->table);
	free(engine);
}

bool libunwind_can_step(const struct rule *rule, const struct frame_state *state)
{
	/* libunwind spends the budget of steps faster, so our evaluator gets the second half. */
	if (rule->kind == RULE_GENERAL && state->expression_steps > MAX_WALK_STEPS / 2)
		return false;
	/* libunwind traps on some divisions and aborts on some sizes; compilers emit neither. */
	for (size_t i = 0; rule->kind == RULE_GENERAL && i < rule->general->op_count; i++) {
		uint8_t atom = rule->general->ops[i].atom;

		if (atom == DW_OP_div || atom == DW_OP_mod || atom == DW_OP_deref_size)
			return false;
		/* Nor does it know the length of a vector. */
		if (atom == DW_OP_bregx && rule->general->ops[i].first > DWARF_PC)
			return false;
	}
	return rule->flags & RULE_FROM_CFI;
}

static void prepare_cache(struct libunwind_engine *engine, const struct space *space,
			  const struct rule *rule)
{
	/* libunwind's cache knows no process, and points into our table for expressions. */
	if (engine->space_version != space_version(space) || rule->kind == RULE_GENERAL)
		unw_flush_cache(engine->address_space, 0, 0);
	engine->space_version = space_version(space);
}

static bool has_no_caller(unw_cursor_t *cursor)
{
	unw_save_loc_t location;

	return !unw_get_save_loc(cursor, UNW_REG_IP, &location) && location.type == UNW_SLT_NONE;
}

bool libunwind_step(struct libunwind_engine *engine, const struct space *space,
		    const struct mapping *mapping, const struct rule *rule,
		    struct frame_state *state)
{
	reg_set wanted = rule->flags & RULE_INTERRUPTS ?
				 DWARF_ALL_REGS :
				 DWARF_CALLEE_SAVED | REG_BIT(DWARF_SP) | REG_BIT(DWARF_PC);
	uint64_t regs[DWARF_REG_COUNT] = {};
	reg_set known = 0;
	unw_cursor_t cursor;
	int result;

	state->failure = WALK_END_BAD_FRAME;
	if (!engine->address_space)
		return false;
	engine->state = state;
	engine->mapping = mapping;
	engine->reads = 0;
	prepare_cache(engine, space, rule);
	/* A new cursor each time, since the last step may not have been libunwind's. */
	if (unw_init_remote(&cursor, engine->address_space, engine) < 0)
		return false;
	result = unw_step(&cursor);
	if (rule->kind == RULE_GENERAL)
		state->expression_steps += engine->reads;
	if (result < 0)
		return false;
	if (!result && has_no_caller(&cursor))
		return state_fail(state, WALK_END_OUTERMOST);
	for (int reg = 0; reg <= DWARF_PC; reg++)
		if (wanted >> reg & 1 &&
		    !unw_get_reg(&cursor, reg == DWARF_PC ? UNW_REG_IP : reg, &regs[reg]))
			known |= REG_BIT(reg);
	return step_commit(state, rule, regs, known);
}
