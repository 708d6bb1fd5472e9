// SPDX-License-Identifier: GPL-2.0
#include "base/deadline.h"

#include <poll.h>
#include <stdatomic.h>

#include "base/clock.h"

/* How soon a waiter notices a new deadline. */
#define CHECK_MS 100

static _Atomic int64_t deadline_ms = INT64_MAX;

void deadline_set(unsigned int ms)
{
	int64_t wanted = (int64_t)clock_now_ms() + ms, old = deadline_ms;

	while (wanted < old && !atomic_compare_exchange_weak(&deadline_ms, &old, wanted))
		continue;
}

int deadline_left_ms(void)
{
	int64_t left = deadline_ms;

	if (left == INT64_MAX)
		return -1;
	left -= (int64_t)clock_now_ms();
	return left > 0 ? (int)left : 0;
}

bool deadline_wait(int fd, short events)
{
	struct pollfd watched = { .fd = fd, .events = events };

	while (poll(&watched, 1, CHECK_MS) <= 0) {
		if (!deadline_left_ms())
			return false;
	}
	return true;
}
