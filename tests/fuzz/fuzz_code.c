// SPDX-License-Identifier: GPL-2.0
/* Machine code without unwind information, through the decoder and the search for a rule. */
#include <elf.h>
#include <string.h>

#include "base/memory.h"
#include "unwind/flow.h"
#include "walks.h"

struct program {
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	uint8_t code[];
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE struct program *program = xmalloc(sizeof(*program) + size);

	for (size_t at = 0; at < size;) {
		struct insn insn = insn_decode(data + at, size - at, at);

		if (!insn.length || insn.length > INSN_MAX_LENGTH || insn.length > size - at)
			abort();
		at += insn.length;
	}
	program->header = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_entry = sizeof(*program),
		.e_phoff = sizeof(program->header),
		.e_phnum = 1,
	};
	program->segment = (Elf64_Phdr){ .p_type = PT_LOAD,
					 .p_flags = PF_X,
					 .p_filesz = sizeof(*program) + size };
	memcpy(program->code, data, size);
	walk_in_file((const uint8_t *)program, sizeof(*program) + size);
	return 0;
}
