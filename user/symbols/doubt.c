// SPDX-License-Identifier: GPL-2.0
#include "symbols/doubt.h"

static const char *const advice[DOUBT_COUNT] = {
	[DOUBT_FOLDED] =
		"in a stripped file that was linked with --icf=all, a static function can have the name of an identical exported one; install the debug file",
	[DOUBT_MAP_REUSED] =
		"generated code has replaced other code, whose last samples can have the later name; profile once the program has warmed up",
	[DOUBT_MAP_LATE] =
		"generated code was named only after its samples, and may have replaced other code meanwhile; have the runtime write its map as it compiles",
	[DOUBT_JAVA_INLINED] =
		"Java ran between safepoints, where inlined methods count as their callers; run it with -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints",
	[DOUBT_JAVA_REUSED] =
		"Java code or a class has taken the memory of another, whose last samples can have its name; profile once the program has warmed up",
};

const char *doubt_advice(enum doubt doubt)
{
	return advice[doubt];
}
