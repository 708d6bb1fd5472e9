// SPDX-License-Identifier: GPL-2.0
/* An ELF file, through its headers, .eh_frame, .debug_frame and Go's table, and both engines. */
#include "walks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size)
		walk_in_file(data, size);
	return 0;
}
