// SPDX-License-Identifier: GPL-2.0
/*
 * One function's call frame instructions, in a file that is otherwise sound: whatever our checks
 * let through must be safe in libdw and in libunwind.
 */
#include <dwarf.h>
#include <elf.h>

#include "unwind/fde.h"
#include "walks.h"

/* The .eh_frame follows. */
struct program {
	Elf64_Ehdr header;
	Elf64_Phdr segments[2];
	uint16_t code[64];
	uint8_t encodings[4];
	int32_t eh_frame, count, function, fde;
};

#define AT(field) ((int32_t)offsetof(struct program, field))

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint8_t first_row[] = { DW_CFA_def_cfa, DWARF_SP, 8, DW_CFA_offset | DWARF_PC,
					     1 };
	struct program program = {
		.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
					 ELFDATA2LSB, EV_CURRENT },
			    .e_entry = AT(code),
			    .e_phoff = AT(segments),
			    .e_phnum = 2 },
		.segments = { { .p_type = PT_LOAD, .p_flags = PF_X, .p_filesz = 1 << 20 },
			      { .p_type = PT_GNU_EH_FRAME,
				.p_vaddr = AT(encodings),
				.p_filesz = 20 } },
		.code = { [0 ... 63] = 0xd0ff }, /* call *%rax */
		.encodings = { 1, DW_EH_PE_sdata4, DW_EH_PE_udata4,
			       DW_EH_PE_datarel | DW_EH_PE_sdata4 },
		.count = 1,
		.function = AT(code) - AT(encodings),
	};
	struct fde fde = { .cie = { .code_alignment = 1, .data_alignment = -8 },
			   .start = AT(code),
			   .size = sizeof(program.code) };
	byte_vec file = {}, *varied;

	if (!size)
		return 0;
	fde.cie.is_signal_frame = data[0] & 1;
	vec_append(&fde.cie.instructions, first_row, sizeof(first_row));
	varied = data[0] & 2 ? &fde.cie.instructions : &fde.instructions;
	vec_append(varied, data + 1, size - 1);
	vec_extend(&file, sizeof(program));
	program.fde = (int32_t)fde_encode(&fde, 0, &file) - AT(encodings);
	memcpy(file.items, &program, sizeof(program));
	/* Without an entry, the time would go to what fuzz_code covers. */
	if (fde_is_safe(&fde))
		walk_in_file(file.items, file.count);
	vec_free(&file);
	fde_deinit(&fde);
	return 0;
}
