// SPDX-License-Identifier: GPL-2.0
/* Any text as a point in time. Its readings must come in order. */
#include "base/error.h"
#include "base/memory.h"
#include "base/moment.h"
#include "base/values.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint64_t start = 1700000000 * NS_PER_SECOND;
	AUTO_FREE char *text = xstrndup(size ? (const char *)data : "", size);
	moment_times times = {};
	struct moment_spec moment;
	struct error err;

	if (moment_parse(text, &moment, &err) == 0)
		moment_candidates(&moment, start, start + 200000 * NS_PER_SECOND, &times);
	for (size_t i = 1; i < times.count; i++)
		if (times.items[i] <= times.items[i - 1])
			abort();
	vec_free(&times);
	return 0;
}
