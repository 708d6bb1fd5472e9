// SPDX-License-Identifier: GPL-2.0
/* Two levels of inlining in a static function, aliases, and calls through the PLT. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sample.h"

static inline __attribute__((always_inline)) void middle(int seconds)
{
	inner(seconds * 3);
	sample_sink = getpid();
}

static __attribute__((noinline)) int hidden(int seconds)
{
	middle(seconds);
	return sample_sink + 1;
}

volatile int sample_sink;

int exported(const char *text)
{
	return hidden((int)strlen(text)) * 2;
}

int exported64(const char *text) __attribute__((alias("exported")));
int _exp(const char *text) __attribute__((alias("exported")));

int main(int argc, char **argv)
{
	return exported(argv[argc - 1]) + (getenv("HOME") != NULL);
}
