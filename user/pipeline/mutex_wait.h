/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Is a futex a glibc mutex? The module reads a holder from memory that is laid out like one, which
 * other locks can be by chance. The waiter's frames are a second, independent witness.
 */
#ifndef PIPELINE_MUTEX_WAIT_H
#define PIPELINE_MUTEX_WAIT_H

#include <stdbool.h>

enum futex_use {
	FUTEX_UNDECIDED, /* ask the next frame outwards */
	FUTEX_MUTEX,
	FUTEX_CONDITION, /* the condition variable itself, or its mutex being taken again */
	FUTEX_OTHER,
};

/* What a named function says of the futex call that it, or one that it called, is in. */
enum futex_use futex_judge_function(const char *name);

/* The verdict on a call made from a file whose own frames decided nothing. */
enum futex_use futex_judge_file(const char *base_name);

/*
 * Whether to believe a reported holder. plain_wait says that the operation is FUTEX_WAIT, as it is
 * when pthread_cond_wait takes its mutex again, and not when it waits for a signal.
 */
bool futex_has_holder(enum futex_use use, bool plain_wait);

#endif
