// SPDX-License-Identifier: GPL-2.0
/*
 * Threads asleep in a signal handler: a plain one, one inside another, one on an alternate stack.
 */
#include "workload.h"

static char alternate_stack[64 << 10];

FRAME void sleeping_handler(int signal)
{
	(void)signal;
	park();
}

FRAME void nesting_handler(int signal)
{
	(void)signal;
	raise(SIGUSR1);
	NO_TAIL_CALL();
}

FRAME void interrupted(int signal)
{
	raise(signal);
	NO_TAIL_CALL();
}

FRAME void *plain(void *unused)
{
	name_thread("plain");
	interrupted(SIGUSR1);
	return unused;
}

FRAME void *nested(void *unused)
{
	name_thread("nested");
	interrupted(SIGUSR2);
	return unused;
}

FRAME void *alternate(void *unused)
{
	stack_t stack = { .ss_sp = alternate_stack, .ss_size = sizeof(alternate_stack) };

	name_thread("alternate");
	CHECK(!sigaltstack(&stack, NULL));
	interrupted(SIGUSR1);
	return unused;
}

int main(void)
{
	struct sigaction sleeping = { .sa_handler = sleeping_handler, .sa_flags = SA_ONSTACK };

	sigaction(SIGUSR1, &sleeping, NULL);
	signal(SIGUSR2, nesting_handler);
	start_thread(plain, NULL);
	start_thread(nested, NULL);
	start_thread(alternate, NULL);
	ready();
	park();
}
