// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "unwind/cfi.h"

#define SECTION_NAMES "\0.eh_frame"

/* libdw takes call frame information only as an ELF file; the .eh_frame follows this. */
struct image_head {
	Elf64_Ehdr header;
	Elf64_Shdr sections[3];
	char names[16];
};

/* A register's rule as libdw gives it: a DWARF location description. */
struct column {
	Dwarf_Op storage[3];
	Dwarf_Op *ops;
	size_t count;
};

static void build_image(const struct fde *fde, byte_vec *image)
{
	struct image_head head = {
		.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
					 ELFDATA2LSB, EV_CURRENT },
			    .e_type = ET_DYN,
			    .e_machine = DWARF_ELF_MACHINE,
			    .e_version = EV_CURRENT,
			    .e_shoff = offsetof(struct image_head, sections),
			    .e_ehsize = sizeof(Elf64_Ehdr),
			    .e_shentsize = sizeof(Elf64_Shdr),
			    .e_shnum = 3,
			    .e_shstrndx = 1 },
		.sections[1] = { .sh_type = SHT_STRTAB,
				 .sh_offset = offsetof(struct image_head, names),
				 .sh_size = sizeof(SECTION_NAMES) },
		.sections[2] = { .sh_name = 1,
				 .sh_type = SHT_PROGBITS,
				 .sh_offset = sizeof(struct image_head) },
		.names = SECTION_NAMES,
	};

	vec_reserve(image, 2 * sizeof(head));
	image->count = sizeof(head);
	fde_encode(fde, 0, image);
	head.sections[2].sh_size = image->count - sizeof(head);
	memcpy(image->items, &head, sizeof(head));
}

static bool read_column(Dwarf_Frame *frame, int reg, struct column *column)
{
	return !dwarf_frame_register(frame, reg, column->storage, &column->ops, &column->count);
}

/* Whether the column begins with the CFA plus a constant, and has just @extra operations more. */
static bool is_cfa_relative(const struct column *column, size_t extra, int64_t *offset)
{
	size_t count = column->count - extra;

	if (column->count <= extra || count > 2 || column->ops[0].atom != DW_OP_call_frame_cfa)
		return false;
	*offset = count == 2 ? (int64_t)column->ops[1].number : 0;
	return count == 1 || column->ops[1].atom == DW_OP_plus_uconst;
}

/*
 * libdw's defaults call some callee-saved registers undefined, and it does not say whether a rule
 * came from the file. So one without operations counts as unchanged, as the ABI has it.
 */
static rule_slot_t slot_of(const struct column *column, int64_t shortfall)
{
	int64_t offset;

	if (!column->count)
		return SLOT_UNCHANGED;
	return is_cfa_relative(column, 0, &offset) ? rule_slot(offset - shortfall) : SLOT_LOST;
}

static bool sp_is_cfa(const struct column *column)
{
	int64_t offset;

	return !column->count || (is_cfa_relative(column, 1, &offset) && !offset &&
				  column->ops[column->count - 1].atom == DW_OP_stack_value);
}

/* glibc's resolver on arm64 has its return address above the CFA, which omits the PLT's push. */
static int64_t cfa_shortfall(const struct column *pc)
{
	int64_t offset;

	return HAS_LINK_REGISTER && is_cfa_relative(pc, 0, &offset) && offset == WORD_SIZE ?
		       2 * WORD_SIZE :
		       0;
}

/* arm64 has no red zone, so what is said to lie below sp has been popped already. */
static void forget_popped(struct rule *rule)
{
	if (!HAS_LINK_REGISTER || rule->cfa_reg != DWARF_SP)
		return;
	if (rule->return_slot * WORD_SIZE > rule->cfa_offset)
		rule->return_slot = SLOT_UNCHANGED;
	for (size_t i = 0; i < DWARF_SAVED_COUNT; i++)
		if (rule->slots[i] * WORD_SIZE > rule->cfa_offset)
			rule->slots[i] = SLOT_UNCHANGED;
}

static bool make_offsets(Dwarf_Frame *frame, const struct column *cfa, const struct column *pc,
			 struct rule *rule)
{
	const Dwarf_Op *op = cfa->ops;
	int64_t shortfall = cfa_shortfall(pc), offset = (int64_t)(op->number2 + shortfall);
	struct column column;

	if (cfa->count != 1 || op->atom != DW_OP_bregx || op->number > DWARF_PC ||
	    offset != (int32_t)offset || slot_of(pc, shortfall) == SLOT_LOST ||
	    !read_column(frame, DWARF_SP, &column) || !sp_is_cfa(&column))
		return false;
	for (size_t i = 0; i < DWARF_SAVED_COUNT; i++) {
		if (!read_column(frame, rule_saved_regs[i], &column))
			return false;
		rule->slots[i] = slot_of(&column, shortfall);
		if (rule->slots[i] == SLOT_LOST)
			return false;
	}
	rule->kind = RULE_OFFSETS;
	rule->return_slot = slot_of(pc, shortfall);
	rule->cfa_reg = op->number;
	rule->cfa_offset = (int32_t)offset;
	forget_popped(rule);
	if (shortfall)
		rule->flags = RULE_OMITS_PUSHES;
	return true;
}

static bool add_column(struct rule *rule, unsigned int index, const struct column *column)
{
	enum recovery recovery = index == GENERAL_CFA ? RECOVER_VALUE : RECOVER_LOAD;
	const Dwarf_Op *ops = column->ops;
	size_t count = column->count;

	if (rule->general->op_count + count > GENERAL_MAX_OPS)
		return false;
	if (count == 1 && ops[0].atom == DW_OP_regx) {
		rule_add_register(rule, index, RECOVER_VALUE, dwarf_column(ops[0].number), 0);
		return true;
	}
	if (count && ops[count - 1].atom == DW_OP_stack_value) {
		recovery = RECOVER_VALUE;
		count--;
	}
	for (size_t i = 0; i < count; i++)
		rule_add_op(rule, index, recovery,
			    (struct expr_op){ ops[i].atom, ops[i].offset,
					      ops[i].atom == DW_OP_bregx ?
						      dwarf_column(ops[i].number) :
						      ops[i].number,
					      ops[i].number2 });
	return true;
}

static bool make_general(Dwarf_Frame *frame, const struct column *cfa, struct rule *rule)
{
	struct column column;

	rule_begin_general(rule);
	for (int reg = 0; reg <= DWARF_PC; reg++)
		if (!read_column(frame, reg, &column) || !add_column(rule, reg, &column))
			return false;
	return add_column(rule, GENERAL_CFA, cfa);
}

static bool convert(Dwarf_Frame *frame, bool is_signal_frame, struct rule *rule)
{
	struct column cfa, pc;

	rule->flags = RULE_FROM_CFI | (is_signal_frame ? RULE_INTERRUPTS | RULE_TRAMPOLINE : 0);
	if (!read_column(frame, DWARF_RETURN, &pc))
		return false;
	/* Without operations, libdw gives NULL for "same value" and a pointer for "undefined". */
	if (!pc.count && pc.ops) {
		rule->kind = RULE_OUTERMOST;
		return true;
	}
	if (!pc.count && !HAS_LINK_REGISTER)
		return false;
	if (dwarf_frame_cfa(frame, &cfa.ops, &cfa.count) || !cfa.count)
		return false;
	return (!is_signal_frame && make_offsets(frame, &cfa, &pc, rule)) ||
	       make_general(frame, &cfa, rule);
}

bool cfi_rule(const struct fde *fde, uint64_t address, struct rule *rule, uint64_t *end)
{
	Dwarf_Frame *frame = NULL;
	byte_vec image = {};
	Dwarf_CFI *cfi;
	bool found;
	Elf *elf;

	*rule = (struct rule){ .kind = RULE_NONE };
	build_image(fde, &image);
	elf_version(EV_CURRENT);
	elf = elf_memory((char *)image.items, image.count);
	cfi = elf ? dwarf_getcfi_elf(elf) : NULL;
	found = cfi && !dwarf_cfi_addrframe(cfi, address, &frame) &&
		convert(frame, fde->cie.is_signal_frame, rule);
	if (!found)
		rule_clear(rule);
	else if (dwarf_frame_info(frame, NULL, end, NULL) < 0 || *end - fde->start > fde->size)
		*end = address + 1;
	free(frame);
	dwarf_cfi_end(cfi);
	elf_end(elf);
	vec_free(&image);
	return found;
}
