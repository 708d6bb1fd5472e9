// SPDX-License-Identifier: GPL-2.0
/*
 * Has 60,000 mappings, a tenth of them executable, and keeps mapping and unmapping data as an
 * allocator would. None of that changes its code.
 */
#include <fcntl.h>
#include <sys/mman.h>

#include "workload.h"

#define MAPPINGS 60000

FRAME void churn(void)
{
	void *data = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	burn_until(now_ns() + MS);
	munmap(data, PAGE);
	sleep_ns(MS);
}

int main(void)
{
	int self = open("/proc/self/exe", O_RDONLY);

	/* Neighbours with the same file offset are never merged. */
	for (int i = 0; i < MAPPINGS; i++)
		CHECK(mmap(NULL, PAGE, i % 10 ? PROT_READ : PROT_READ | PROT_EXEC, MAP_PRIVATE,
			   self, 0) != MAP_FAILED);
	ready();
	for (;;)
		churn();
}
