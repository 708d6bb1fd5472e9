// SPDX-License-Identifier: GPL-2.0
/* Threads in calls that a stop or a signal would interrupt. Exits if any call returns. */
#include <poll.h>
#include <sys/epoll.h>

#include "workload.h"

FRAME void *in_epoll(void *unused)
{
	struct epoll_event event;

	name_thread("epoll_wait");
	epoll_wait(epoll_create1(0), &event, 1, -1);
	CHECK(!"epoll_wait returned");
	return unused;
}

FRAME void *in_poll(void *unused)
{
	name_thread("poll");
	poll(NULL, 0, -1);
	CHECK(!"poll returned");
	return unused;
}

int main(void)
{
	struct timespec year = { .tv_sec = 365L * 86400 };

	start_thread(in_epoll, NULL);
	start_thread(in_poll, NULL);
	name_thread("nanosleep");
	ready();
	nanosleep(&year, NULL);
	CHECK(!"nanosleep returned");
}
