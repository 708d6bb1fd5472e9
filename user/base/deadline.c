// SPDX-License-Identifier: GPL-2.0
#include "base/deadline.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>

/* How soon a waiter notices a new deadline. */
#define CHECK_MS 100

static _Atomic int64_t deadline_ms = INT64_MAX;

static pthread_mutex_t culprit_lock = PTHREAD_MUTEX_INITIALIZER;
static char culprit[512];

static int64_t now_ms(void)
{
	struct timespec now = {};

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void deadline_set(unsigned int ms)
{
	int64_t wanted = now_ms() + ms, old = deadline_ms;

	while (wanted < old && !atomic_compare_exchange_weak(&deadline_ms, &old, wanted))
		continue;
}

int deadline_left_ms(void)
{
	int64_t left = deadline_ms;

	if (left == INT64_MAX)
		return -1;
	left -= now_ms();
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

void deadline_set_culprit(const char *name)
{
	pthread_mutex_lock(&culprit_lock);
	(void)snprintf(culprit, sizeof(culprit), "%s", name ? name : "");
	pthread_mutex_unlock(&culprit_lock);
}

void deadline_get_culprit(char *name, size_t size)
{
	pthread_mutex_lock(&culprit_lock);
	(void)snprintf(name, size, "%s", culprit);
	pthread_mutex_unlock(&culprit_lock);
}
