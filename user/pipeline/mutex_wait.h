/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Is a futex a glibc mutex? The module reads a holder from memory that is laid out like one, which
 * other locks can be by chance. So the holder is believed only if the waiter's frames agree.
 */
#ifndef PIPELINE_MUTEX_WAIT_H
#define PIPELINE_MUTEX_WAIT_H

#include <stdbool.h>

enum futex_use {
	FUTEX_UNDECIDED, /* ask the next frame outwards */
	FUTEX_MUTEX,
	FUTEX_CONDITION, /* the condition variable itself, or its mutex being taken again */
	FUTEX_RWLOCK,
	FUTEX_OTHER,
};

/* What a futex is for, judging by the name of a function on the waiter's stack. */
enum futex_use mutex_wait_judge_function(const char *name);

/* The same by the file that made the call, when none of its functions' names decided. */
enum futex_use mutex_wait_judge_file(const char *base_name);

/*
 * Whether to believe a reported holder. plain_wait says that the operation is FUTEX_WAIT, as it is
 * when pthread_cond_wait takes its mutex again, and not when it waits for a signal.
 */
bool mutex_wait_has_holder(enum futex_use use, bool plain_wait);

#endif
