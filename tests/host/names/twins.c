// SPDX-License-Identifier: GPL-2.0
/* Two functions with the same code, each with its own caller, and a function with an alias. */
#include <unistd.h>

#ifndef DISK
#define DISK wait_for_disk
#endif
#define APART __attribute__((noinline))

APART int DISK(int time)
{
	return sleep(time) + 1;
}

APART int wait_for_peer(int time)
{
	return sleep(time) + 1;
}

APART int save(int time)
{
	return DISK(time) * 3;
}

APART int fetch(int time)
{
	return wait_for_peer(time) * 5;
}

#ifndef __cplusplus
int __inner_save(int time) __attribute__((alias("save")));
int save64(int time) __attribute__((alias("save")));
#ifndef NO_WEAK
int keep_safely(int time) __attribute__((weak, alias("save")));
#endif
#endif

int main(int argc, char **argv)
{
	return save(1000 * argc) + fetch(**argv);
}
