// SPDX-License-Identifier: GPL-2.0
#include "cli/cost.h"

#include <sys/resource.h>

#include "base/clock.h"
#include "base/memory_limit.h"
#include "elf/file_helper.h"

uint64_t cost_cpu_ns(void)
{
	return clock_ns(CLOCK_PROCESS_CPUTIME_ID) + file_helper_cpu_ns();
}

uint64_t cost_peak_bytes(void)
{
	uint64_t peak = memory_status("\nVmHWM:");
	struct rusage usage;

	/* Second best: it includes whatever program this process was before exec. */
	if (!peak && !getrusage(RUSAGE_SELF, &usage))
		peak = (uint64_t)usage.ru_maxrss << 10;
	return peak;
}
