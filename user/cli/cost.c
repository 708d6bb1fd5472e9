// SPDX-License-Identifier: GPL-2.0
#include "cli/cost.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "elf/file_helper.h"

uint64_t cost_cpu_ns(void)
{
	return clock_ns(CLOCK_PROCESS_CPUTIME_ID) + file_helper_cpu_ns();
}

/* 0 without /proc. */
static uint64_t peak_since_exec(void)
{
	static const char key[] = "VmHWM:";
	FILE *status = fopen("/proc/self/status", "re");
	uint64_t kib = 0;
	char line[256];

	if (!status)
		return 0;
	while (!kib && fgets(line, sizeof(line), status)) {
		if (!strncmp(line, key, strlen(key)))
			kib = strtoull(line + strlen(key), NULL, 10);
	}
	fclose(status);
	return kib << 10;
}

uint64_t cost_peak_bytes(void)
{
	uint64_t peak = peak_since_exec();
	struct rusage usage;

	/* Second best: it includes whatever program this process was before exec. */
	if (!peak && !getrusage(RUSAGE_SELF, &usage))
		peak = (uint64_t)usage.ru_maxrss << 10;
	return peak;
}
