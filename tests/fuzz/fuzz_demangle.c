// SPDX-License-Identifier: GPL-2.0
/* No name may crash or hold up the demangler. */
#include <stdint.h>

#include "base/memory.h"
#include "symbols/demangle.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *name = xasprintf("%.*s", (int)size, size ? (const char *)data : "");
	AUTO_FREE char *readable = demangle(name);

	if (readable && !*readable)
		abort();
	return 0;
}
