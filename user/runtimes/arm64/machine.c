// SPDX-License-Identifier: GPL-2.0
#include "runtimes/machine.h"

#include "unwind/arm64/encoding.h"
#include "unwind/insn.h"

const int64_t glibc_first_value = 0x38, glibc_self = -0xe0;

/* An adrp gives the page. The rest is added, or is the offset of a load, or both. */
size_t references_find(const uint8_t *code, size_t size, uint64_t address, enum reference_kind kind,
		       uint64_t *targets, size_t room)
{
	uint64_t values[DWARF_PC] = {};
	size_t count = 0;

	for (size_t at = 0; at + A64_LENGTH <= size && count + 1 < room; at += A64_LENGTH) {
		struct insn insn = insn_decode(code + at, A64_LENGTH, address + at);
		uint64_t target = values[insn.base] ? values[insn.base] + insn.offset : 0;

		if (target && insn.kind == (kind == REFERENCE_LOAD ? INSN_LOAD : INSN_MOVE)) {
			targets[count++] = target;
			if (insn.is_pair)
				targets[count++] = target + WORD_SIZE;
		}
		if (insn.kind != INSN_STORE && insn.reg != INSN_NO_REG)
			values[insn.reg] = insn.kind == INSN_MOVE ? target : insn.target;
	}
	return count;
}
