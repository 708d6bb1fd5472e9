// SPDX-License-Identifier: GPL-2.0
#include "space/generator.h"

#include <string.h>

#include "base/memory.h"

#define NODE "JIT code has no names; run node --perf-basic-prof --interpreted-frames-native-stack"

/*
 * tests/guest/test_perf_maps.py tries each of these. Python is not here: the code that its perf
 * map lists is only generated along with the map.
 */
static const struct {
	const char *name; /* without an ending */
	const char *advice;
} generators[] = {
	{ "node", NODE },
	{ "nodejs", NODE },
	{ "libnode", NODE },
	{ "libjvm",
	  "JIT code has no names; run jcmd PID Compiler.perfmap before the profile ends" },
	{ "libcoreclr", "JIT code has no names; start .NET with DOTNET_PerfMapEnabled=1" },
	{ "beam", "JIT code has no names; run erl +JPperf true" },
};

const char *generator_advice(const char *file_name)
{
	size_t length = strcspn(file_name, ".");

	for (size_t i = 0; i < ARRAY_SIZE(generators); i++)
		if (!strncmp(file_name, generators[i].name, length) && !generators[i].name[length])
			return generators[i].advice;
	return NULL;
}
