// SPDX-License-Identifier: GPL-2.0
#include "unwind/path.h"

#define MAX_OFFSET (1 << 28)

static const struct value unknown = { .kind = VALUE_UNKNOWN };

static struct value add(struct value value, int64_t offset)
{
	if (!offset)
		return value;
	if (value.kind != VALUE_SUM || offset > MAX_OFFSET - value.offset ||
	    offset < -MAX_OFFSET - value.offset)
		return unknown;
	value.offset += (int32_t)offset;
	return value;
}

static bool is_first_value(struct value value)
{
	return value.kind == VALUE_SUM && !value.offset;
}

/* Whether a function must give the register's value back. */
static bool is_kept(uint8_t reg)
{
	return reg < DWARF_PC && (DWARF_CALLEE_SAVED >> reg & 1 || reg == DWARF_RETURN);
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
	if (address.reg == DWARF_SP && address.offset < 0)
		return unknown;
	address.kind = VALUE_MEMORY;
	return address;
}

static void store(struct path *path, struct value address, uint8_t reg)
{
	struct value value = reg == INSN_NO_REG ? unknown : path->regs[reg];
	/* Code that pops its own arguments puts the return address back in another place. */
	bool moves_return = HAS_LINK_REGISTER ? reg == DWARF_RETURN : value.kind == VALUE_MEMORY;
	size_t i = find_save(path, address);

	if (address.kind != VALUE_SUM || (address.reg != DWARF_SP && address.reg != DWARF_FP))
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
	else if (moves_return && (address.reg == DWARF_FP || address.offset >= 0))
		path->saves[path->save_count++] = (struct save){ address, INSN_NO_REG };
}

static void set(struct path *path, uint8_t reg, struct value value)
{
	if (reg != INSN_NO_REG)
		path->regs[reg] = value;
}

static void push(struct path *path, uint8_t reg)
{
	path->regs[DWARF_SP] = add(path->regs[DWARF_SP], -WORD_SIZE);
	store(path, path->regs[DWARF_SP], reg == DWARF_SP ? INSN_NO_REG : reg);
}

static void transfer(struct path *path, const struct insn *insn)
{
	struct value base = path->regs[insn->base];

	for (int n = 0; n <= insn->is_pair; n++) {
		struct value address = add(base, insn->offset + (int64_t)n * WORD_SIZE);
		uint8_t reg = n ? insn->second : insn->reg;

		if (insn->kind == INSN_LOAD)
			set(path, reg, load(path, address));
		else /* whatever is stored, it overwrites what was saved there */
			store(path, address, is_kept(reg) ? reg : INSN_NO_REG);
	}
	if (HAS_LINK_REGISTER && insn->kind == INSN_STORE && path->calls && insn->is_pair &&
	    insn->second == DWARF_RETURN && insn->reg == DWARF_FP)
		path->met_prologue = true;
	if (insn->advance)
		path->regs[insn->base] = add(base, insn->advance);
}

static void pop(struct path *path, uint8_t reg)
{
	struct value value = load(path, path->regs[DWARF_SP]);

	path->regs[DWARF_SP] = add(path->regs[DWARF_SP], WORD_SIZE);
	set(path, reg, value);
}

static void call(struct path *path)
{
	struct value sp = path->regs[DWARF_SP];

	path->calls++;
	if (sp.kind == VALUE_SUM && sp.reg == DWARF_SP)
		path->call_alignments |= 1U << (sp.offset & 15);
	for (unsigned int reg = 0; reg < DWARF_PC; reg++)
		if (reg != DWARF_SP && !(DWARF_CALLEE_SAVED >> reg & 1))
			path->regs[reg] = unknown;
}

void path_begin(struct path *path, uint64_t pc)
{
	*path = (struct path){ .pc = pc, .constant_reg = INSN_NO_REG };
	for (unsigned int reg = 0; reg < DWARF_PC; reg++)
		path->regs[reg] = (struct value){ .kind = VALUE_SUM, .reg = reg };
}

void path_apply(struct path *path, const struct insn *insn)
{
	path->pc += insn->length;
	path->just_restored = HAS_LINK_REGISTER ? insn->advance > 0 && insn->base == DWARF_SP :
						  insn->kind == INSN_POP && is_kept(insn->reg);
	if (HAS_LINK_REGISTER && insn->kind == INSN_MOVE && insn->reg == DWARF_SP)
		path->just_restored = insn->offset > 0;
	switch (insn->kind) {
	case INSN_OTHER:
		if (insn->is_pair)
			set(path, insn->second, unknown);
		__attribute__((fallthrough));
	case INSN_ADD:
	case INSN_ADDRESS:
	case INSN_PAGE:
	case INSN_CONSTANT:
		set(path, insn->reg, unknown);
		break;
	case INSN_MOVE:
		set(path, insn->reg, add(path->regs[insn->base], insn->offset));
		break;
	case INSN_LOAD:
	case INSN_STORE:
		transfer(path, insn);
		break;
	case INSN_PUSH:
		push(path, insn->reg);
		break;
	case INSN_POP:
		pop(path, insn->reg);
		break;
	case INSN_LEAVE:
		path->regs[DWARF_SP] = path->regs[DWARF_FP];
		pop(path, DWARF_FP);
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
	rule_add_register(rule, DWARF_PC, RECOVER_VALUE, reg, 0);
	return true;
}

static rule_slot_t slot_at_return(const struct path *path, uint8_t reg, struct value cfa)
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
	struct value sp = add(path->regs[DWARF_SP], popped);
	struct value cfa = add(sp, CALL_PUSHES);
	struct value return_address = HAS_LINK_REGISTER ? path->regs[DWARF_RETURN] : load(path, sp);
	rule_slot_t slot = HAS_LINK_REGISTER ? slot_at_return(path, DWARF_RETURN, cfa) : 1;

	if (cfa.kind != VALUE_SUM)
		return false;
	if (slot != SLOT_UNCHANGED && cfa.reg == DWARF_SP && !cfa.offset &&
	    is_first_value(return_address))
		return register_rule(cfa, return_address.reg, rule);
	if (HAS_LINK_REGISTER ? slot == SLOT_LOST : return_address.kind != VALUE_MEMORY)
		return false;
	*rule = (struct rule){ .kind = RULE_OFFSETS, .cfa_reg = cfa.reg, .cfa_offset = cfa.offset };
	rule->return_slot = slot;
	for (size_t i = 0; i < DWARF_SAVED_COUNT; i++)
		rule->slots[i] = slot_at_return(path, rule_saved_regs[i], cfa);
	return true;
}

static rule_slot_t slot_since_entry(const struct path *path, uint8_t reg)
{
	for (size_t i = 0; i < path->save_count; i++)
		if (path->saves[i].reg == reg && path->saves[i].address.reg == DWARF_SP)
			return rule_slot(path->saves[i].address.offset - CALL_PUSHES);
	return value_is_first(path->regs[reg], reg) ? SLOT_UNCHANGED : SLOT_LOST;
}

bool path_rule_at_end(const struct path *path, struct rule *rule)
{
	struct value frame = path->regs[DWARF_FP];
	rule_slot_t slot = HAS_LINK_REGISTER ? slot_since_entry(path, DWARF_RETURN) : 1;
	/* A frame pointer is better than sp, which another path may have moved by an alloca(). */
	bool framed = frame.kind == VALUE_SUM && frame.reg == DWARF_SP && slot != SLOT_LOST &&
		      rule_slot(frame.offset - CALL_PUSHES) == slot + 1 &&
		      slot_since_entry(path, DWARF_FP) == slot + 1;

	if (!framed)
		frame = path->regs[DWARF_SP];
	if (frame.kind != VALUE_SUM || frame.reg != DWARF_SP || frame.offset > 0 ||
	    slot == SLOT_LOST)
		return false;
	*rule = (struct rule){ .kind = RULE_OFFSETS,
			       .cfa_reg = framed ? DWARF_FP : DWARF_SP,
			       .cfa_offset = CALL_PUSHES - frame.offset,
			       .return_slot = slot };
	for (size_t i = 0; i < DWARF_SAVED_COUNT; i++)
		rule->slots[i] = slot_since_entry(path, rule_saved_regs[i]);
	return true;
}
