/* SPDX-License-Identifier: GPL-2.0 */
/* What sparse needs in order to read the C library's headers. */
#define __has_include(header) 1
#include <pthread.h>

/* The library's own has a plain 0 for a pointer. */
#undef PTHREAD_MUTEX_INITIALIZER
#define PTHREAD_MUTEX_INITIALIZER \
	{                         \
		.__align = 0      \
	}
