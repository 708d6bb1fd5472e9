// SPDX-License-Identifier: GPL-2.0
/* libalpha and libbeta differ only in a name, so the same address is code in both. */
#include "workload.h"

FRAME void beta_wait(int64_t ns)
{
	sleep_ns(ns);
}

void plugin_run(int64_t ns)
{
	beta_wait(ns);
	NO_TAIL_CALL();
}
