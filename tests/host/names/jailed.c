// SPDX-License-Identifier: GPL-2.0
/* Enters the chroot in its argument once it is loaded, and waits there. */
#include <stdio.h>
#include <unistd.h>

static __attribute__((noinline)) int await_request(void)
{
	puts("ready");
	fflush(stdout);
	return pause() + 1;
}

int main(int argc, char **argv)
{
	return chroot(argv[argc - 1]) || chdir("/") || await_request();
}
