// SPDX-License-Identifier: GPL-2.0
#include "unwind/x86_64/path.h"

#define MAX_OFFSET (1 << 28)

static const struct value unknown = { .kind = VALUE_UNKNOWN };

static struct value add(struct value value, int64_t offset)
{
	if (!offset)
		return value;
	offset += value.offset;
	if (value.kind != VALUE_SUM || offset > MAX_OFFSET || offset < -MAX_OFFSET)
		return unknown;
	value.offset = (int32_t)offset;
	return value;
}

static bool is_first_value(struct value value)
{
	return value.kind == VALUE_SUM && !value.offset;
}

/* Its index; the count of saves if there is none at @address. */
static size_t find_save(const struct path *path, struct value address)
{
	size_t i = 0;

	while (i < path->save_count && (path->saves[i].address.reg != address.reg ||
					path->saves[i].address.offset != address.offset))
		i++;
	return i;
}

static struct value load(const struct path *path, struct value address)
{
	size_t i = find_save(path, address);

	if (address.kind != VALUE_SUM)
		return unknown;
	if (i < path->save_count && path->saves[i].reg == INSN_NO_REG)
		return unknown;
	if (i < path->save_count)
		return (struct value){ .kind = VALUE_SUM, .reg = path->saves[i].reg };
	/* What lies below the first sp has yet to be written. */
	if (address.reg == DWARF_RSP && address.offset < 0)
		return unknown;
	address.kind = VALUE_MEMORY;
	return address;
}

static void store(struct path *path, struct value address, struct value value)
{
	/* Code that pops its own arguments puts the return address back in another place. */
	bool moves_return = value.kind == VALUE_MEMORY;
	size_t i = find_save(path, address);

	if (address.kind != VALUE_SUM || (address.reg != DWARF_RSP && address.reg != DWARF_RBP))
		return;
	if (i < path->save_count) {
		path->save_count--;
		memmove(&path->saves[i], &path->saves[i + 1],
			(path->save_count - i) * sizeof(path->saves[0]));
	}
	if (path->save_count == PATH_MAX_SAVES)
		return;
	if (is_first_value(value))
		path->saves[path->save_count++] = (struct save){ address, value.reg };
	else if (moves_return && (address.reg == DWARF_RBP || address.offset >= 0))
		path->saves[path->save_count++] = (struct save){ address, INSN_NO_REG };
}

static void set(struct path *path, uint8_t reg, struct value value)
{
	if (reg != INSN_NO_REG)
		path->regs[reg] = value;
}

static void push(struct path *path, uint8_t reg)
{
	struct value value = reg == INSN_NO_REG ? unknown : path->regs[reg];

	path->regs[DWARF_RSP] = add(path->regs[DWARF_RSP], -WORD_SIZE);
	store(path, path->regs[DWARF_RSP], value);
}

static void pop(struct path *path, uint8_t reg)
{
	struct value value = load(path, path->regs[DWARF_RSP]);

	path->regs[DWARF_RSP] = add(path->regs[DWARF_RSP], WORD_SIZE);
	set(path, reg, value);
}

static void call(struct path *path)
{
	struct value sp = path->regs[DWARF_RSP];

	path->calls++;
	if (sp.kind == VALUE_SUM && sp.reg == DWARF_RSP)
		path->call_alignments |= 1U << (sp.offset & 15);
	for (unsigned int reg = 0; reg < DWARF_RIP; reg++)
		if (reg != DWARF_RSP && !(DWARF_CALLEE_SAVED >> reg & 1))
			path->regs[reg] = unknown;
}

void path_begin(struct path *path, uint64_t pc)
{
	*path = (struct path){ .pc = pc, .constant_reg = INSN_NO_REG };
	for (unsigned int reg = 0; reg < DWARF_RIP; reg++)
		path->regs[reg] = (struct value){ .kind = VALUE_SUM, .reg = reg };
}

void path_apply(struct path *path, const struct insn *insn)
{
	path->pc += insn->length;
	path->just_restored = insn->kind == INSN_POP && insn->reg != INSN_NO_REG &&
			      DWARF_CALLEE_SAVED >> insn->reg & 1;
	switch (insn->kind) {
	case INSN_OTHER:
	case INSN_ADDRESS:
	case INSN_CONSTANT:
		set(path, insn->reg, unknown);
		break;
	case INSN_MOVE:
		set(path, insn->reg, add(path->regs[insn->base], insn->offset));
		break;
	case INSN_LOAD:
		set(path, insn->reg, load(path, add(path->regs[insn->base], insn->offset)));
		break;
	case INSN_STORE:
		if (DWARF_CALLEE_SAVED >> insn->reg & 1)
			store(path, add(path->regs[insn->base], insn->offset),
			      path->regs[insn->reg]);
		break;
	case INSN_PUSH:
		push(path, insn->reg);
		break;
	case INSN_POP:
		pop(path, insn->reg);
		break;
	case INSN_LEAVE:
		path->regs[DWARF_RSP] = path->regs[DWARF_RBP];
		pop(path, DWARF_RBP);
		break;
	case INSN_CALL:
		call(path);
		break;
	default:
		break;
	}
}

/* vfork keeps its return address in a register, since the child will overwrite the stack. */
static bool register_rule(struct value cfa, uint8_t reg, struct rule *rule)
{
	rule_begin_general(rule);
	rule_add_register(rule, GENERAL_CFA, RECOVER_VALUE, cfa.reg, cfa.offset);
	rule_add_register(rule, DWARF_RIP, RECOVER_VALUE, reg, 0);
	return true;
}

static uint8_t slot_at_return(const struct path *path, uint8_t reg, struct value cfa)
{
	struct value value = path->regs[reg];

	if (value_is_first(value, reg))
		return SLOT_UNCHANGED;
	if (value.kind == VALUE_MEMORY && value.reg == cfa.reg)
		return rule_slot(value.offset - cfa.offset);
	return SLOT_LOST;
}

bool path_rule_at_start(const struct path *path, int popped, struct rule *rule)
{
	struct value sp = add(path->regs[DWARF_RSP], popped);
	struct value cfa = add(sp, WORD_SIZE), return_address = load(path, sp);

	if (cfa.kind != VALUE_SUM)
		return false;
	if (cfa.reg == DWARF_RSP && !cfa.offset && is_first_value(return_address))
		return register_rule(cfa, return_address.reg, rule);
	if (return_address.kind != VALUE_MEMORY)
		return false;
	*rule = (struct rule){ .kind = RULE_OFFSETS, .cfa_reg = cfa.reg, .cfa_offset = cfa.offset };
	rule->return_slot = 1;
	for (size_t i = 0; i < DWARF_SAVED_COUNT; i++)
		rule->slots[i] = slot_at_return(path, rule_saved_regs[i], cfa);
	return true;
}

static uint8_t slot_since_entry(const struct path *path, uint8_t reg)
{
	for (size_t i = 0; i < path->save_count; i++)
		if (path->saves[i].reg == reg && path->saves[i].address.reg == DWARF_RSP)
			return rule_slot(path->saves[i].address.offset - WORD_SIZE);
	return value_is_first(path->regs[reg], reg) ? SLOT_UNCHANGED : SLOT_LOST;
}

bool path_rule_at_end(const struct path *path, struct rule *rule)
{
	struct value frame = path->regs[DWARF_RBP];
	/* A frame pointer is better than sp, which another path may have moved by an alloca(). */
	bool framed = frame.kind == VALUE_SUM && frame.reg == DWARF_RSP &&
		      frame.offset == -WORD_SIZE && slot_since_entry(path, DWARF_RBP) == 2;

	if (!framed)
		frame = path->regs[DWARF_RSP];
	if (frame.kind != VALUE_SUM || frame.reg != DWARF_RSP || frame.offset > 0)
		return false;
	*rule = (struct rule){ .kind = RULE_OFFSETS,
			       .cfa_reg = framed ? DWARF_RBP : DWARF_RSP,
			       .cfa_offset = WORD_SIZE - frame.offset,
			       .return_slot = 1 };
	for (size_t i = 0; i < DWARF_SAVED_COUNT; i++)
		rule->slots[i] = slot_since_entry(path, rule_saved_regs[i]);
	return true;
}
