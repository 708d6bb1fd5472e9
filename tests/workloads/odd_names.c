// SPDX-License-Identifier: GPL-2.0
/* Threads whose names could break an output. At the cue, the main thread changes its own. */
#include "workload.h"

static const char *const names[] = {
	"semi;colon", "new\nline", "</script>", "byte\xff", "", "worker 2", "\"quote\\",
};

FRAME void *named(void *name)
{
	name_thread(name);
	park();
	return NULL;
}

int main(void)
{
	expect_cue();
	for (size_t i = 0; i < sizeof(names) / sizeof(names[0]); i++)
		start_thread(named, (void *)names[i]);
	name_thread("before");
	ready();
	await_cue();
	name_thread("after");
	park();
}
