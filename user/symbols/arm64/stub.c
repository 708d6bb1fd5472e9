// SPDX-License-Identifier: GPL-2.0
/* The PLT stubs of arm64. Landing pads and signatures make their size vary. */
#include "symbols/stub.h"

#include <elf.h>

#include "unwind/arm64/encoding.h"

#define BR_X17 0xd61f0220
#define LOAD_X17_BY_X16 0xf9400211
#define MAX_WORDS 6

static uint32_t word_at(struct section *stubs, uint64_t address)
{
	struct cursor code = section_view(stubs, address - stubs->address, A64_LENGTH);

	return cursor_u32(&code);
}

/* Each ends with its jump, a little after an adrp and a load. */
enum stub_kind stub_decode(struct section *stubs, uint64_t address, uint64_t *where)
{
	uint64_t at = address & -A64_LENGTH;

	for (int n = 1; n < MAX_WORDS && word_at(stubs, at) != BR_X17; n++)
		at += A64_LENGTH;
	if (stubs->file->machine != EM_AARCH64 || word_at(stubs, at) != BR_X17)
		return STUB_UNKNOWN;
	for (int n = 1; n < MAX_WORDS; n++, at -= A64_LENGTH) {
		uint32_t load = word_at(stubs, at), page = word_at(stubs, at - A64_LENGTH);

		if ((load & 0xffc003ff) == LOAD_X17_BY_X16 && a64_is_adrp(page)) {
			*where = a64_relative(page, at - A64_LENGTH) +
				 a64_field(load, 10, 12) * sizeof(uint64_t);
			return STUB_SLOT;
		}
	}
	return STUB_UNKNOWN;
}

bool stub_binds_symbol(uint32_t type)
{
	return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT;
}

bool stub_calls_resolver(uint32_t type)
{
	return type == R_AARCH64_IRELATIVE;
}
