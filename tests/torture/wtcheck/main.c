// SPDX-License-Identifier: GPL-2.0
/* wtcheck: a client of /dev/wtsample that shares no code with wtread. For test guests only. */
#include "wtcheck.h"

static const struct {
	const char *name;
	void (*run)(char **arguments);
	int needs;
	const char *usage;
} commands[] = {
	{ "requests", check_requests, 0, "" },
	{ "memory", check_memory, 0, "" },
	{ "recipes", check_recipes, 0, "" },
	{ "mappings", check_mappings, 0, "" },
	{ "consumer", check_consumer, 1, "SAMPLES" },
	{ "capabilities", check_capabilities, 0, "" },
	{ "lockdown", check_lockdown, 0, "" },
	{ "sharing", check_sharing, 1, "ROUNDS" },
	{ "pid-reuse", check_pid_reuse, 0, "" },
	{ "allocations", check_allocations, 0, "" },
	{ "cycles", check_cycles, 2, "MODULE COUNT" },
	{ "random", check_random, 2, "SEED CALLS" },
	{ "watch", watch, 1, "KEY=VALUE... (see watch.c)" },
};

int main(int argc, char **argv)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (argc >= 2 + commands[i].needs && !strcmp(argv[1], commands[i].name)) {
			commands[i].run(argv + 2);
			return 0;
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(stderr, "usage: wtcheck %s %s\n", commands[i].name, commands[i].usage);
	return 2;
}
