// SPDX-License-Identifier: GPL-2.0
#include "symbols/doubt.h"

static const char *const advice[DOUBT_COUNT] = {
	[DOUBT_FOLDED] =
		"in a stripped file that was linked with --icf=all, a static function can have the name of an identical exported one; install the debug file",
	[DOUBT_MAP_REUSED] =
		"generated code has replaced other code, so samples from around that time read \"new or old\", or have the old name if the map lags; profile once the program has warmed up",
	[DOUBT_MAP_LATE] =
		"generated code was named only after its samples, which is right only if the map also lists what it replaced; have the runtime write its map as it compiles",
	[DOUBT_JAVA_INLINED] =
		"Java ran between safepoints, where its inlined methods are not known exactly; run it with -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints",
	[DOUBT_JAVA_REUSED] =
		"the JVM compiled or unloaded something between a sample and the first reading of its methods, which may be later ones; profile once the program has warmed up",
};

const char *doubt_advice(enum doubt doubt)
{
	return advice[doubt];
}
