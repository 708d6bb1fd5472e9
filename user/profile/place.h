/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The place that a wait's object leads to. Many objects can share one: all connections to a backend
 * have its address, whatever their own port.
 */
#ifndef PROFILE_PLACE_H
#define PROFILE_PLACE_H

#include <stdbool.h>

enum place_kind {
	PLACE_NONE,
	PLACE_FILE,
	PLACE_TERMINAL,
	PLACE_PEER, /* the far end of a connection */
	PLACE_CLIENT, /* the same, if the ports suggest that the connection was accepted */
	PLACE_LISTENER, /* an internet socket that is not connected */
	PLACE_UNIX,
	PLACE_PIPE,
	PLACE_FUTEX,
	PLACE_OTHER, /* an eventfd, say */
	PLACE_CPUS, /* of a runnable thread: those that it may use */
	PLACE_CGROUP, /* of a throttled thread: its cgroup and limit */
};

struct wait_place {
	enum place_kind kind;
	char text[1024]; /* cut to fit */
};

/*
 * Takes the next place from *@object, which may be NULL. False if none is left. Only the object of
 * a @syscall that polls has several, as in "A + B".
 */
bool place_next(const char **object, const char *syscall, struct wait_place *place);

/*
 * One place for the whole object, without the numbers that differ from one pipe or client to the
 * next. Of several it takes those that a thread is likeliest to be held up by.
 */
void place_summarise(const char *object, const char *syscall, struct wait_place *place);

/* Whether @pattern, which is a glob or a piece of text, finds the object or one of its places. */
bool place_matches(const char *pattern, const char *object, const char *syscall);

#endif
