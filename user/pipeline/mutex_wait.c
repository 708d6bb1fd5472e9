// SPDX-License-Identifier: GPL-2.0
#include "pipeline/mutex_wait.h"

#include <string.h>

#include "base/memory.h"

/* Parts of names, since glibc adds prefixes such as "__GI___". The first match counts. */
static const struct {
	const char *part;
	enum futex_use use;
} functions[] = {
	{ "lll_lock_wait_private", FUTEX_OTHER }, /* a bare word, as in malloc and stdio */
	{ "pthread_mutex_", FUTEX_MUTEX },
	{ "pthread_cond_", FUTEX_CONDITION },
	{ "pthread_rwlock_", FUTEX_RWLOCK },
	{ "mtx_lock", FUTEX_MUTEX },
	{ "mtx_timedlock", FUTEX_MUTEX },
	{ "futex", FUTEX_UNDECIDED },
	{ "lll_", FUTEX_UNDECIDED },
	{ "syscall_cancel", FUTEX_UNDECIDED },
};

enum futex_use mutex_wait_judge_function(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
		if (strstr(name, functions[i].part))
			return functions[i].use;
	}
	return FUTEX_OTHER;
}

/* In a stripped glibc, a tail call can leave no named frame, as in pthread_mutex_timedlock. */
enum futex_use mutex_wait_judge_file(const char *base_name)
{
	static const char *const glibc[] = { "libc.so.6", "libc-2.", "libpthread" };

	for (size_t i = 0; i < ARRAY_SIZE(glibc); i++) {
		if (!strncmp(base_name, glibc[i], strlen(glibc[i])))
			return FUTEX_MUTEX;
	}
	return FUTEX_OTHER;
}

bool mutex_wait_has_holder(enum futex_use use, bool plain_wait)
{
	return use == FUTEX_CONDITION ? plain_wait : use < FUTEX_RWLOCK;
}
