// SPDX-License-Identifier: GPL-2.0
#include "runtimes/machine.h"

#include <string.h>

/* REX.W, mov or lea, a ModRM byte that says "relative to rip", and the distance. */
#define LENGTH 7

const int64_t glibc_first_value = 0x318, glibc_self = 0;

size_t references_find(const uint8_t *code, size_t size, uint64_t address, enum reference_kind kind,
		       uint64_t *targets, size_t room)
{
	uint8_t opcode = kind == REFERENCE_LOAD ? 0x8b : 0x8d;
	size_t count = 0;

	for (size_t at = 0; at + LENGTH <= size && count < room; at++) {
		int32_t distance;

		if ((code[at] & 0xfb) != 0x48 || code[at + 1] != opcode ||
		    (code[at + 2] & 0xc7) != 0x05)
			continue;
		memcpy(&distance, code + at + 3, sizeof(distance));
		targets[count++] = address + at + LENGTH + distance;
	}
	return count;
}
