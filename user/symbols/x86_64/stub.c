// SPDX-License-Identifier: GPL-2.0
/* The PLT stubs of x86-64 and of i386. */
#include "symbols/stub.h"

#include <elf.h>

#define STUB_SIZE 16

static bool skip(struct cursor *code, const char *bytes, size_t size)
{
	return code->left >= size && !memcmp(code->at, bytes, size) && cursor_take(code, size);
}

/* A stub that is only a jump and a two-byte no-op takes half the room. */
static uint64_t stub_offset(struct section *stubs, uint64_t address)
{
	struct cursor first = section_view(stubs, 0, STUB_SIZE);
	bool is_short = cursor_take(&first, 6) && skip(&first, "\x66\x90", 2);
	uint64_t size = is_short || stubs->entry_size == STUB_SIZE / 2 ? STUB_SIZE / 2 : STUB_SIZE;

	return (address - stubs->address) / size * size;
}

/* What %ebx holds in a position-independent i386 stub. */
static uint64_t got_address(struct sections *file)
{
	const struct section *got = sections_find(file, ".got.plt");

	if (!got)
		got = sections_find(file, ".got");
	return got ? got->address : 0;
}

enum stub_kind stub_decode(struct section *stubs, uint64_t address, uint64_t *where)
{
	uint64_t offset = stub_offset(stubs, address), slot;
	struct cursor code = section_view(stubs, offset, STUB_SIZE);
	bool wide = stubs->file->is_64_bit;
	size_t length = code.left;

	if (stubs->file->machine != EM_X86_64 && stubs->file->machine != EM_386)
		return STUB_UNKNOWN;
	skip(&code, wide ? "\xf3\x0f\x1e\xfa" : "\xf3\x0f\x1e\xfb", 4); /* endbr */
	if (skip(&code, "\x68", 1)) { /* push $relocation: the lazy half of a split stub */
		*where = cursor_u32(&code) * (wide ? sizeof(Elf64_Rela) : 1);
		return STUB_LAZY;
	}
	if (skip(&code, "\x41\xbb", 2)) /* mov $relocation, %r11d: mold */
		cursor_take(&code, 4);
	skip(&code, "\xf2", 1); /* bnd */
	if (skip(&code, "\xff\x25", 2)) /* jmp *slot(%rip), or jmp *slot */
		slot = wide ? stubs->address + offset + (length - code.left) + 4 : 0;
	else if (!wide && skip(&code, "\xff\xa3", 2)) /* jmp *slot(%ebx) */
		slot = got_address(stubs->file);
	else
		return STUB_UNKNOWN;
	slot += (int32_t)cursor_u32(&code);
	*where = wide ? slot : (uint32_t)slot;
	return code.failed ? STUB_UNKNOWN : STUB_SLOT;
}

/* These two have the same numbers on i386. */
bool stub_binds_symbol(uint32_t type)
{
	return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT;
}

bool stub_calls_resolver(uint32_t type)
{
	return type == R_X86_64_IRELATIVE;
}
