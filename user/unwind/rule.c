// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>

#include "base/memory.h"
#include "unwind/rule.h"

const uint8_t rule_saved_regs[DWARF_SAVED_COUNT] = { DWARF_SAVED_LIST };

void rule_begin_general(struct rule *rule)
{
	rule->kind = RULE_GENERAL;
	rule->general = xcalloc(1, sizeof(*rule->general));
}

void rule_add_op(struct rule *rule, unsigned int column, enum recovery recovery, struct expr_op op)
{
	struct general_rule *general =
		xreallocarray(rule->general, 1, rule_heap_size(rule) + sizeof(op));

	rule->general = general;
	if (!general->columns[column].count++)
		general->columns[column].first = general->op_count;
	general->columns[column].recovery = recovery;
	general->ops[general->op_count++] = op;
}

void rule_add_register(struct rule *rule, unsigned int column, enum recovery recovery,
		       unsigned int reg, int64_t offset)
{
	rule_add_op(rule, column, recovery,
		    (struct expr_op){ .atom = DW_OP_bregx, .first = reg, .second = offset });
}

rule_slot_t rule_slot(int64_t offset)
{
	if (offset >= 0 || offset <= -SLOT_LOST * WORD_SIZE || offset % WORD_SIZE)
		return SLOT_LOST;
	return -offset / WORD_SIZE;
}

bool rule_contradicts(const struct rule *shown, const struct rule *told)
{
	if (shown->kind != RULE_OFFSETS || told->kind != RULE_OFFSETS)
		return false;
	if (shown->cfa_reg == told->cfa_reg)
		return shown->cfa_offset != told->cfa_offset ||
		       (shown->return_slot != SLOT_UNCHANGED &&
			told->return_slot == SLOT_UNCHANGED);
	/* A function that has set up a frame pointer has two right rules, but has saved the old. */
	return shown->cfa_reg == DWARF_FP && told->cfa_reg == DWARF_SP &&
	       told->slots[0] == SLOT_UNCHANGED;
}

size_t rule_heap_size(const struct rule *rule)
{
	if (rule->kind != RULE_GENERAL)
		return 0;
	return sizeof(*rule->general) + rule->general->op_count * sizeof(struct expr_op);
}

void rule_clear(struct rule *rule)
{
	if (rule->kind == RULE_GENERAL)
		free(rule->general);
	*rule = (struct rule){ .kind = RULE_NONE };
}
